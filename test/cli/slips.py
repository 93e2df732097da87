"""Runs numatop on slips of good command lines, in a folder of decoy files that must not change.

usage: slips.py NUMATOP FOLDER RECORDING COUNT

A slip drops the "--", swaps words, loses one, or cuts the line short. The decoys are what the
commands' own -d, -f and -o name. A slip can also be a right way to ask numatop for that very file,
with no word left over: only then may it change.
"""

import os
import random
import shutil
import subprocess
import sys

numatop, folder, recording, count = sys.argv[1:]
numatop = os.path.abspath(numatop)
DECOYS = ["a.gz", "Mk", "notes.txt", "perf.data"]
OURS = [
    ["--summary"],
    ["-b", "-s", "high"],
    ["--format", "json", "-o", "new.json"],
    ["--record", "new.data"],
    ["-p", str(os.getpid())],
    ["-d", "new.dump", "--view", "nodes"],
    ["-i", "perf.data"],
]
THEIRS = [
    ["true", "-d", "a.gz"],
    ["true", "-f", "Mk", "all"],
    ["true", "-o", "notes.txt", "Mk"],
    ["true", "--output", "perf.data", "a.gz"],
    ["true", "-dk", "a.gz"],
]
WRITERS = {"-d", "-f", "-o", "--output", "--record"}
WITH_VALUE = WRITERS | {"-s", "--format", "-p", "--view", "-i"}


def slip(rng):
    words = rng.choice(OURS) + (["--"] if rng.random() < 0.3 else []) + rng.choice(THEIRS)
    how = rng.randrange(5)
    if how == 0:
        rng.shuffle(words)
    elif how == 1:
        at = rng.randrange(len(words) - 1)
        words[at : at + 2] = words[at + 1], words[at]
    elif how == 2:
        del words[rng.randrange(len(words))]
    elif how == 3:
        del words[rng.randrange(1, len(words)) :]
    return words


def asked_for(words):
    """The files that the line names for writing; None if it has an operand."""
    files, rest = set(), iter(words)
    for word in rest:
        if word == "--":
            break
        if word in WITH_VALUE:
            value = next(rest, "")
            files |= {value} if word in WRITERS else set()
        elif word == "-dk":
            files.add("k")
        elif not word.startswith("-"):
            return None
    return files


def state():
    files = {name: os.stat(name) for name in os.listdir()}
    return {name: (s.st_ino, s.st_size, s.st_mode, s.st_ctime_ns) for name, s in files.items()}


recording = os.path.abspath(recording)
os.chdir(folder)
rng = random.Random(1)
refused = ran = 0
for _ in range(int(count)):
    for name in os.listdir():
        os.unlink(name)
    for name in DECOYS:
        shutil.copy(recording, name)
    words, before = slip(rng), state()
    status = subprocess.run(
        [numatop, "-n", "1", "--interval", "0.01", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
        check=False,
    ).returncode
    changed = {name for name, _ in before.items() ^ state().items()}
    wanted = asked_for(words)
    if status not in (0, 1) or (wanted is None and status == 0):
        sys.exit(f"Status {status}: {words}")
    if changed - (wanted if status == 0 else set()):
        sys.exit(f"Changed {changed} with status {status}: {words}")
    refused += status
    ran += not status
if min(ran, refused) < int(count) / 10:
    sys.exit(f"{ran} ran and {refused} were refused")
