
#include "common/perf/ibs.h"
#include "x86/controls.h"
#include "x86/counters.h"
#include "x86/insn.h"
#include "x86/intel.h"
#include "x86/steps.h"
#include "x86/timer.h"
#include "x86/uncore.h"
#include "x86/zen.h"

#include <emmintrin.h>

static void ask_for_stack(struct perf_event_attr *attr, uint32_t bytes)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = INSN_REGS_MASK;
	attr->sample_stack_user = bytes;
	/* With IBS, only the chain says where the copied stack belongs. */
	attr->exclude_callchain_user = !(attr->sample_type & PERF_SAMPLE_RAW);
}

/* With no L3 filter, about one sample in 250 is of a load from memory. */
static bool may_be_thin(const struct machine *machine, const struct event_settings *settings,
			const struct plan *plan)
{
	return !*plan->origin.filter && !(plan->origin.abilities & CAN_FILTER) &&
	       !settings->period && !settings->modes && machine_node_count(machine) > 1;
}

static int plan_source(const char *source, const char *root, const struct event_settings *settings,
		       struct plan *plan, struct error *error)
{
	const struct machine machine = { root, cpu_identify(root) };
	int status;

	*plan = (struct plan){ 0 };
	if (strcmp(source, "ibs") == 0)
		status = zen_plan_op(&machine, settings, plan, error);
	else if (strcmp(source, "ibs-fetch") == 0)
		status = zen_plan_fetch(&machine, settings, plan, error);
	else if (strcmp(source, "pebs") == 0)
		status = intel_plan_pebs(&machine, settings, plan, error);
	else if ((status = controls_check(settings, 0, error)) == 0)
		timer_plan(plan);
	if (status)
		return status;
	counters_plan(&machine, settings, plan);
	for (int measure = 0; settings->stack_bytes && measure < MEASURE_COUNT; measure++)
		ask_for_stack(&plan->events[measure].attr, settings->stack_bytes);
	if (settings->stack_bytes && !*plan->origin.retuned)
		snprintf(plan->origin.retuned, sizeof(plan->origin.retuned),
			 "Each sample copies up to %u bytes of stack for unwinding, which costs "
			 "more.",
			 settings->stack_bytes);
	if (plan->raw.read == ibs_read_op && may_be_thin(&machine, settings, plan))
		plan->events[MEASURE_TICKS] = timer_event("added ticks");
	return 0;
}

static char *describe(const char *root)
{
	const struct cpu_id cpu = cpu_identify(root);

	if (!cpu.family)
		return xstrdup(cpu.name);
	return xasprintf("%s (family %Xh, model %Xh)%s", cpu.name, (unsigned int)cpu.family,
			 (unsigned int)cpu.model, cpu.in_guest ? ", under a hypervisor" : "");
}

/* Distributions backport fixes, so a version can only say "may". */
static char *warn(const char *root)
{
	AUTO_FREE char *release = file_read("%s/proc/sys/kernel/osrelease", root);
	const struct cpu_id cpu = cpu_identify(root);
	const bool has_ibs = pmu_type(&(struct pmu){ root, "ibs_op" }) >= 0;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	if (has_ibs && release && strverscmp(release, "5.3") < 0)
		fputs("A kernel before 5.3 may lack the fix for a bias in IBS with cnt_ctl=1.\n",
		      out);
	if (has_ibs && release && strverscmp(release, "6.1") < 0)
		fputs("A kernel before 6.1 may not decode IBS samples; numatop reads the registers "
		      "itself.\n",
		      out);
	if (has_ibs && ibs_quirks(&cpu) & IBS_STALE_SOURCE)
		fputs("Erratum 1293: a load that joins a miss under way has no source, and is "
		      "neither local nor remote.\n",
		      out);
	return membuf_close(&buffer);
}

static void flush(void *const *lines, size_t count)
{
	for (size_t i = 0; i < count; i++)
		_mm_clflush(lines[i]);
	_mm_mfence();
}

static const struct feature features[] = {
	{ "ibs", "cnt_ctl", { .count_ops = TOGGLE_ON } },
	{ "ibs", "l3missonly", { .l3_misses_only = TOGGLE_ON } },
	{ "ibs", "ldlat", { .least_latency = 128 } },
	{ "ibs", "swfilt", { .modes = MODES_USER } },
	{ "ibs", "cache events", { .extras.cache_events = true }, CAN_WATCH_CACHES },
	{ "ibs-fetch", "l3missonly", { .l3_misses_only = TOGGLE_ON } },
	{ "ibs-fetch", "swfilt", { .modes = MODES_USER } },
	{ "pebs", "ldlat", { .least_latency = 128 } },
	{ "timer", "cache events", { .extras.cache_events = true }, CAN_WATCH_CACHES },
	{ 0 },
};

const struct platform this_platform = {
	.sources = (const char *const[]){ "ibs", "pebs", "timer", "ibs-fetch", NULL },
	.automatic = 3,
	.features = features,
	.plan = plan_source,
	.plan_traffic = uncore_plan,
	.warn = warn,
	.describe = describe,
	.decode = timer_decode,
	.registers = &insn_registers,
	.steps = &steps_reader,
	.flush = flush,
};
