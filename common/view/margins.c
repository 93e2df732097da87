#include "common/view/margins.h"

#include <math.h>

#define FEWEST_SAMPLES 30
/* The deviation of latencies is taken to be as large as their mean. */
#define Z 1.96

const enum column_id *margins_columns(void)
{
	static const enum column_id columns[] = {
		COL_REMOTE_PCT,	      COL_WHATIF_PCT,	    COL_STALL_PCT,
		COL_REMOTE_STALL_PCT, COL_CROSS_SOCKET_PCT, COL_FILLS_REMOTE_PCT,
		COL_LATENCY_NS,	      COL_LATENCY_CYCLES,   COL_NONE
	};

	return columns;
}

static double count_for(enum column_id column, const struct tally *tally)
{
	if (column == COL_STALL_PCT || column == COL_REMOTE_STALL_PCT)
		return tally->counter_samples[MEASURE_MEMORY];
	if (column == COL_FILLS_REMOTE_PCT)
		return (double)tally->counter_samples[MEASURE_RMA] +
		       tally->counter_samples[MEASURE_LMA];
	return tally_effective_count(tally);
}

struct estimate margins_estimate(enum column_id column, const struct table *table,
				 const struct row *row)
{
	const struct value value = column_read(column, table, row);
	const double count = count_for(column, &row->tally);

	if (!value.known || count < FEWEST_SAMPLES)
		return (struct estimate){ NAN, NAN };
	if (column == COL_REMOTE_PCT)
		return (struct estimate){ value.number,
					  column_read(COL_MARGIN, table, row).number };
	if (column == COL_WHATIF_PCT)
		return (struct estimate){ value.number,
					  column_read(COL_WHATIF_MARGIN, table, row).number };
	if (column_get(column)->unit == UNIT_DURATION)
		return (struct estimate){ value.number, Z * value.number / sqrt(count) };
	return (struct estimate){ value.number,
				  100 * wilson_margin(fmin(value.number / 100, 1), count) };
}

enum column_id margins_main_column(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	if (table->query.what_if && table->query.view->supposes)
		return COL_WHATIF_PCT;
	if (snapshot->topology.nodes.count != 1)
		return COL_REMOTE_PCT;
	return snapshot->origin.abilities & CAN_TELL_TIME ? COL_STALL_PCT : COL_LATENCY_CYCLES;
}
