/* The views that there are. */
#pragma once

#include "common/table/table.h"

extern const enum column_id rank_keys_of_tasks[RANK_KEYS];

extern const struct view view_processes, view_normalised, view_groups, view_task_nodes,
	view_threads;
extern const struct view view_areas, view_distribution, view_area_runs;
extern const struct view view_functions, view_lines, view_callchains;
extern const struct view view_nodes, view_node, view_matrix, view_levels;
extern const struct view view_cache, view_occupancy, view_bandwidth;
extern const struct view view_objects, view_callers, view_fields, view_layout;
extern const struct view view_pages, view_sharing, view_advice;
extern const struct view view_placement, view_group_placement, view_placement_nodes, view_devices;

/* Those that --view offers; the list ends with NULL. */
const struct view *const *view_list(void);
const struct view *view_find(const char *name);

/* For `has_figures`. */
bool views_have_nodes(const struct snapshot *snapshot);
bool views_have_inventory(const struct snapshot *snapshot);
