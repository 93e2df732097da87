/*
 * Names for addresses. Any call may read large files, and one thread at a time may use a
 * `struct symbols`. Files belong to other users: a bad one costs only its own names, and nothing
 * is looked up over the network.
 */
#pragma once

#include "common/model/event.h"

#define DEEPEST_INLINING 16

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
	const char *folder;   /* That a relative `file` is in; or NULL. Only in the innermost. */
};

/* A member of a struct, with the same life. */
struct data_field {
	const char *type; /* NULL if unknown. */
	const char *name; /* NULL also for a scalar that is in no struct. */
	uint64_t offset, size;
};

/* A global variable, as it lies in the process. */
struct data_variable {
	const char *name; /* NULL if there is none. */
	uint64_t start, end;
};

/* What a call concerns in the function that makes it. What is unknown is NULL. */
struct call_names {
	const char *result;   /* The variable or member that its result goes to. */
	const char *receiver; /* The container or pointer whose address is its first argument. */
	bool returned;	      /* The function returns that result in turn. */
	/* Where the OpenMP region begins that it runs. GCC gives such a call the line before it. */
	const char *region_file;
	int region_line;
};

struct step_reader;
struct symbols;

/*
 * If the processes are `recorded`, files are matched by build-id, and nothing is taken from
 * this machine's kernel or /proc. `symfs`, which may be NULL, has to outlive it.
 */
struct symbols *symbols_new(bool recorded, const char *symfs);
/* For this machine's processes. It names functions by their symbols alone, without lines. */
struct symbols *symbols_new_small(void);
/* What its tables take up. */
size_t symbols_bytes(const struct symbols *symbols);
void symbols_free(struct symbols *symbols);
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
/* Where the function starts in its file, by the unwinding tables; 0 if they do not say. */
uint64_t symbols_function_start(struct symbols *symbols, const struct location *location);
/* The text of the instruction's line, or NULL. This and the results below last until the next call.
 */
const char *symbols_source_text(struct symbols *symbols, const struct location *location);
/* The field that an instruction reaches. */
struct data_field symbols_field(struct symbols *symbols, const struct location *location,
				const struct step_reader *reader);
/* The members of that field's struct. Returns how many, which is at most `most`. */
size_t symbols_layout(struct symbols *symbols, const struct location *location,
		      const struct step_reader *reader, struct data_field *members, size_t most);
/* Of the call that the address is inside. */
struct call_names symbols_call(struct symbols *symbols, const struct location *location,
			       const struct step_reader *reader);
/* The one that holds the address. */
struct data_variable symbols_variable(struct symbols *symbols, const struct location *location);
