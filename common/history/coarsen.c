#include "common/history/coarsen.h"

#include "common/history/store.h"
#include "common/history/sums.h"

/* In one step, so that it is brief and its transaction small. */
#define MOST_SUMMED 64

static const struct {
	uint64_t length_ns; /* A period that is a sum lies between two multiples of this. */
	int64_t weight;	    /* A full history has periods of each level in these proportions. */
} levels[PERIOD_LEVELS] = {
	[PERIOD_FINE] = { 0, 3 },
	[PERIOD_COARSE] = { 300 * NS_PER_S, 2 },
	[PERIOD_COARSEST] = { 3600 * NS_PER_S, 1 },
};

/* A gap, and a new run with whatever that has changed, stay where they are. */
static void keep_first_stretch(struct period_rows *rows, uint64_t length_ns)
{
	const struct period_row *first = rows->list.items;
	size_t count = 1;

	while (count < rows->list.count && first[count].run == first->run &&
	       first[count].span.from_ns == first[count - 1].span.until_ns &&
	       first[count].span.from_ns / length_ns == first->span.from_ns / length_ns)
		count++;
	rows->list.count = count;
}

static void sum_up(struct database *database, struct period_rows *rows, enum period_level level)
{
	const struct scoped_services all = { &(struct scope){ .cgroup = NULL } };
	struct storing storing = { rows->list.items[0], .arguments = true };
	struct period *span = &storing.period.span;
	struct snapshot *sum;
	AUTO_FREE struct results results = { 0 };

	keep_first_stretch(rows, levels[level].length_ns);
	sum = sums_load(database, rows, all.scope);
	if (!sum)
		return;
	*span = (struct period){ rows->list.items[0].span.from_ns, sum->wall_ns };
	storing.period.level = level;
	vec_each(row, &rows->list)
		storing.period.basis = MAX(storing.period.basis, row->basis);
	results.text = &sum->text;
	results_load(&results, database, *span, span->from_ns, &all, true);
	store_remove(database, *span);
	store_period(database, &storing, sum, &results);
	identities_collect(database, *span);
	snapshot_release(sum);
}

int64_t coarsen_step(struct database *database)
{
	sqlite3_stmt *row = SELECT(
		database, "SELECT sum(level = 0), sum(level = 1), sum(level = 2) FROM period");
	int64_t counts[PERIOD_LEVELS] = { 0 }, total = 0;
	enum period_level fullest = PERIOD_FINE;
	AUTO_FREE struct period_rows rows = { 0 };

	if (!database_row(database, row))
		return 0;
	for (enum period_level level = PERIOD_FINE; level < PERIOD_LEVELS; level++) {
		total += counts[level] = sqlite3_column_int64(row, (int)level);
		if (counts[level] * levels[fullest].weight > counts[fullest] * levels[level].weight)
			fullest = level;
	}
	rows = periods_take_all(database,
				SELECT(database, PERIODS("level = ? ORDER BY from_ms LIMIT ?"),
				       WHOLE(fullest),
				       WHOLE(CLAMP(counts[fullest] / 2, 1, MOST_SUMMED))));
	if (total < 2 || !rows.list.count)
		return 0;
	if (fullest < PERIOD_COARSEST) {
		sum_up(database, &rows, fullest + 1);
		return total - (int64_t)rows.list.count + 1;
	}
	store_remove(database, rows.list.items[0].span);
	identities_collect(database, rows.list.items[0].span);
	return total - 1;
}
