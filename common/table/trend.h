/* The remote share of each row in the last intervals. It starts zeroed. */
#pragma once

#include "common/table/table.h"

#define TREND_LENGTH 12

struct trends {
	struct intmap series; /* By row key. */
};

/* Starts an interval in which no row has a share yet, and forgets the rows that have none left. */
void trends_advance(struct trends *trends);
void trends_note(struct trends *trends, const struct table *table);
/* TREND_LENGTH percentages, the latest last and NAN where there is none; or NULL. */
const double *trends_of(const struct trends *trends, uint64_t key);
void trends_free(struct trends *trends);
