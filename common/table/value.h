/* One cell of a table, and how people see it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum unit {
	UNIT_NUMBER,
	UNIT_DURATION,	/* Cycles or nanoseconds; people see whole ones. */
	UNIT_THOUSANDS, /* A count; people see it divided by 1000. */
	UNIT_BYTES,	/* People see 132K or 1.5M. */
	UNIT_MIB,	/* Bytes; people see the number of MiB. */
	UNIT_GIB,	/* Bytes; people see 23.5G. */
	UNIT_FLAG,
	UNIT_ADDRESS,
	/* The rest are aligned to the left. */
	UNIT_STRIP,   /* A series of percentages; people see bars, scaled to the highest. */
	UNIT_TREND,   /* The same, scaled to 100. */
	UNIT_SPLIT,   /* A percentage for each node; people see "0:75%,1:25%". */
	UNIT_AMOUNTS, /* Bytes for each node; people see "0:1.5G,1:300M". */
	UNIT_BAR,     /* The same; people see a bar, in which each cell has its node's id. */
	UNIT_IDS,     /* A series of pids. */
	UNIT_TEXT,
	UNIT_PATH, /* Text whose end matters most. */
};

enum alarm { ALARM_NONE, ALARM_RAISED, ALARM_HIGH };

struct topology;

/* What it points to lasts as long as its table. */
struct value {
	bool known;
	bool estimated; /* Shown with ~. */
	bool thin;	/* It rests on few samples. */
	enum alarm alarm;
	double number; /* For a series, what it sorts by. */
	uint64_t address;
	const char *text; /* Not yet escaped. If the value is not known: what people see instead. */
	const char *lead; /* What people see before the text, such as a tree's indentation. */
	const double *series; /* NAN where there is a gap. */
	size_t count;
	const struct topology *nodes; /* For a figure that has a part for each node. */
	const bool *local; /* Beside those parts: the row runs on that node. May be NULL. */
};

#define BAR_CELLS 10

/* Not measured if `number` is NAN, or `text` NULL. */
struct value value_of(double number);
struct value value_of_text(const char *text);
/* Inert text that the caller frees: "-" if it was not measured. */
char *value_format(struct value value, enum unit unit, int decimals);
/* For UNIT_BAR: the index of the node that one of the cells stands for. */
size_t value_bar_node(struct value value, int cell);
/* Whether it has a part for each node. */
bool unit_is_by_node(enum unit unit);
