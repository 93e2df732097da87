#include "common/perf/source.h"

#include "common/sys/nodes.h"
#include "common/sys/procfs.h"

#include <sched.h>

static int explain(const struct source *source, int code, struct error *error)
{
	const struct event_plan *event = &source->plan.events[MEASURE_MEMORY];
	const long long paranoid = procfs_kernel_setting("", "perf_event_paranoid", 0);
	const long long allowed = source->plan.origin.abilities & CAN_TELL_TIME ? 2 : 0;
	AUTO_FREE char *privilege =
		xasprintf("%s, or run 'sysctl kernel.perf_event_paranoid=%lld'",
			  geteuid() ? "run as root" : "grant CAP_SYS_ADMIN", allowed);

	if ((code == EACCES || code == EPERM) && paranoid > allowed)
		return error_blame(
			error_set(error, code, "kernel.perf_event_paranoid is %lld", paranoid),
			error, "permissions", privilege);
	if (code == EACCES || code == EPERM)
		return error_blame(error_set(error, code,
					     "a security policy (seccomp, SELinux or lockdown) "
					     "denies perf_event_open"),
				   error, "permissions", "in a container, grant CAP_PERFMON");
	if (code == ENOSYS)
		return error_blame(
			error_set(error, code, "this kernel or sandbox has no perf events"), error,
			"kernel", "use one with CONFIG_PERF_EVENTS");
	if (code == EOPNOTSUPP && event->attr.precise_ip)
		return error_blame(error_set(error, ENODEV,
					     "the hypervisor or the firmware has turned PEBS off"),
				   error, "hypervisor", NULL);
	return error_blame(error_set(error, code == ENOTSUP ? ENODEV : code,
				     "the kernel refused the %s event (%s)", event->name,
				     strerror(code)),
			   error, "kernel", NULL);
}

/* Opens with the longest periods and the smallest ring. */
static int open_trial(struct pf_stream *stream, const struct plan *plan, struct pf_where where)
{
	uint64_t periods[MEASURE_COUNT];

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		periods[measure] = plan->events[measure].max_period;
	return pf_open(stream, plan, where, periods, page_bytes());
}

/* On a hybrid processor, an online CPU whose kind of core is not that of `cpu`. Otherwise -1. */
static int find_unlike_cpu(const struct plan *plan, int cpu)
{
	AUTO_FREE struct idset others = { 0 }, online = { 0 };

	idset_parse_list(&others, plan->other_cpus);
	if (!idset_has(&others, cpu))
		return idset_next(&others, 0);
	nodes_read_cpus(&online, "", "online");
	idset_filter(&online, &others, false);
	return idset_next(&online, 0);
}

/* Each kind of core has its own PMU, and one can refuse what the other accepts. */
static int open_on_each_kind(struct pf_stream *stream, const struct plan *plan)
{
	const int cpu = sched_getcpu(), unlike = find_unlike_cpu(plan, cpu);

	if (unlike >= 0) {
		const int status = open_trial(stream, plan, (struct pf_where){ unlike, -1 });

		if (status)
			return status;
		pf_close(stream);
	}
	return open_trial(stream, plan, (struct pf_where){ cpu, -1 });
}

int source_try(struct source *source, struct pf_stream *stream, struct error *error)
{
	const struct plan *plan = &source->plan;
	int status = open_on_each_kind(stream, plan);

	source->attachment = ATTACH_CPUS;
	if ((status == -EACCES || status == -EPERM) && plan->origin.abilities & CAN_TELL_TIME) {
		source->attachment = ATTACH_THREADS;
		status = open_trial(stream, plan, (struct pf_where){ -1, gettid() });
	}
	return status ? explain(source, -status, error) : 0;
}

static int try_named(struct source *source, const struct platform *platform, const char *name,
		     const struct event_settings *settings, struct error *error)
{
	struct plan *plan = &source->plan;
	struct pf_stream stream;
	int status = platform->plan(name, "", settings, plan, error);

	if (status == 0)
		status = source_try(source, &stream, error);
	if (status)
		return status;

	/* A counter that does not open leaves its share of the budget to the source. */
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		if (stream.events[measure].fd >= 0)
			plan->origin.abilities |= 1U << measure;
		else
			plan->events[measure].name = NULL;
	}
	plan->origin.unprivileged = source->attachment == ATTACH_THREADS;
	pf_close(&stream);
	return 0;
}

int source_choose(struct source *source, const struct platform *platform, const char *name,
		  const struct event_settings *settings, struct error *error)
{
	struct error why, first = { "" };

	if (!*platform->sources)
		return error_set(error, ENO_SOURCE,
				 "This build is for the generic platform, which has no source of "
				 "samples.");
	if (strcmp(name, "auto") != 0) {
		if (try_named(source, platform, name, settings, &why))
			return error_set(error, EINVAL, "Cannot use --source %s: %s.", name,
					 why.text);
		return 0;
	}
	for (size_t i = 0; i < platform->automatic; i++) {
		struct origin *origin = &source->plan.origin;
		const int status =
			try_named(source, platform, platform->sources[i], settings, &why);

		if (status == 0) {
			memcpy(origin->caveat, first.text, sizeof(origin->caveat) - 1);
			return 0;
		}
		if (status == -ENOTSUP)
			return error_set(error, EINVAL, "With --source %s, %s.%s%s",
					 platform->sources[i], why.text, *first.text ? " " : "",
					 first.text);
		/* That the other vendor's source is absent is no news. */
		if (!*first.text && !(why.cause && strcmp(why.cause, "vendor") == 0))
			error_set(&first, 0, "No %s: %s.", platform->sources[i], why.text);
	}
	return error_set(error, ENO_SOURCE, "No source works on this machine: %s.", why.text);
}
