#include "common/ui/routes.h"

#include "common/table/diff.h"
#include "common/views/views.h"

static const struct route routes[] = {
	{ &view_processes, KEY_RETURN, &view_task_nodes, CARRY_TASK, "Open" },
	{ &view_processes, 'l', &view_areas, CARRY_TASK, "Data" },
	{ &view_processes, 'f', &view_functions, CARRY_TASK, "Code" },
	{ &view_processes, 'c', &view_callchains, CARRY_TASK, "Chains" },

	{ &view_groups, KEY_RETURN, &view_processes, CARRY_GROUP, "Members" },
	{ &view_groups, 'l', &view_areas, CARRY_GROUP, "Data" },
	{ &view_groups, 'f', &view_functions, CARRY_GROUP, "Code" },
	{ &view_task_nodes, KEY_RETURN, &view_threads, CARRY_FOCUS, "Threads" },
	{ &view_task_nodes, 'l', &view_areas, CARRY_FOCUS, "Data" },
	{ &view_task_nodes, 'f', &view_functions, CARRY_FOCUS, "Code" },
	{ &view_task_nodes, 'c', &view_callchains, CARRY_FOCUS, "Chains" },
	{ &view_task_nodes, 'o', &view_occupancy, CARRY_FOCUS, "LLC" },
	{ &view_threads, KEY_RETURN, &view_task_nodes, CARRY_TASK, "Thread" },
	{ &view_threads, 'l', &view_areas, CARRY_TASK, "Data" },
	{ &view_threads, 'f', &view_functions, CARRY_TASK, "Code" },
	{ &view_threads, 'c', &view_callchains, CARRY_TASK, "Chains" },
	{ &view_areas, KEY_RETURN, &view_area_runs, CARRY_AREA, "Pages" },
	{ &view_areas, 'f', &view_functions, CARRY_AREA, "Code" },
	{ &view_areas, 'c', &view_callchains, CARRY_AREA, "Chains" },
	{ &view_areas, 'd', &view_distribution, CARRY_TASK, "By node", .row_optional = true },
	{ &view_functions, KEY_RETURN, &view_lines, CARRY_FUNCTION, "Lines" },
	{ &view_functions, 'c', &view_callchains, CARRY_FUNCTION, "Callers" },
	{ &view_functions, 'j', &view_objects, CARRY_FUNCTION, "Objects" },
	{ &view_lines, 'j', &view_objects, CARRY_FOCUS, "Objects" },
	{ &view_objects, KEY_RETURN, &view_functions, CARRY_OBJECT, "Code" },
	{ &view_objects, 'c', &view_callers, CARRY_TASK_FOCUS, "Callers" },
	{ &view_callers, KEY_RETURN, &view_objects, CARRY_CALLER, "Objects" },
	{ &view_fields, KEY_RETURN, &view_layout, CARRY_TYPE, "Layout" },
	{ &view_lines, 'c', &view_callchains, CARRY_FOCUS, "Callers" },
	{ &view_occupancy, 'p', &view_bandwidth, CARRY_FOCUS, "Bandwidth" },
	{ &view_nodes, KEY_RETURN, &view_node, CARRY_NODE, "Detail" },
	{ &view_advice, KEY_RETURN, &view_task_nodes, CARRY_TASK, "Open" },
	{ &view_advice, 'f', &view_functions, CARRY_TASK, "Code" },
	{ &view_advice, 'l', &view_areas, CARRY_TASK, "Data" },
	{ &view_placement, KEY_RETURN, &view_placement_nodes, CARRY_TASK, "Open" },
	{ &view_placement, 'l', &view_areas, CARRY_TASK, "Data" },
	{ &view_placement, 't', &view_threads, CARRY_TASK, "Threads" },
	{ &view_group_placement, KEY_RETURN, &view_placement, CARRY_GROUP, "Members" },
	{ &view_group_placement, 'l', &view_areas, CARRY_GROUP, "Data" },
	{ &view_placement_nodes, KEY_RETURN, &view_threads, CARRY_FOCUS, "Threads" },
	{ &view_placement_nodes, 'l', &view_areas, CARRY_FOCUS, "Data" },
	{ NULL, 'w', &view_advice, CARRY_TASK_FOCUS, "Why" },
	{ NULL, 'n', &view_nodes, CARRY_NOTHING, "Nodes" },
	{ NULL, 'u', &view_placement, CARRY_TASK_FOCUS, "Where" },
	{ NULL, 'j', &view_objects, CARRY_TASK_FOCUS, "Objects" },
	{ NULL, 'k', &view_fields, CARRY_TASK_FOCUS, "Fields" },
	{ NULL, 'm', &view_matrix, CARRY_TASK_FOCUS, "Matrix" },
	{ NULL, 'v', &view_levels, CARRY_TASK_FOCUS, "Levels" },
	{ NULL, 'e', &view_cache, CARRY_TASK_FOCUS, "Cache" },
	{ NULL, 'p', &view_pages, CARRY_TASK_FOCUS, "Hot pages" },
	{ NULL, 's', &view_sharing, CARRY_TASK_FOCUS, "Sharing" },
	{ NULL, 'd', &view_devices, CARRY_NOTHING, "Devices" },
	{ &view_processes, 't', &view_threads, CARRY_TASK, "Threads" },
	{ &view_task_nodes, 't', &view_threads, CARRY_FOCUS, "Threads" },
	{ &view_placement_nodes, 't', &view_threads, CARRY_FOCUS, "Threads" },
	{ &view_processes, 'i', &view_normalised, CARRY_FOCUS, "Per instruction" },
};

static bool is_taken(const struct view *from, int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (routes[i].from == from && routes[i].key == key)
			return true;
	return false;
}

const struct route *route_next(const struct view *from, const struct route *previous)
{
	const struct view *kind = from->twin ? from->twin : from;

	for (const struct route *route = previous ? previous + 1 : routes;
	     route < routes + ARRAY_SIZE(routes); route++)
		if ((route->from ? route->from == kind : !is_taken(kind, route->key)) &&
		    route->to != from && (route->from || route->to->grouped != from))
			return route;
	return NULL;
}

const struct route *route_find(const struct view *from, int key)
{
	const struct route *route = NULL;

	while ((route = route_next(from, route)) && route->key != key)
		continue;
	return route;
}

bool route_has_figures(const struct route *route, const struct snapshot *snapshot)
{
	const struct origin *origin = &snapshot->origin;
	const struct view *to = route->to;

	if (!view_works_with(to, origin))
		return false;
	if (to->has_figures)
		return to->has_figures(snapshot);
	return !to->needs.cache_use || !origin->recorded;
}

bool route_leads_from(const struct route *route, const struct row *row)
{
	/* A finding about the machine has no process to open. */
	if (route->carry == CARRY_TASK && !route->row_optional && row && !row->process)
		return false;
	return route->carry <= CARRY_FOCUS || !row || !row->pair || row->pair->after;
}

static void narrow_to_task(struct focus *focus, const struct row *row)
{
	if (row->process) {
		focus->process = row->process->serial;
		focus->pid = row->process->id;
		snprintf(focus->name, sizeof(focus->name), "%s", row->process->name);
	}
	if (row->thread) {
		focus->thread = row->thread->serial;
		focus->tid = row->thread->id;
	}
}

/* A row that sums several processes leads to a window on all of them, where that can sum them too.
 */
static bool stays_with_group(const struct route *route, const struct row *row)
{
	if (route->carry == CARRY_AREA && route->to->shape == SHAPE_TREE)
		return false;
	return route->carry == CARRY_GROUP || (row->members > 1 && route->to->sums_groups);
}

static void narrow_to_data(struct focus *focus, enum carry carry, const struct row *row)
{
	if (carry == CARRY_OBJECT || carry == CARRY_TYPE) {
		focus->object = carry == CARRY_OBJECT ? row->object : 0;
		focus->allocation = row->allocation;
		focus->type = row->object;
		focus->function = 0;
		snprintf(focus->object_title, sizeof(focus->object_title), "%s%s",
			 row->object_is_estimate ? "~" : "", row->object_label);
	}
	if (carry == CARRY_CALLER) {
		focus->caller = row->caller;
		focus->allocation = row->caller == ~row->object ? row->allocation : 0;
		snprintf(focus->object_title, sizeof(focus->object_title), "%s",
			 ((const struct object_row *)row->payload)->placed_by ?: row->object_label);
	}
}

bool route_focus(const struct route *route, const struct table *table, const struct row *row,
		 struct focus *focus)
{
	*focus = table->query.focus;
	if (route->carry == CARRY_NOTHING)
		*focus = (struct focus){ .grouping = focus->grouping };
	if (route->to->lists_threads) {
		focus->thread = 0;
		focus->tid = 0;
	}
	if (route->carry == CARRY_TASK_FOCUS)
		focus->area = focus->segment = focus->function = 0;
	if (!route->to->keeps_object)
		focus->object = focus->allocation = 0;
	focus->caller = 0;
	if (route->carry <= CARRY_FOCUS || (!row && route->row_optional))
		return true;
	if (!row || !route_leads_from(route, row))
		return false;
	if (stays_with_group(route, row))
		focus->group =
			route->carry == CARRY_GROUP ? row->key : table_owner(table, row->process);
	else
		narrow_to_task(focus, row);
	if (route->carry == CARRY_AREA) {
		focus->segment = focus->process || !row->end ? 0 : segment_key(&row->area->mapping);
		focus->area = row->area->serial;
		focus->start = row->start;
		focus->end = row->end;
	}
	if (route->carry == CARRY_FUNCTION) {
		focus->function = row->function;
		snprintf(focus->title, sizeof(focus->title), "%s", row->site.label);
	}
	narrow_to_data(focus, route->carry, row);
	if (route->carry == CARRY_GROUP)
		snprintf(focus->title, sizeof(focus->title), "%s", row->group);
	if (route->carry == CARRY_NODE)
		focus->node = table->snapshot->topology.nodes.items[row->node].id;
	return true;
}

struct key_name route_key_name(const struct route *route)
{
	if (route->key == KEY_RETURN)
		return (struct key_name){ "Enter" };
	return (struct key_name){ { (char)(route->key - 'a' + 'A') } };
}
