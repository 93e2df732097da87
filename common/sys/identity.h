/* Tells a process from a later one with the same pid, and from what it becomes by an exec. */
#pragma once

#include "common/model/snapshot.h"

/* It holds for one boot. A zeroed one is of no process. */
struct identity {
	uint64_t started; /* In ticks since the boot. */
	uint64_t program; /* Differs after an exec; 0 if we may not know. */
	int pid;
};

/* Of whichever process or thread has that id now. Returns false if none has, or only a zombie. */
bool identity_read(struct identity *identity, int pid);
/*
 * Of the process that a live snapshot knew by that pid. Returns false if that one has gone, or the
 * one that has the pid is too young for the snapshot to vouch for it.
 */
bool identity_of_judged(struct identity *identity, const struct snapshot *snapshot, int pid);

/* An exec keeps a task's mask and its cgroup, but not its pages. */
bool identity_lives(const struct identity *identity);
bool identity_keeps_memory(const struct identity *identity);
/* For a map. */
uint64_t identity_key(const struct identity *identity);
