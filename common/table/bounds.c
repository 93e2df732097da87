#include "common/table/bounds.h"

#include "common/table/readers.h"

#include <math.h>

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

struct estimate bounds_of(enum column_id column, const struct table *table, const struct row *row)
{
	const struct value value = column_read(column, table, row);
	const bool takes_nodes = column == COL_REMOTE_PCT || column == COL_REMOTE_STALL_PCT ||
				 column == COL_CROSS_SOCKET_PCT;

	if (!value.known)
		return estimate_exact(NAN);
	if (takes_nodes && table->snapshot->topology.nodes.count == 1)
		return estimate_exact(value.number);
	if (column_get(column)->unit == UNIT_DURATION)
		return estimate_mean(value.number, tally_effective_count(&row->tally));
	return estimate_scale(share_of(column, &row->tally, fmin(value.number / 100, 1)), 100);
}

enum column_id bounds_main_column(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	if (table->query.what_if && table->query.view->supposes)
		return COL_WHATIF_PCT;
	if (snapshot->topology.nodes.count != 1)
		return COL_REMOTE_PCT;
	return snapshot->origin.abilities & CAN_TELL_TIME ? COL_STALL_PCT : COL_LATENCY_CYCLES;
}

void bounds_add_slots(const struct view *view, struct slot slots[COL_COUNT])
{
	const struct slot *slot = view->slots;

	while (slot->column && !slot->after_bounds)
		*slots++ = *slot++;
	for (enum column_id id = COL_NONE + 1; id < COL_COUNT; id++) {
		const struct column *column = column_get(id);

		if ((column->read == bounds_low || column->read == bounds_high) &&
		    view_has_column(view, (enum column_id)column->variant))
			*slots++ = (struct slot){ id, RANK_DATA, .added = true };
	}
	while (slot->column)
		*slots++ = *slot++;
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
