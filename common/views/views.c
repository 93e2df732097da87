#include "common/views/views.h"

const enum column_id rank_keys_of_tasks[RANK_KEYS] = { COL_RMA, COL_LMA, COL_RMA_PER_LMA, COL_CPI,
						       COL_CPU_PCT };

const struct view *const *view_list(void)
{
	static const struct view *const views[] = {
		&view_processes,  &view_threads, &view_areas,	&view_functions,
		&view_callchains, &view_nodes,	 &view_matrix,	&view_levels,
		&view_cache,	  &view_pages,	 &view_sharing, &view_advice,
		&view_placement,  &view_devices, &view_groups,	&view_objects,
		&view_fields,	  &view_callers, NULL
	};

	return views;
}

const struct view *view_find(const char *name)
{
	const struct view *const *view = view_list();

	while (*view && strcmp((*view)->name, name) != 0)
		view++;
	return *view;
}

bool views_have_nodes(const struct snapshot *snapshot)
{
	return snapshot->topology.nodes.count != 1;
}

bool views_have_inventory(const struct snapshot *snapshot)
{
	return !snapshot->origin.recorded || snapshot->inventory;
}
