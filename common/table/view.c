#include "common/table/view.h"

bool view_has_column(const struct view *view, enum column_id column)
{
	const struct slot *slot = view->slots;

	while (slot->column && slot->column != column)
		slot++;
	return slot->column;
}

bool view_works_with(const struct view *view, const struct origin *origin)
{
	if (origin->from_history)
		return view->in_history;
	return view->needs.samples != SAMPLES_REQUIRED || !origin_is_none(origin);
}

unsigned int view_inventory_parts(const struct view *view, bool grouped)
{
	return view->needs.inventory | (grouped ? view->needs.grouped_inventory : 0);
}
