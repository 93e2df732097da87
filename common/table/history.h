/* The remote share of each row in the last intervals. A zeroed history is empty. */
#pragma once

#include "common/table/table.h"

#define HISTORY_LENGTH 12

struct history {
	struct intmap series; /* By row key. */
};

/* Starts an interval in which no row has a share yet, and forgets the rows that have none left. */
void history_advance(struct history *history);
void history_note(struct history *history, const struct table *table);
/* HISTORY_LENGTH percentages, the latest last and NAN where there is none; or NULL. */
const double *history_of(const struct history *history, uint64_t key);
void history_free(struct history *history);
