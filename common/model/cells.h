/*
 * The fact table. A cell sums all samples that agree in everything a view can group by, so every
 * view is a fold over the same cells, and their totals agree.
 */
#pragma once

#include "common/model/event.h"
#include "common/util/alloc.h"

/* Areas that every process has without mapping them. Real ones follow. */
enum { AREA_UNKNOWN, AREA_KERNEL, AREA_FIRST };

#define CELL_NO_NODE UINT16_MAX

/* Beside enum sample_flag: the thread ran where this cell's counter did not. It sums nothing. */
enum { CELL_BLIND = 1 << 7 };

struct cell_key {
	uint32_t thread, area;
	uint32_t stack;
	uint16_t place;	   /* Where it ran: the CPU in an open interval, then its node's index. */
	uint16_t mem_node; /* An index, or CELL_NO_NODE. */
	uint8_t measure, op, level, flags;
	uint32_t band; /* Of latency: see cells_band(). */
};

/* Each sum is weighted by the samples' periods. */
struct cell {
	struct cell_key key;
	uint64_t count;
	double weight;
	double square; /* Of the periods: unequal ones make a share less certain. */
	double cycles; /* Latency. */
	double ns;     /* The same in time; 0 if the clock is unknown. */
};

struct cells {
	VEC(struct cell) list;
	uint32_t *slots;
	size_t slot_count;
};

/* The cell for a key, zeroed if new. The pointer lasts until the next call. */
struct cell *cells_at(struct cells *cells, const struct cell_key *key);
/* Adds the sums of `cell` to the cell that has its key. */
void cells_merge(struct cells *cells, const struct cell *cell);
void cells_reset(struct cells *cells);
void cells_free(struct cells *cells);

/* Bands rise with latency and are at most 1/16 wide; 0 is for none. */
uint32_t cells_band(uint32_t latency);
