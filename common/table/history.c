#include "common/table/history.h"

#include <math.h>

struct series {
	uint64_t key;
	double shares[HISTORY_LENGTH];
	int gaps; /* Intervals since the last share. */
};

void history_advance(struct history *history)
{
	struct series *series;

	intmap_each_safe(series, &history->series) {
		memmove(series->shares, series->shares + 1, sizeof(double) * (HISTORY_LENGTH - 1));
		series->shares[HISTORY_LENGTH - 1] = NAN;
		if (++series->gaps >= HISTORY_LENGTH)
			free(intmap_remove(&history->series, series->key));
	}
}

void history_note(struct history *history, const struct table *table)
{
	vec_each(row, &table->all) {
		const struct value share = column_read(COL_REMOTE_PCT, table, row);
		struct series *series = intmap_get(&history->series, row->key);

		if (!share.known)
			continue;
		if (!series) {
			series = xcalloc(1, sizeof(*series));
			series->key = row->key;
			for (size_t i = 0; i < HISTORY_LENGTH; i++)
				series->shares[i] = NAN;
			intmap_put(&history->series, row->key, series);
		}
		series->shares[HISTORY_LENGTH - 1] = share.number;
		series->gaps = 0;
	}
}

const double *history_of(const struct history *history, uint64_t key)
{
	const struct series *series = intmap_get(&history->series, key);

	return series ? series->shares : NULL;
}

void history_free(struct history *history)
{
	intmap_clear(&history->series, free);
}
