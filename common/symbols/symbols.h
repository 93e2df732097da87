/*
 * Names for addresses. Any call may read large files, and one thread at a time may use a
 * `struct symbols`. Files belong to other users: a bad one costs only its own names, and nothing
 * is looked up over the network.
 */
#pragma once

#include "common/model/event.h"

#include <stddef.h>

/* An address in a process, which may have exited, or in the kernel. */
struct location {
	int pid;
	uint64_t address;
	const struct mapping *mapping; /* The one that holds it, or NULL. */
};

/* Its strings are not escaped, and last until the next call. */
struct source_line {
	const char *function; /* Demangled; NULL if unknown. */
	const char *file;     /* NULL if unknown. */
	int line;	      /* 0 if unknown. */
};

struct symbols;

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);
/*
 * For the processes of a recording: files are then matched by build-id, and nothing is taken from
 * this machine's kernel or /proc. `symfs`, which may be NULL, has to outlive it.
 */
struct symbols *symbols_new_recorded(const char *symfs);
/* The file, or "[vdso]", that has a mapping's code or variables; NULL if none has. */
const char *symbols_file(const struct mapping *mapping);
/* That file's build-id, in a live process. */
struct file_id symbols_identify(int pid, const struct mapping *mapping);

/*
 * Fills `lines` for an instruction: the innermost inlined function first, and the function that
 * holds the code last. Returns how many, which is 0 if nothing is known.
 */
size_t symbols_code(struct symbols *symbols, const struct location *location,
		    struct source_line *lines, size_t most);
/* The global variable that holds the address, or NULL. It lasts until the next call. */
const char *symbols_variable(struct symbols *symbols, const struct location *location);
