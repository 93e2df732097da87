/*
 * The shared memory through which the preloaded library reports to numatop. Writers never wait: a
 * reader that is slow or dead has its entries overwritten.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* It holds "FD:INODE:PID": a descriptor that the command inherits, and that numatop has too. */
#define JOURNAL_VARIABLE "NUMATOP_JOURNAL"
/* It changes with the layout. */
#define JOURNAL_MAGIC UINT64_C(0x316c616e72756f6a)
#define JOURNAL_ENTRIES 32768
#define JOURNAL_FRAMES 18

enum journal_kind {
	JOURNAL_BLOCK = 1,
	JOURNAL_SMALL,
	JOURNAL_MAPPING,
	JOURNAL_UNMAP,
	JOURNAL_FREE,
	JOURNAL_HELLO,
};

struct journal_report {
	uint64_t time; /* CLOCK_MONOTONIC */
	uint64_t address, size;
	int32_t pid;
	uint32_t weight; /* The bytes that a small object stands for. */
	uint32_t kind, depth;
	uint64_t returns[JOURNAL_FRAMES];
};

struct journal_entry {
	_Atomic uint64_t sequence; /* Its position plus one; 0 while it is being written. */
	struct journal_report report;
};

struct journal {
	uint64_t magic;
	_Atomic uint64_t head; /* How many entries have been begun. */
	_Alignas(64) struct journal_entry entries[JOURNAL_ENTRIES];
};
