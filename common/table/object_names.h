/* What a data object is called: by the line that allocated it, its variable, or its first touch. */
#pragma once

#include "common/table/sites.h"

struct data_object {
	uint64_t key;	      /* The same in each process of one program. */
	const char *kind;     /* NULL if only its area is known. */
	const char *label;    /* Never NULL. */
	const char *variable; /* NULL if unknown. */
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
	struct intmap objects;	/* By use and area. */
	struct sites sites;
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
/* The innermost line of the program's own in a stack of the objects'. It has no label for none. */
struct site object_site(struct object_names *names, const struct snap_task *process,
			uint32_t stack);
/* In the C or C++ library, an allocator or the like. */
bool site_is_of_system(const struct site *site);
/* "spmv.c:14", or the function where there is no line. */
const char *site_brief(const struct table *table, const struct site *site);
