/* Every figure that any view shows: its names, its unit, and how to read it from a row. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct row;
struct table;

enum column_id {
	COL_NONE,
	COL_PID,
	COL_TID,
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
	COL_COUNT
};

enum unit {
	UNIT_NUMBER,
	UNIT_DURATION,	/* Cycles or nanoseconds; people see whole ones. */
	UNIT_THOUSANDS, /* A count; people see it divided by 1000. */
	UNIT_BYTES,	/* People see 132K or 1.5M. */
	UNIT_GIB,	/* Bytes; people see 23.5G. */
	UNIT_FLAG,
	UNIT_ADDRESS,
	UNIT_TEXT,
	UNIT_PATH, /* Text whose end matters most. */
};

enum alarm { ALARM_NONE, ALARM_RAISED, ALARM_HIGH };

struct value {
	bool known;
	bool estimated; /* Shown with ~. */
	bool thin;	/* It rests on few samples. */
	enum alarm alarm;
	double number;
	uint64_t address;
	const char *text; /* Not yet escaped. It lasts as long as the table. */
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
};

const struct column *column_get(enum column_id id);
bool column_exists(enum column_id id, unsigned int abilities);
bool column_is_text(enum column_id id);
struct value column_read(enum column_id id, const struct table *table, const struct row *row);
/* The value for people: inert text that the caller frees, "-" if it was not measured. */
char *column_format(enum column_id id, struct value value);
/* As 132K, 2M or 1.5G. */
void format_bytes(char *text, size_t size, double bytes);
