#include "common/table/grouping.h"

#include "common/model/cgroup_path.h"

#define UNKNOWN "[unknown]"
#define HOST "[host]"

const char *grouping_name(enum grouping grouping)
{
	static const char *const names[GROUPINGS] = { "none",	 "comm", "cgroup", "container",
						      "service", "user", "pod" };

	return names[grouping];
}

unsigned int grouping_needs(enum grouping grouping)
{
	return grouping >= GROUP_CONTAINER ? INVENTORY_NAMES : 0;
}

static struct process_group group_with_key(uint64_t key, const char *label)
{
	return (struct process_group){ key | UINT64_C(1) << 63, *label ? label : UNKNOWN };
}

static struct process_group group_of_label(const char *label)
{
	return group_with_key(hash_text(0, label && *label ? label : UNKNOWN), label ? label : "");
}

/* A process that no inventory has listed still has its cgroup, which tells a unit or a container.
 */
static struct process_group service_of(const struct snap_task *process, struct arena *arena)
{
	struct service service = process->names ? process->names->service : (struct service){ 0 };

	if (!service.kind)
		service = cgroup_path_parse(process->cgroup, arena).service;
	if (!service.kind)
		service = service_of_lone_process(process->id, process->name);
	return group_with_key(service.key, service.name);
}

/* The key comes from the id, so that it is the same whether the name is known yet or not. */
static struct process_group
container_or_pod_of(enum grouping grouping, const struct snap_task *process, struct arena *arena)
{
	const struct cgroup_parts parts = cgroup_path_parse(process->cgroup, arena);
	const char *id = grouping == GROUP_POD ? parts.pod_uid : parts.container, *name = NULL;

	if (process->names)
		name = grouping == GROUP_POD ? process->names->pod : process->names->container;
	if (id)
		return group_with_key(hash_text(0, id), name ? name : id);
	if (name)
		return group_of_label(name);
	return group_of_label(process->cgroup ? HOST : NULL);
}

struct process_group grouping_of(enum grouping grouping, const struct snap_task *process,
				 struct arena *arena)
{
	switch (grouping) {
	case GROUP_COMM:
		return group_of_label(process->name);
	case GROUP_CGROUP:
		return group_of_label(process->cgroup);
	case GROUP_SERVICE:
		return service_of(process, arena);
	case GROUP_USER:
		return group_of_label(process->names ? process->names->user : NULL);
	case GROUP_CONTAINER:
	case GROUP_POD:
		return container_or_pod_of(grouping, process, arena);
	default:
		return (struct process_group){ process->serial, process->name };
	}
}
