#include "common/view/view.h"

#include <string.h>

const enum column_id rank_keys_of_tasks[RANK_KEYS] = { COL_RMA, COL_LMA, COL_RMA_PER_LMA, COL_CPI,
						       COL_CPU_PCT };

const struct view *const *view_list(void)
{
	static const struct view *const views[] = {
		&view_processes, &view_threads, &view_areas,  &view_functions, &view_callchains,
		&view_nodes,	 &view_matrix,	&view_levels, &view_cache,     &view_pages,
		&view_sharing,	 &view_advice,	NULL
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
