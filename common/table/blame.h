/*
 * Where in the program's own code a change would mend the first touches that leave data remote.
 * docs/objects.md has the rules.
 */
#pragma once

#include "common/table/costs.h"
#include "common/table/sites.h"

/* A line, a few neighbouring lines or a whole function, that chains of first touch pass through. */
struct caller {
	uint64_t key; /* The same in each process of one program. */
	const char *label;
	struct site called_at; /* Of a function. It has no label for a line, or if unknown. */
	bool is_function;
};

/* The first touches that one process, or one group, made through one call chain. */
struct touch_chain {
	uint32_t stack;
	struct site blamed;
	const struct caller *caller;
	bool is_parallel; /* It is in an OpenMP region, or its line has placed an object from two
			     threads. */
};

struct blame {
	struct intmap chains;
};

/* `costs` is what costs_find() gave. The results last as long as the table. */
void blame_find(struct blame *blame, const struct table *table, const struct use_cost *costs);
void blame_free(struct blame *blame);
/* Of a cell BY_OBJECT that is in focus; NULL if its first touch has no call chain. */
const struct touch_chain *blame_of_cell(const struct blame *blame, const struct table *table,
					const struct cell *cell);
/* A stack of the objects' as "fill (mesh.c:14) < main (main.c:21)"; NULL for STACK_NONE. */
const char *blame_chain_text(const struct table *table, const struct snap_task *process,
			     uint32_t stack);
