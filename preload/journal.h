/*
 * The shared memory through which the preloaded library reports to numatop. Writers never wait: a
 * reader that is slow or dead has its entries overwritten.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define JOURNAL_NAME "numatop-journal"
/* It changes with the layout. */
#define JOURNAL_MAGIC UINT64_C(0x336c616e72756f6a)
#define JOURNAL_ENTRIES 32768
#define JOURNAL_WORDS (1 << 21)

/*
 * An allocation comes with an excerpt of its stack: the words that could be addresses, each with
 * its position in the top bits. The first two positions hold the caller's frame pointer and the
 * return address, and the third is where the caller's stack pointer points.
 */
#define EXCERPT_WORDS 1024
/* An allocation below that size has fewer. Only an interpreter's callers are further out. */
#define EXCERPT_FULL_BYTES (1 << 20)
#define EXCERPT_FEW_WORDS 160
#define EXCERPT_POSITIONS 1024
#define EXCERPT_SHIFT 48

enum journal_kind {
	JOURNAL_BLOCK = 1,
	JOURNAL_SMALL,
	JOURNAL_MAPPING,
	JOURNAL_UNMAP,
	JOURNAL_FREE,
	JOURNAL_HELLO,
	JOURNAL_GOODBYE,
	JOURNAL_POPULATE,
	JOURNAL_POPULATE_ALL, /* It has no range. */
	JOURNAL_DISCARD,
	JOURNAL_MOVE,
};

struct journal_report {
	uint64_t time; /* CLOCK_MONOTONIC */
	uint64_t address, size;
	int32_t pid;
	uint32_t weight; /* The bytes that a small object stands for. */
	uint32_t kind, word_count;
	uint64_t first_word;
	uint64_t stack;	  /* The address of the excerpt's first position. */
	uint64_t from;	  /* Of a move. */
	int32_t tid, cpu; /* Of the thread that has populated. The latter may be -1. */
};

struct journal_entry {
	_Atomic uint64_t sequence; /* Its position plus one; 0 while it is being written. */
	struct journal_report report;
};

/* Why the library stays out of a program. */
enum absence {
	ABSENCE_NONE,
	ABSENCE_NO_PROGRAM, /* The exec is going to fail, so there is nothing to tell. */
	ABSENCE_UNREADABLE,
	ABSENCE_STATIC,
	ABSENCE_FOREIGN,
	ABSENCE_SETUID,
	ABSENCE_SANITIZER,
	ABSENCE_ENVIRONMENT,
	ABSENCE_LIMIT,
	ABSENCE_OUT_OF_REACH,
	ABSENCE_SECCOMP,
	ABSENCE_SHELL,
	ABSENCE_LOCKED,
	ABSENCE_COUNT,
};

/* How often the library has stayed out, and the first case. */
struct journal_absences {
	_Atomic uint32_t count;
	uint32_t reason;
	char program[40];
};

struct journal {
	uint64_t magic;
	struct journal_absences absences;
	_Atomic uint32_t wants_reads;	    /* numatop does not see the faults in system calls. */
	_Alignas(64) _Atomic uint64_t head; /* How many entries have been begun. */
	_Atomic uint64_t word_head;
	_Alignas(4096) struct journal_entry entries[JOURNAL_ENTRIES];
	uint64_t words[JOURNAL_WORDS];
};

/*
 * The file goes on with zeros, which each process maps privately for its table of reported blocks.
 * So the table has the journal's name, and is not taken for the program's memory.
 */
#define JOURNAL_TABLE_BYTES (2 << 20)
#define JOURNAL_FILE_BYTES (sizeof(struct journal) + JOURNAL_TABLE_BYTES)
