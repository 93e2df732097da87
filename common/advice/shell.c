#include "common/advice/shell.h"

#include "common/util/text.h"

#include <fnmatch.h>

static void put_pids(FILE *out, const struct action *action)
{
	for (size_t i = 0; i < action->task_count; i++)
		fprintf(out, "%s%d", i ? "," : " -p ", action->tasks[i]);
}

static void put_for_task(FILE *out, const struct action *action, const char *task)
{
	AUTO_FREE char *cpus = idset_format(&action->cpus), *nodes = idset_format(&action->nodes);

	if (action->kind == ACTION_MOVE_ALL_PAGES)
		fprintf(out, "migratepages %s %s %d", task, nodes, action->to);
	else
		fprintf(out, "taskset -%spc %s %s", action->kind == ACTION_PIN_PROCESSES ? "a" : "",
			cpus, task);
}

/* Among several, a task that has ended meanwhile is no failure. */
static void put_for_each_task(FILE *out, const struct action *action)
{
	AUTO_FREE char *first = xasprintf("%d", action->tasks[0]);

	if (action->task_count == 1) {
		put_for_task(out, action, first);
		return;
	}
	fputs("for p in", out);
	for (size_t i = 0; i < action->task_count; i++)
		fprintf(out, " %d", action->tasks[i]);
	fputs("; do test ! -d /proc/$p || ", out);
	put_for_task(out, action, "$p");
	fputs("; done", out);
}

static void put_cpuset(FILE *out, const struct action *action)
{
	AUTO_FREE char *nodes = idset_format(&action->nodes);
	AUTO_FREE char *path = xasprintf("%s/cpuset.mems", action->folder);
	AUTO_FREE char *file = text_quote(path);

	fprintf(out, "echo %s >%s", nodes, file);
}

static void put_action(FILE *out, const struct action *action, const char *program)
{
	static const char *const flags[] = { [MIGRATE_PLAIN] = "",
					     [MIGRATE_INTERLEAVE] = " --interleave",
					     [MIGRATE_FORCE] = " --force" };

	switch (action->kind) {
	case ACTION_PIN_PROCESSES:
	case ACTION_PIN_THREADS:
	case ACTION_MOVE_ALL_PAGES:
		put_for_each_task(out, action);
		break;
	case ACTION_SET_CPUSET_NODES:
		put_cpuset(out, action);
		break;
	case ACTION_MIGRATE:
		fprintf(out, "%s --migrate%s", program, flags[action->mode]);
		put_pids(out, action);
		fprintf(out, " -t %d >/dev/null", action->seconds);
		break;
	case ACTION_SHOW:
		fprintf(out, "%s -b -n 1", program);
		put_pids(out, action);
		fprintf(out, " --view %s", action->views);
		break;
	}
}

char *shell_command(const struct action *actions, const char *program)
{
	AUTO_FREE char *quoted = program ? text_quote(program) : xstrdup("numatop");
	struct membuf buffer;
	FILE *out;

	if (!actions)
		return NULL;
	out = membuf_open(&buffer);
	for (const struct action *action = actions; action; action = action->next) {
		put_action(out, action, quoted);
		if (action->next)
			fputs(action->next->kind == action->kind ? "; " : " && ", out);
	}
	return membuf_close(&buffer);
}

/* The sets as text, which is empty for an empty one. */
struct start_words {
	const struct start_settings *settings;
	const char *nodes, *cpus, *allowed;
	const char *name; /* Quoted. */
};

static void put_numactl(FILE *out, const struct start_words *words)
{
	fputs("numactl ", out);
	if (*words->cpus)
		fprintf(out, "--cpunodebind=%s ", words->nodes);
	if (words->settings->policy == START_LOCAL)
		fputs("--localalloc", out);
	else
		fprintf(out, "--%s=%s",
			words->settings->policy == START_PREFERRED ? "preferred" : "interleave",
			words->nodes);
	fputs(" COMMAND", out);
}

/* An empty value drops what the unit itself has set. */
static void put_drop_in(FILE *out, const struct start_words *words, const char *unit)
{
	static const char *const policies[] = { [START_PREFERRED] = "preferred",
						[START_INTERLEAVED] = "interleave",
						[START_LOCAL] = "local" };
	AUTO_FREE char *path = xasprintf("/etc/systemd/system/%s.d", unit);
	AUTO_FREE char *folder = text_quote(path);

	fprintf(out, "mkdir -p %s && printf '%%s\\n' '[Service]' NUMAPolicy=%s NUMAMask=", folder,
		policies[words->settings->policy]);
	if (words->settings->policy != START_LOCAL)
		fprintf(out, " NUMAMask=%s", words->nodes);
	if (*words->cpus)
		fprintf(out, " CPUAffinity= CPUAffinity=%s", words->cpus);
	if (*words->allowed)
		fprintf(out, " AllowedMemoryNodes=%s", words->allowed);
	fprintf(out, " >%s/numatop.conf && systemctl daemon-reload", folder);
}

/* A cpuset is all that a container engine can set, and it binds. */
static void put_engine(FILE *out, const struct start_words *words, const char *engine)
{
	fprintf(out, "%s update --cpuset-cpus=%s", engine, words->cpus);
	if (words->settings->fits || *words->allowed)
		fprintf(out, " --cpuset-mems=%s", *words->allowed ? words->allowed : words->nodes);
	fprintf(out, " -- %s", words->name);
}

static void put_libvirt(FILE *out, const struct start_words *words, const struct workload *workload)
{
	int vcpu = 0;

	fprintf(out, "virsh numatune --domain %s --config --mode %s --nodeset %s", words->name,
		words->settings->policy == START_PREFERRED ? "preferred" : "interleave",
		words->nodes);
	if (!*words->cpus)
		return;
	fprintf(out, " && virsh emulatorpin --domain %s --config --cpulist %s", words->name,
		words->cpus);
	vec_each(entry, &workload->entries)
		vec_each(thread, &(*entry)->threads)
			if (thread->is_vcpu)
				fprintf(out,
					" && virsh vcpupin --domain %s --config --vcpu %d "
					"--cpulist %s",
					words->name, vcpu++, words->cpus);
}

static bool is_in(const struct workload *workload, const char *pattern)
{
	return workload->busiest->cgroup && fnmatch(pattern, workload->busiest->cgroup, 0) == 0;
}

char *shell_lasting(const struct workload *workload, const struct start_settings *settings)
{
	const struct service *service = &workload->service;
	AUTO_FREE char *nodes = idset_format(&settings->nodes),
		       *cpus = idset_format(&settings->cpus);
	AUTO_FREE char *allowed = idset_format(&settings->allowed),
		       *name = text_quote(service->name);
	const struct start_words words = { settings, nodes, cpus, allowed, name };
	const bool contained = service->kind == SERVICE_CONTAINER && *cpus;
	struct membuf buffer;
	FILE *out;

	if (settings->policy == START_UNCHANGED)
		return NULL;
	out = membuf_open(&buffer);
	if (settings->policy == START_IN_PARALLEL)
		fputs("# In the source, initialise the data in parallel, each part by the thread "
		      "that will use it, and keep the threads in place (OpenMP: the same "
		      "schedule(static), and OMP_PROC_BIND=spread).",
		      out);
	else if (contained && is_in(workload, "*kubepods*"))
		fputs("# Give the pod whole CPUs, with requests equal to limits; and the kubelet "
		      "topologyManagerPolicy: single-numa-node, cpuManagerPolicy: static and "
		      "memoryManagerPolicy: Static.",
		      out);
	else if (contained && is_in(workload, "*libpod*"))
		put_engine(out, &words, "podman");
	else if (contained && is_in(workload, "*docker*"))
		put_engine(out, &words, "docker");
	else if (service->kind == SERVICE_GUEST && settings->policy != START_LOCAL &&
		 is_in(workload, "/machine*"))
		put_libvirt(out, &words, workload);
	else if (service->kind == SERVICE_UNIT && is_in(workload, "/system.slice/*") &&
		 fnmatch("*.service", service->name, FNM_PATHNAME) == 0)
		put_drop_in(out, &words, service->name);
	else
		put_numactl(out, &words);
	return membuf_close(&buffer);
}
