#include "common/sys/binders.h"

#include "common/model/process_names.h"
#include "common/sys/numa_maps.h"
#include "common/sys/procfs.h"
#include "common/sys/status.h"
#include "common/sys/task_stat.h"
#include "common/sys/unit_files.h"
#include "common/sys/wrappers.h"
#include "common/util/text.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#define MOST_ANCESTORS 16
#define MOST_BYTES 32768

/* One search, for the origin of the memory policy or else of the affinity. */
struct tracing {
	const char *root;
	const struct constraints *process;
	const struct unit_files *unit;
	bool memory;
};

/* The start of a file, with `separator` for each NUL. It is empty if there is none. */
static char *read_start(const char *path, char separator)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	char *text = xcalloc(MOST_BYTES + 1, 1);

	for (ssize_t at = fd < 0 ? 0 : read(fd, text, MOST_BYTES); at-- > 0;)
		if (!text[at])
			text[at] = separator;
	return text;
}

static char *read_of_process(const struct tracing *tracing, int pid, const char *name,
			     char separator)
{
	AUTO_FREE char *path = xasprintf("%s/proc/%d/%s", tracing->root, pid, name);

	return read_start(path, separator);
}

static bool has_same_binding(const struct tracing *tracing, int pid)
{
	AUTO_FREE char *policy =
		tracing->memory ? numa_maps_read_policy(tracing->root, pid, pid) : NULL;
	AUTO_FREE struct idset nodes = { 0 };
	AUTO(status_free) struct task_status status;

	status_read(&status, tracing->root, pid);
	if (!tracing->memory)
		return idset_equal(&status.cpus_allowed, &tracing->process->cpuset.affinity);
	return policy_parse(policy ?: "", &nodes) == tracing->process->own.policy &&
	       idset_equal(&nodes, &tracing->process->own.nodes);
}

/* A wrapper becomes the program that it starts. But bash has left its path in the variable "_". */
static struct binder find_in_environment(const struct tracing *tracing)
{
	AUTO_FREE char *text = read_of_process(tracing, tracing->process->task, "environ", '\n');

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (text_starts(line, "_=") && wrapper_can_bind(line + 2, tracing->memory))
			return (struct binder){ BINDER_WRAPPER, xstrdup(basename(line + 2)) };
	return (struct binder){ 0 };
}

static struct binder find_in_command(const struct tracing *tracing, int pid, const char *name)
{
	AUTO_FREE char *text = read_of_process(tracing, pid, "cmdline", ' ');
	char *wrapper = wrapper_find(text, tracing->memory);

	if (!wrapper)
		return (struct binder){ 0 };
	return (struct binder){ BINDER_WRAPPER, wrapper,
				xasprintf("the command of %s (%d)", name, pid) };
}

static struct binder blame_launcher(const struct tracing *tracing, const char *name)
{
	if (text_starts(name, "slurm"))
		return (struct binder){ BINDER_LAUNCHER,
					xstrdup(tracing->memory ? "srun --mem-bind"
								: "srun --cpu-bind") };
	if (process_is_launcher(name) && !tracing->memory)
		return (struct binder){ BINDER_LAUNCHER, xstrdup("mpirun --bind-to") };
	return (struct binder){ 0 };
}

/* Goes up as far as the binding was inherited. Sets whether that is all the way to systemd. */
static struct binder find_in_ancestors(const struct tracing *tracing, bool *from_start)
{
	struct task_stat stat;
	int pid = tracing->process->pid;

	task_stat_read(&stat, tracing->root, pid, pid);
	for (int i = 0; i < MOST_ANCESTORS && stat.parent > 1; i++) {
		struct binder found;

		pid = stat.parent;
		task_stat_read(&stat, tracing->root, pid, pid);
		found = find_in_command(tracing, pid, stat.name);
		if (found.kind)
			return found;
		if (!has_same_binding(tracing, pid))
			return blame_launcher(tracing, stat.name);
	}
	*from_start = true;
	return (struct binder){ 0 };
}

/* In ExecStart= itself, or in a script that it names or gives to an interpreter. */
static struct binder find_in_start(const struct tracing *tracing)
{
	const struct unit_setting start = unit_files_read(tracing->unit, "ExecStart");
	AUTO_FREE char *command = start.value;
	char *wrapper = wrapper_find(command, tracing->memory), *rest;

	if (wrapper)
		return (struct binder){ BINDER_WRAPPER, wrapper, xstrdup(start.file) };
	for (int i = 0; command && i < 2; i++) {
		const char *word = strtok_r(i ? NULL : command, " \t\"'", &rest);
		const char *file = word ? strchr(word, '/') : NULL;
		AUTO_FREE char *path = file ? xasprintf("%s%s", tracing->root, file) : NULL;
		AUTO_FREE char *script = path ? read_start(path, '\n') : NULL;

		if (script && (i || text_starts(script, "#!")) &&
		    (wrapper = wrapper_find(script, tracing->memory)))
			return (struct binder){ BINDER_WRAPPER, wrapper, xstrdup(file) };
	}
	return (struct binder){ 0 };
}

/* A list such as "0-3 8,9" explains a set if that is all of it that is allowed. */
static bool explains(char *list, const struct idset *allowed, const struct idset *actual)
{
	AUTO_FREE struct idset stated = { 0 }, used = { 0 };

	for (char *rest = list, *word; (word = strsep(&rest, " \t,\""));) {
		if (text_starts(word, "numa") || text_starts(word, "all"))
			return true;
		idset_parse_start(&stated, word);
	}
	idset_merge(&used, actual);
	idset_filter(&used, allowed, true);
	idset_filter(&stated, allowed, true);
	return idset_equal(&stated, &used);
}

static struct binder find_in_settings(const struct tracing *tracing)
{
	const struct constraints *process = tracing->process;
	const struct unit_setting setting =
		unit_files_read(tracing->unit, tracing->memory ? "NUMAMask" : "CPUAffinity");
	AUTO_FREE char *list = setting.value;

	if (!list ||
	    !(tracing->memory ? explains(list, &process->mems, &process->own.nodes)
			      : explains(list, &process->cpuset.cpus, &process->cpuset.affinity)))
		return (struct binder){ 0 };
	return (struct binder){ BINDER_UNIT,
				xstrdup(tracing->memory ? "NUMAMask=" : "CPUAffinity="),
				xstrdup(setting.file) };
}

/* What comes later in a start overrides what came before, so it is looked for first. */
static struct binder trace(const struct tracing *tracing)
{
	const char *call = tracing->memory ? "set_mempolicy()" : "sched_setaffinity()";
	bool from_start = false;
	struct binder found = find_in_ancestors(tracing, &from_start);

	if (!found.kind)
		found = find_in_start(tracing);
	if (!found.kind)
		found = find_in_environment(tracing);
	if (!found.kind && from_start)
		found = find_in_settings(tracing);
	if (found.kind)
		return found;
	if (from_start && tracing->process->pid != 1 && has_same_binding(tracing, 1))
		return (struct binder){ BINDER_UNTRACED, xstrdup(call), xstrdup("process 1") };
	/* An affinity can also be set from outside, at any time. */
	return (struct binder){ from_start && tracing->unit->has_file && tracing->memory
					? BINDER_PROGRAM
					: BINDER_UNTRACED,
				xstrdup(call) };
}

static struct binder trace_policy(const struct tracing *tracing)
{
	const struct constraints *process = tracing->process;
	const struct binding *own =
		vec_find(binding, &process->bindings,
			 binding->policy && binding->owner != POLICY_OF_PROCESS);

	if (process->own.policy)
		return trace(tracing);
	/* A script's shell has no policy, and yet each job that it starts may. */
	if (!own)
		return find_in_start(tracing);
	return (struct binder){ BINDER_PROGRAM,
				xstrdup(own->owner == POLICY_OF_THREAD ? "set_mempolicy()"
								       : "mbind()") };
}

static struct binder trace_affinity(const struct tracing *tracing)
{
	const struct cpuset *cpuset = &tracing->process->cpuset;
	struct binder written;

	if (!idset_is_within(&cpuset->cpus, &cpuset->affinity))
		return trace(tracing);
	/* If it was unpinned from outside, it will still be pinned at its next start. */
	written = find_in_start(tracing);
	if (written.kind || !cpuset->pinned_apart)
		return written;
	return (struct binder){ BINDER_UNTRACED, xstrdup("sched_setaffinity()") };
}

/* The service that systemd has started it in, which may have made cgroups of its own below that. */
static void find_unit(struct unit_files *unit, const char *root, int pid)
{
	AUTO_FREE char *cgroup = procfs_cgroup(root, pid);
	char *end = cgroup ? strstr(cgroup, ".service") : NULL;

	if (!end)
		return;
	*strchrnul(end, '/') = 0;
	if (fnmatch("*.service", cgroup, 0) == 0)
		unit_files_find(unit, root, cgroup);
}

void binders_trace(struct constraints *constraints, const char *root)
{
	AUTO(unit_files_free) struct unit_files unit = { 0 };
	struct binders *binders = &constraints->binders;

	find_unit(&unit, root, constraints->pid);
	binders->of[BOUND_POLICY] =
		trace_policy(&(struct tracing){ root, constraints, &unit, true });
	binders->of[BOUND_AFFINITY] = trace_affinity(&(struct tracing){ root, constraints, &unit });
	binders->transient = unit.transient;
	binders->drop_in = unit.name ? unit_files_name_drop_in(&unit) : NULL;
}
