"""Starts a thread. On each SIGUSR1 it starts another, and a child. It prints the id of each."""
import os
import signal
import threading


def start_thread():
    thread = threading.Thread(target=threading.Event().wait, daemon=True)
    thread.start()
    print("thread", thread.native_id, flush=True)


signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
print("pid", os.getpid(), flush=True)
start_thread()
while signal.sigwait({signal.SIGUSR1}):
    start_thread()
    child = os.fork()
    while not child:
        signal.pause()
    print("child", child, flush=True)
