#include "common/table/bounds.h"

#include "common/table/past.h"
#include "common/table/readers.h"

#include <math.h>

/* The kernel lets a throttled event run again at its next tick, and has at least 100 a second. */
#define LONGEST_THROTTLE_S 0.01

const enum column_id *bounds_columns(void)
{
	static const enum column_id columns[] = {
		COL_REMOTE_PCT,	      COL_WHATIF_PCT,	    COL_STALL_PCT,
		COL_REMOTE_STALL_PCT, COL_CROSS_SOCKET_PCT, COL_FILLS_REMOTE_PCT,
		COL_LATENCY_NS,	      COL_LATENCY_CYCLES,   COL_NONE
	};

	return columns;
}

static struct estimate share_of(enum column_id column, const struct tally *tally, double share)
{
	switch (column) {
	case COL_WHATIF_PCT:
		return tally_supposed_share(tally);
	case COL_STALL_PCT:
	case COL_REMOTE_STALL_PCT:
		return tally_stall_share(tally, column == COL_STALL_PCT ? NEITHER : REMOTE);
	case COL_FILLS_REMOTE_PCT:
		return tally_fills_share(tally);
	default:
		return tally_share_of_accesses(tally, share);
	}
}

static bool goes_by_stalls(enum column_id column)
{
	return column == COL_STALL_PCT || column == COL_REMOTE_STALL_PCT ||
	       column == COL_WHATIF_PCT;
}

/* Where the counters contradict the estimate, any of that time may be a stall, or none. */
static struct estimate allow_for_dispute(struct estimate share, const struct tally *tally)
{
	const double doubt = tally->disputed / tally->counter[MEASURE_MEMORY];

	return (struct estimate){ share.value, fmax(share.low - doubt, 0),
				  fmin(share.high + doubt, 1), fmin(share.margin + doubt, 1) };
}

struct estimate bounds_of(enum column_id column, const struct table *table, const struct row *row)
{
	const struct value value = column_read(column, table, row);
	const bool takes_nodes = column == COL_REMOTE_PCT || column == COL_REMOTE_STALL_PCT ||
				 column == COL_CROSS_SOCKET_PCT;
	struct estimate share;

	if (!value.known)
		return estimate_exact(NAN);
	if (takes_nodes && table->snapshot->topology.nodes.count == 1)
		return estimate_exact(value.number);
	if (column_get(column)->unit == UNIT_DURATION)
		return estimate_mean(value.number, tally_effective_count(&row->tally));
	share = share_of(column, &row->tally, fmin(value.number / 100, 1));
	if (row->tally.disputed > 0 && goes_by_stalls(column) && !isnan(share.value))
		share = allow_for_dispute(share, &row->tally);
	return estimate_scale(share, 100);
}

double bounds_missed_share(const struct snapshot *snapshot)
{
	const struct sample_counts *counts = &snapshot->counts;
	double seen = snapshot->coverage * (1 - snapshot->unsampled);

	if (snapshot->past)
		seen *= 1 - snapshot->past->missed;
	/* perf's files have no coverage, but they do tell of each loss. */
	if (snapshot->origin.foreign && counts->lost)
		seen *= (double)counts->total / ((double)counts->total + (double)counts->lost);
	if (snapshot->origin.foreign && counts->throttled)
		seen *= 1 - (double)counts->throttled * LONGEST_THROTTLE_S / snapshot->seconds;
	return seen > 0 ? fmax(1 - seen, 0) : 1;
}

struct estimate bounds_to_judge(enum column_id column, const struct table *table,
				const struct row *row)
{
	const struct estimate seen = bounds_of(column, table, row);
	const double missed = bounds_missed_share(table->snapshot);

	if (table->snapshot->end != END_WHOLE)
		return (struct estimate){ seen.value, -INFINITY, INFINITY, seen.margin };
	if (missed == 0)
		return seen;
	if (column_get(column)->unit == UNIT_DURATION)
		return estimate_widen(seen, seen.value * missed / (1 - missed));
	return estimate_scale(estimate_with_unseen(estimate_scale(seen, 0.01), missed), 100);
}

const char *bounds_why_not_whole(const struct table *table)
{
	static const char *const reasons[] = {
		[END_CUT_SHORT] = "a run that was cut short",
		[END_FAILED] = "a run whose command failed",
		[END_DAMAGED] = "a recording that is damaged or cut short",
	};

	return reasons[MAX(table->snapshot->end,
			   table->before ? table->before->snapshot->end : END_WHOLE)];
}

enum column_id bounds_main_column(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	if (table->query.what_if && table->query.view->supposes)
		return COL_WHATIF_PCT;
	if (topology_can_be_remote(&snapshot->topology, false))
		return COL_REMOTE_PCT;
	return snapshot->origin.abilities & CAN_TELL_TIME ? COL_STALL_PCT : COL_LATENCY_CYCLES;
}

void bounds_add_slots(const struct view *view, struct slot slots[COL_COUNT])
{
	const struct slot *slot = view->slots;

	while (slot->column)
		*slots++ = *slot++;
	for (enum column_id id = COL_NONE + 1; id < COL_COUNT; id++) {
		const struct column *column = column_get(id);

		if ((column->read == bounds_low || column->read == bounds_high) &&
		    view_has_column(view, (enum column_id)column->variant))
			*slots++ = (struct slot){ id, RANK_DATA, .added = true };
	}
	*slots = (struct slot){ 0 };
}

struct value bounds_low(const struct table *table, const struct row *row, int variant)
{
	return value_of(bounds_of((enum column_id)variant, table, row).low);
}

struct value bounds_high(const struct table *table, const struct row *row, int variant)
{
	return value_of(bounds_of((enum column_id)variant, table, row).high);
}

struct value bounds_margin(const struct table *table, const struct row *row, int variant)
{
	struct value value = column_read((enum column_id)variant, table, row);

	value.number = bounds_of((enum column_id)variant, table, row).margin;
	value.known &= !isnan(value.number);
	value.alarm = ALARM_NONE;
	return value;
}
