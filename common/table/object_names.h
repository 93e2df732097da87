/* What a data object is called: by the line that allocated it, its variable, or its first touch. */
#pragma once

#include "common/table/own_code.h"

struct data_object {
	uint64_t key;	      /* The same in each process of one program. */
	const char *kind;     /* NULL if only its area is known. */
	const char *label;    /* Never NULL. */
	const char *variable; /* That it is or belongs to; NULL if unknown. */
	struct site allocated;
	const char *via;     /* The wrappers that were looked through, or NULL. */
	uint64_t start, end; /* Of a global variable. */
	bool estimated;
	bool unreported; /* Its program's allocations are not reported. */
};

struct object_names {
	const struct table *table;
	struct intmap paths;	/* Of struct object_path, by stack. */
	struct intmap prefixes; /* The longest path that begins so, unless they part ways. */
	struct intmap callees;	/* By line: the one that it leads to, unless there are several. */
	struct intmap objects;	/* By use and area. */
	struct sites sites;
	bool lacks_python; /* An object is named after the interpreter. */
};

void object_names_init(struct object_names *names, const struct table *table);
void object_names_free(struct object_names *names);

static inline const struct object_use *cell_use(const struct snapshot *snapshot, uint64_t id)
{
	return &snapshot->objects.uses.items[id - 1];
}

/* The results last as long as the table. The cell has the area, and the process of the use. */
const struct data_object *object_of_use(struct object_names *names, const struct cell *cell,
					uint64_t id);
struct data_object object_of_holding(struct object_names *names, const struct holding *holding);
/*
 * A key changes as names arrive, and as other call chains come and go. This is today's key of what
 * the focus's allocation made, or 0 if it has none or that was not sampled.
 */
uint64_t object_in_focus(struct object_names *names);
/* How to get better names for the objects so far, or NULL. */
const char *object_names_hint(const struct object_names *names);
/* "spmv.c:14", or with the function where there is no line. */
const char *site_brief(const struct table *table, const struct site *site);
