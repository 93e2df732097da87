#include "common/perfdata/privacy.h"

#include "common/model/cgroup_path.h"

static bool is_of_command(const struct scope *scope, const struct inventory *inventory,
			  const struct inventory_process *process)
{
	if (!scope || !scope->command)
		return false;
	/* Where the command is the whole scope, this also finds those whose parents have exited. */
	if (process->in_scope && !scope->pids.count && !scope->names.count && !scope->cgroup)
		return true;
	/* Parents are read one after another, so with reused pids they can form a loop. */
	for (size_t steps = 0; process && steps < inventory->processes.count; steps++) {
		if (process->pid == scope->command)
			return true;
		process = inventory_find_process(inventory, process->parent);
	}
	return false;
}

/* A guest's name is one of its QEMU's arguments, and the rest of its service has it too. */
static bool is_named_by_argument(const struct inventory_process *process)
{
	const struct process_names *names = &process->names;

	return names->service.kind == SERVICE_GUEST ||
	       (process_is_qemu(process->name) && names->container && names->command_line &&
		strstr(names->command_line, names->container));
}

struct process_names privacy_filter(const struct privacy *privacy,
				    const struct inventory *inventory,
				    const struct inventory_process *process, struct arena *text)
{
	struct process_names names = process->names;
	struct cgroup_parts parts;

	if (privacy->keep_arguments || is_of_command(privacy->scope, inventory, process))
		return names;
	names.command_line = NULL;
	if (!is_named_by_argument(process))
		return names;
	parts = cgroup_path_parse(process->cgroup, text);
	names.container = parts.container;
	if (names.service.kind == SERVICE_GUEST)
		names.service.name = parts.service.name ? parts.service.name : "qemu";
	return names;
}
