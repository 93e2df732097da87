"""A parent and two children on 24 MiB of shared memory.

The child "worker" touches all of it, and the child "peer" its first third. The parent touches
the second third, and on SIGUSR1 the last one too.
"""
import mmap
import os
import signal

THIRD = 8 << 20
memory = mmap.mmap(-1, 3 * THIRD)


def touch(first, count):
    for at in range(first * THIRD, (first + count) * THIRD, mmap.PAGESIZE):
        memory[at] = 1


def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
say("pid", os.getpid())
for name, thirds in ("worker", 3), ("peer", 1):
    if os.fork() == 0:
        touch(0, thirds)
        say(name, os.getpid())
        signal.pause()
touch(1, 1)
say("ready")
signal.sigwait({signal.SIGUSR1})
touch(2, 1)
say("touched")
signal.pause()
