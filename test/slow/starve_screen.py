"""starve_screen.py COMMAND...: runs it on a terminal again and again, and fails each allocation in
turn until the screen has been drawn. Prints those after which the modes were not as before."""
import itertools
import os
import pty
import subprocess
import sys
import termios

ALTERNATE_SCREEN = b"\033[?1049h"

for at in itertools.count(1):
    master, slave = pty.openpty()
    before = termios.tcgetattr(slave)
    setting = dict(os.environ, LD_PRELOAD="./failing.so", FAIL_AT=str(at), TERM="xterm")
    status = subprocess.run(sys.argv[1:], stdin=slave, stdout=slave, stderr=slave, env=setting,
                            timeout=60, check=False).returncode
    if status != 1 or termios.tcgetattr(slave) != before:
        print(at, status)
    os.write(slave, b"\n")
    drawn = ALTERNATE_SCREEN in os.read(master, 4096)
    os.close(master)
    os.close(slave)
    if drawn:
        break
