/*
 * A cell sums all samples that agree in everything a view can group by, so every
 * view is a fold over the same cells, and their totals agree.
 */
#pragma once

#include "common/model/event.h"
#include "common/util/alloc.h"

/* Areas that every process has without mapping them. Real ones follow. */
enum { AREA_UNKNOWN, AREA_KERNEL, AREA_GUEST, AREA_FIRST };

#define CELL_NO_NODE UINT16_MAX

/* Beside enum sample_flag. */
enum {
	CELL_CONTENDED = SAMPLE_TLB_MISS, /* For a tick: CPUs contend for its line. */
	CELL_POOLED = 1 << 6, /* Its thread only stands for the process: see BY_THREAD. */
	CELL_BLIND =
		1 << 7, /* The thread ran where this cell's counter did not. It sums nothing. */
};

struct cell_key {
	uint32_t thread, area;
	union { /* One for each kind of table. */
		uint64_t detail;
		uint64_t band; /* Of latency: see cells_band(). */
		uint64_t stack;
		uint64_t touch;
		uint64_t use;
		uint64_t spot; /* An aligned range of addresses: see spot_make(). */
	};
	uint16_t place;	   /* The index of the node that it ran on. */
	uint16_t mem_node; /* An index, or CELL_NO_NODE. */
	uint8_t measure, op, level, flags;
};

/* Each sum is weighted by the samples' periods. */
struct cell {
	struct cell_key key;
	uint64_t count;
	double weight;
	double square; /* Of the periods: unequal ones make a share less certain. */
	union {
		double cycles;	 /* Latency: see cell_cycles(). */
		double doubt_ns; /* For ticks: by how much `ns` may be off. */
	};
	double ns; /* The same in time, or 0 if the clock is unknown. For ticks, the stall time. */
};

static inline double cell_cycles(const struct cell *cell)
{
	return cell->key.level == LEVEL_TICK ? 0 : cell->cycles;
}

struct cells {
	VEC(struct cell) list;
	uint32_t *slots;
	size_t slot_count;
};

#define CELLS_BATCH 64

/* Adds the sums of each of at most CELLS_BATCH cells to the cell that has its key. */
void cells_merge(struct cells *cells, const struct cell *batch, size_t count);
/* After keys in the list were changed: merges the cells that now have the same. */
void cells_rekey(struct cells *cells);
/* Hands over the list, never NULL, for a new one of the same size. It has to be reset next. */
struct cell *cells_take(struct cells *cells);
void cells_reset(struct cells *cells);
void cells_free(struct cells *cells);

/* Bands rise with latency and are at most 1/16 wide; 0 is for none. */
uint32_t cells_band(uint32_t latency);

/* `size` is a power of two. It is kept as the lowest set bit, below the address. */
static inline uint64_t spot_make(uint64_t address, uint64_t size)
{
	return (address & -size) << 1 | size;
}

static inline uint64_t spot_size(uint64_t spot)
{
	return spot & -spot;
}

/* An address's two highest bits are the same, so the lost one can be restored. */
static inline uint64_t spot_start(uint64_t spot)
{
	return (spot & (spot - 1)) >> 1 | (spot & UINT64_C(1) << 63);
}
