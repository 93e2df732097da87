#include "common/table/trend.h"

#include <math.h>

struct series {
	uint64_t key;
	double shares[TREND_LENGTH];
	int gaps; /* Intervals since the last share. */
};

void trends_advance(struct trends *trends)
{
	struct series *series;

	intmap_each_safe(series, &trends->series) {
		memmove(series->shares, series->shares + 1, sizeof(double) * (TREND_LENGTH - 1));
		series->shares[TREND_LENGTH - 1] = NAN;
		if (++series->gaps >= TREND_LENGTH)
			free(intmap_remove(&trends->series, series->key));
	}
}

void trends_note(struct trends *trends, const struct table *table)
{
	vec_each(row, &table->all) {
		const struct value share = column_read(COL_REMOTE_PCT, table, row);
		struct series *series = intmap_get(&trends->series, row->key);

		if (!share.known)
			continue;
		if (!series) {
			series = xcalloc(1, sizeof(*series));
			series->key = row->key;
			for (size_t i = 0; i < TREND_LENGTH; i++)
				series->shares[i] = NAN;
			intmap_put(&trends->series, row->key, series);
		}
		series->shares[TREND_LENGTH - 1] = share.number;
		series->gaps = 0;
	}
}

const double *trends_of(const struct trends *trends, uint64_t key)
{
	const struct series *series = intmap_get(&trends->series, key);

	return series ? series->shares : NULL;
}

void trends_free(struct trends *trends)
{
	intmap_clear(&trends->series, free);
}
