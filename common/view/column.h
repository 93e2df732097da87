/* Every figure that any view shows: its names, its unit, and how to read it from a row. */
#pragma once

#include "common/view/value.h"

struct row;
struct table;

enum column_id {
	COL_NONE,
	COL_PID,
	COL_TID,
	COL_TASK_ID,
	COL_COMM,
	COL_EXITED,
	COL_CPU_PCT,
	COL_CORES,
	COL_SAMPLES,
	COL_LOCAL,
	COL_REMOTE,
	COL_REMOTE_PCT,
	COL_MARGIN,
	COL_CROSS_SOCKET_PCT,
	COL_REMOTE_CACHE,
	COL_KERNEL_PCT,
	COL_ACCESS_PCT,
	COL_MEMORY_TIME_PCT,
	COL_STALL_PCT,
	COL_REMOTE_STALL_PCT,
	COL_UNPLACED,
	COL_FILLS_REMOTE_PCT,
	COL_LATENCY_CYCLES,
	COL_LATENCY_NS,
	COL_LOCAL_CYCLES,
	COL_REMOTE_CYCLES,
	COL_LOCAL_NS,
	COL_REMOTE_NS,
	COL_P50_CYCLES,
	COL_P99_CYCLES,
	COL_P50_NS,
	COL_P99_NS,
	COL_PROBE_NS,
	COL_RMA,
	COL_LMA,
	COL_RMA_PER_LMA,
	COL_RPI,
	COL_LPI,
	COL_CPI,
	COL_START,
	COL_SIZE,
	COL_NAME,
	COL_NODE,
	COL_CPUS,
	COL_SOCKET,
	COL_CLOCK,
	COL_SERVED_PCT,
	COL_MEM_TOTAL,
	COL_MEM_FREE,
	COL_MEM_ACTIVE,
	COL_MEM_INACTIVE,
	COL_MEM_DIRTY,
	COL_MEM_WRITEBACK,
	COL_MEM_MAPPED,
	COL_TREND,
	COL_GROUP,
	COL_PROCESSES,
	COL_PATH,
	COL_VARIABLE,
	COL_HEAT,
	COL_ACCESS_NODES,
	COL_PAGE_NODES,
	COL_RESIDENT,
	COL_PAGE_NODE,
	COL_CPU_NODE,
	COL_MEM_NODE,
	COL_DISTANCE,
	COL_PAIR_NS,
	COL_FUNCTION,
	COL_SOURCE,
	COL_FILE,
	COL_LINE,
	COL_MODULE,
	COL_INLINED_IN,
	COL_DEPTH,
	COL_EVENT_PCT,
	COL_EVENT_SAMPLES,
	COL_LEVEL,
	COL_SAMPLE_PCT,
	COL_LEVEL_CYCLES,
	COL_TLB_MISS_PCT,
	COL_HISTOGRAM,
	COL_LLC_OCCUPANCY,
	COL_BANDWIDTH_TOTAL,
	COL_BANDWIDTH_LOCAL,
	COL_CXL_FILLS,
	COL_INSTRUCTIONS,
	COL_DRAM_RATE,
	COL_DRAM_READ_RATE,
	COL_DRAM_WRITE_RATE,
	COL_SOCKET_RATE,
	COL_DRAM_BYTES,
	COL_ADDR,
	COL_PAGE_SIZE,
	COL_TIER,
	COL_USER_NODE,
	COL_HOTNESS,
	COL_SHARING,
	COL_OFFSET,
	COL_WRITES,
	COL_HITM,
	COL_CAUSE,
	COL_PREDICTED_PCT,
	COL_LOST,
	COL_EVIDENCE,
	COL_COMMAND,
	/* Each is followed by its figure for 1000 instructions. */
	COL_L1D_ACCESSES,
	COL_L1D_ACCESSES_PKI,
	COL_L1D_MISSES,
	COL_L1D_MISSES_PKI,
	COL_L1I_MISSES,
	COL_L1I_MISSES_PKI,
	COL_DTLB_L1_MISSES,
	COL_DTLB_L1_MISSES_PKI,
	COL_DTLB_WALKS,
	COL_DTLB_WALKS_PKI,
	COL_ITLB_L2_HITS,
	COL_ITLB_L2_HITS_PKI,
	COL_ITLB_WALKS,
	COL_ITLB_WALKS_PKI,
	COL_BRANCHES,
	COL_BRANCHES_PKI,
	COL_MISPREDICTS,
	COL_MISPREDICTS_PKI,
	COL_REMOTE_CACHE_FILLS,
	COL_REMOTE_CACHE_FILLS_PKI,
	COL_COUNT
};

struct column {
	const char *key; /* In JSON. */
	const char *title;
	struct value (*read)(const struct table *table, const struct row *row, int variant);
	int variant; /* Tells apart columns that share a reader. */
	enum unit unit;
	int decimals;
	int width;	    /* The least that it gets; for text, the least that it is cut to. */
	unsigned int needs; /* It exists if the source has any of these abilities; 0 for always. */
	enum column_id stand_in; /* What to sort by when it does not exist. */
	const char *help;
	bool looks_up; /* Reading it notes a question for the look-ups. */
};

const struct column *column_get(enum column_id id);
bool column_exists(enum column_id id, unsigned int abilities);
bool column_is_text(enum column_id id);
bool column_is_left_aligned(enum column_id id);
/* For programs. Counts and bytes are whole; other figures get one more digit than people see. */
int column_data_decimals(enum column_id id);
struct value column_read(enum column_id id, const struct table *table, const struct row *row);
/* The value for people: inert text that the caller frees, "-" if it was not measured. */
char *column_format(enum column_id id, struct value value);
