#include "common/ui/routes.h"

static const struct route routes[] = {
	{ &view_processes, KEY_RETURN, &view_task_nodes, CARRY_TASK, "By node" },
	{ &view_processes, 'l', &view_areas, CARRY_TASK, "Areas" },
	{ &view_processes, 't', &view_threads, CARRY_TASK, "Threads" },
	{ &view_processes, 'i', &view_normalised, CARRY_NOTHING, "Per instruction" },
	{ &view_task_nodes, KEY_RETURN, &view_threads, CARRY_FOCUS, "Threads" },
	{ &view_task_nodes, 'l', &view_areas, CARRY_FOCUS, "Areas" },
	{ &view_threads, KEY_RETURN, &view_task_nodes, CARRY_TASK, "By node" },
	{ &view_threads, 'l', &view_areas, CARRY_TASK, "Areas" },
	{ &view_nodes, KEY_RETURN, &view_node, CARRY_NODE, "Detail" },
	{ NULL, 'n', &view_nodes, CARRY_NOTHING, "Nodes" },
};

const struct route *route_next(const struct view *from, const struct route *previous)
{
	/* The two process windows have the same ways out. */
	const struct view *kind = from == &view_normalised ? &view_processes : from;

	for (const struct route *route = previous ? previous + 1 : routes;
	     route < routes + ARRAY_SIZE(routes); route++)
		if ((!route->from || route->from == kind) && route->to != from)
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

bool route_focus(const struct route *route, const struct table *table, const struct row *row,
		 struct focus *focus)
{
	*focus = route->carry == CARRY_NOTHING ? (struct focus){ 0 } : table->query.focus;
	if (route->to == &view_threads) {
		focus->thread = 0;
		focus->tid = 0;
	}
	if (route->carry <= CARRY_FOCUS)
		return true;
	if (!row)
		return false;
	narrow_to_task(focus, row);
	if (route->carry == CARRY_AREA)
		focus->area = row->area->serial;
	if (route->carry == CARRY_NODE)
		focus->node = table->snapshot->topology.nodes.items[row->node].id;
	return true;
}
