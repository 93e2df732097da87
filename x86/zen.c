#include "x86/zen.h"

#include "common/perf/ibs.h"
#include "common/sys/pmu.h"
#include "x86/controls.h"
#include "x86/counters.h"

#include <errno.h>

/* Every kernel accepts a multiple of 16 from 144 up. The 27-bit counter holds no more than this. */
#define IBS_PERIOD_STEP 16
#define IBS_LEAST_PERIOD 144
#define IBS_MAX_PERIOD 134217712
/*
 * The filter makes samples rare, and the period follows them down. This floor bounds the burst
 * of interrupts when the program then starts to miss.
 */
#define IBS_MIN_PERIOD 32768
#define IBS_PEAK_OPS 4e9
#define IBS_PEAK_FETCHES 1e9
#define IBS_PEAK_MISSES 2e8
#define IBS_FIRST_MISSES 1e7
#define INTERRUPTS_PER_S 320

/* The hardware compares a latency in steps of the least, and the driver does the rest. */
#define LEAST_LDLAT 128
#define MOST_LDLAT 2048

#define FIRST_ZEN_FAMILY 0x17

#define DEMAND_FILLS 0x43
#define ANY_FILLS 0x44
#define FROM_LOCAL_DRAM 0x0800
#define FROM_REMOTE_CACHE 0x1000
#define FROM_REMOTE_DRAM 0x4000
#define FROM_CXL 0x8000

/* A control of IBS, and what it takes to have it. */
struct need {
	const char *field, *kernel;
	int generation;
};

static const struct need need_cnt_ctl = { "cnt_ctl", "3.7", 0 },
			 need_l3missonly = { "l3missonly", "5.19", 4 },
			 need_ldlat = { "ldlat", "6.15", 5 }, need_swfilt = { "swfilt", "6.14", 0 };

/* A plan under way. */
struct draft {
	const struct machine *machine;
	const struct event_settings *settings;
	struct pmu pmu;
	struct plan *plan;
	struct event_plan *event;
	struct error *error;
};

int zen_generation(const struct cpu_id *cpu)
{
	const int row = cpu->model >> 4;

	if (cpu->vendor == VENDOR_HYGON)
		return cpu->family == 0x18;
	if (cpu->vendor != VENDOR_AMD)
		return 0;
	switch (cpu->family) {
	case 0x17:
		return row <= 2 || row == 5 ? 1 : 2;
	case 0x19:
		return row == 0 || (row >= 2 && row <= 5) ? 3 : 4;
	case 0x1a:
		if (cpu->model >= 0xd0 && cpu->model <= 0xd7)
			return 5;
		return row <= 2 || row == 4 || row == 6 || row == 7 ? 5 : 6;
	default:
		return 0;
	}
}

static int explain_absence(const struct draft *draft)
{
	const struct cpu_id *cpu = &draft->machine->cpu;
	struct error *error = draft->error;

	if (cpu->vendor != VENDOR_AMD && cpu->vendor != VENDOR_HYGON)
		return error_blame(error_set(error, ENODEV, "IBS exists only on AMD processors"),
				   error, "vendor", NULL);
	if (cpu->in_guest)
		return error_blame(
			error_set(error, ENODEV,
				  "the hypervisor does not pass IBS to this virtual machine"),
			error, "hypervisor", NULL);
	return error_blame(error_set(error, ENODEV, "there is no %s PMU", draft->pmu.name), error,
			   "firmware", "enable IBS in the firmware (BIOS) settings");
}

/* Sets a field that the user asked for. The kernel would ignore some that are absent. */
static int insist(const struct draft *draft, const struct need *need, uint64_t value)
{
	const int generation = zen_generation(&draft->machine->cpu);
	struct error *error = draft->error;
	char remedy[64];

	if (pmu_set(&draft->pmu, &draft->event->attr, need->field, value) == 0)
		return 0;
	error_set(error, ENOTSUP, "this machine's %s lacks %s", draft->pmu.name, need->field);
	if (generation < need->generation &&
	    (generation || draft->machine->cpu.family < FIRST_ZEN_FAMILY)) {
		snprintf(remedy, sizeof(remedy), "it takes Zen %d or later", need->generation);
		return error_blame(-ENOTSUP, error, "processor", remedy);
	}
	snprintf(remedy, sizeof(remedy), "it takes Linux %s or later", need->kernel);
	return error_blame(-ENOTSUP, error, "kernel", remedy);
}

/* Interrupts whose samples the driver drops cannot be seen, so the period assumes the worst. */
static void allow_for_unseen(const struct draft *draft)
{
	const double peak = *draft->plan->origin.filter ? IBS_PEAK_MISSES : draft->event->peak_rate;

	draft->event->min_period =
		(uint64_t)(peak / INTERRUPTS_PER_S) / IBS_PERIOD_STEP * IBS_PERIOD_STEP;
}

static int plan_l3_filter(const struct draft *draft)
{
	const struct event_settings *settings = draft->settings;
	struct origin *origin = &draft->plan->origin;
	bool on = settings->l3_misses_only == TOGGLE_ON;

	if (on && insist(draft, &need_l3missonly, 1))
		return -ENOTSUP;
	if (!settings->l3_misses_only &&
	    pmu_set(&draft->pmu, &draft->event->attr, need_l3missonly.field,
		    !settings->extras.every_level) == 0) {
		origin->abilities |= CAN_FILTER;
		on = !settings->extras.every_level;
		if (!on)
			strcpy(origin->retuned, "For this view, cache hits are sampled too, so "
						"fewer samples reach memory.");
	}
	if (on) {
		strcpy(origin->filter, "L3 misses");
		draft->event->first_rate = IBS_FIRST_MISSES;
	}
	return 0;
}

/* What both units have. No exclude bits and no group is the one form that every kernel opens. */
static int plan_unit(const struct draft *draft, unsigned int controls, double peak_rate)
{
	const int type = pmu_type(&draft->pmu);
	int status;

	if (type < 0)
		return explain_absence(draft);
	*draft->event = (struct event_plan){
		.name = draft->pmu.name,
		.attr = { .type = (uint32_t)type, .sample_type = PERF_SAMPLE_RAW },
		.min_period = IBS_MIN_PERIOD,
		.max_period = IBS_MAX_PERIOD,
		.period_step = IBS_PERIOD_STEP,
		.peak_rate = peak_rate,
	};
	draft->plan->raw.quirks = ibs_quirks(&draft->machine->cpu);
	status = controls_check(draft->settings,
				controls | CONTROL_L3MISSONLY | CONTROL_SWFILT | CONTROL_PERIOD,
				draft->error);
	if (status == 0)
		status = plan_l3_filter(draft);
	if (status == 0 && draft->settings->modes) {
		status = insist(draft, &need_swfilt, 1);
		allow_for_unseen(draft);
	}
	controls_set_modes(draft->settings, draft->plan);
	return status;
}

/* Counting cycles favours slow ops, and a period is then no number of accesses. */
static int plan_counting(const struct draft *draft)
{
	const enum toggle wanted = draft->settings->count_ops;
	struct origin *origin = &draft->plan->origin;

	if (wanted == TOGGLE_ON && insist(draft, &need_cnt_ctl, 1))
		return -ENOTSUP;
	if (wanted != TOGGLE_OFF &&
	    pmu_set(&draft->pmu, &draft->event->attr, need_cnt_ctl.field, 1) == 0)
		origin->abilities |= CAN_SCALE;
	else
		strcpy(origin->bias, CYCLES_BIAS);
	return 0;
}

static int plan_latency_filter(const struct draft *draft)
{
	const uint32_t least = draft->settings->least_latency;
	struct origin *origin = &draft->plan->origin;

	if (!least)
		return 0;
	if (insist(draft, &need_ldlat, MIN(least, MOST_LDLAT)))
		return -ENOTSUP;
	if (least < LEAST_LDLAT || least > MOST_LDLAT)
		return error_set(draft->error, ENOTSUP, "--ldlat has to be from %d to %d",
				 LEAST_LDLAT, MOST_LDLAT);
	/* On Zen 5 the driver adds the L3 filter, whatever is asked, so no view can lift it. */
	if (zen_generation(&draft->machine->cpu) == 5) {
		strcpy(origin->filter, "L3 misses");
		origin->abilities &= ~(unsigned int)CAN_FILTER;
		*origin->retuned = 0;
	}
	snprintf(origin->filter, sizeof(origin->filter), "%s slower than %u cycles",
		 *origin->filter ? "L3 misses" : "loads", least);
	strcpy(origin->bias, LDLAT_BIAS);
	draft->event->first_rate = IBS_FIRST_MISSES;
	origin->abilities &= ~(unsigned int)CAN_SCALE;
	if (least % LEAST_LDLAT)
		allow_for_unseen(draft);
	return 0;
}

int zen_plan_op(const struct machine *machine, const struct event_settings *settings,
		struct plan *plan, struct error *error)
{
	const struct draft draft = {
		machine, settings, { machine->root, "ibs_op" }, plan, &plan->events[MEASURE_MEMORY],
		error
	};
	int status;

	plan->origin = (struct origin){ .source = "ibs",
					.measures = "loads served by memory",
					.abilities = CAN_TELL_LEVEL };
	plan->raw.read = ibs_read_op;
	status = plan_unit(&draft, CONTROL_CNT_CTL | CONTROL_LDLAT, IBS_PEAK_OPS);
	draft.event->attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
					 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR;
	if (status == 0)
		status = plan_counting(&draft);
	if (status == 0)
		status = plan_latency_filter(&draft);
	return status ? status
		      : controls_set_period(settings, draft.event, IBS_LEAST_PERIOD, error);
}

int zen_plan_fetch(const struct machine *machine, const struct event_settings *settings,
		   struct plan *plan, struct error *error)
{
	const struct draft draft = { machine,
				     settings,
				     { machine->root, "ibs_fetch" },
				     plan,
				     &plan->events[MEASURE_MEMORY],
				     error };
	AUTO_FREE char *extended = pmu_read(&draft.pmu, "caps/zen4_ibs_extensions");
	const bool tells_l3 = extended || zen_generation(&machine->cpu) >= 4;
	int status;

	plan->origin = (struct origin){ .source = "ibs-fetch", .abilities = CAN_TELL_LEVEL };
	snprintf(plan->origin.measures, sizeof(plan->origin.measures), "code fetches that miss %s",
		 tells_l3 ? "L3" : "L2");
	plan->raw.read = ibs_read_fetch;
	status = plan_unit(&draft, 0, IBS_PEAK_FETCHES);
	if (status)
		return status;
	/* Otherwise the period could fall into step with a loop. */
	pmu_set(&draft.pmu, &draft.event->attr, "rand_en", 1);
	if (!*plan->origin.filter)
		snprintf(plan->origin.filter, sizeof(plan->origin.filter), "fetches that miss %s",
			 plan->raw.quirks & IBS_NO_ICACHE_MISS ? "L2" : "L1");
	return controls_set_period(settings, draft.event, IBS_PERIOD_STEP, error);
}

/* Requests to L2 from the data cache. The kinds of request differ between generations. */
static uint64_t l1d_miss_code(int generation)
{
	if (generation <= 2)
		return 0xc860;
	return generation <= 4 ? 0xe860 : 0xe060;
}

/* Raw codes, because older kernels map the generic cache events to those from before Zen. */
static void plan_cache_events(struct plan *plan, int generation, uint64_t fills)
{
	static const struct {
		enum measure measure;
		const char *name;
		uint64_t config;
	} events[] = {
		/* Dispatched loads and stores. Event 0x40 is not listed after Zen 3. */
		{ MEASURE_L1D_ACCESSES, "L1D accesses", 0x0729 },
		/* AMD calls the L1I's own events, 0x80 and 0x81, unreliable. */
		{ MEASURE_L1I_MISSES, "L1I misses", 0x1060 },
		{ MEASURE_DTLB_L1_MISSES, "L1 dTLB misses", 0xff45 },
		{ MEASURE_DTLB_WALKS, "dTLB walks", 0xf045 },
		{ MEASURE_ITLB_L2_HITS, "L2 iTLB hits", 0x0084 },
		{ MEASURE_ITLB_WALKS, "iTLB walks", 0xff85 },
		{ MEASURE_BRANCHES, "branches", 0x00c2 },
		{ MEASURE_MISPREDICTS, "mispredicts", 0x00c3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		plan->events[events[i].measure] = counters_raw(events[i].name, events[i].config);
	plan->events[MEASURE_L1D_MISSES] = counters_raw("L1D misses", l1d_miss_code(generation));
	plan->events[MEASURE_REMOTE_CACHE_FILLS] =
		counters_raw("remote cache fills", FROM_REMOTE_CACHE | fills);
	strcpy(plan->origin.retuned,
	       "For the cache view, more counters take turns, and fewer accesses are sampled.");
}

void zen_plan_counters(const struct machine *machine, const struct event_settings *settings,
		       struct plan *plan)
{
	/* A code that the processor does not know opens all the same, and counts something else. */
	const int generation = zen_generation(&machine->cpu);
	const uint64_t fills = generation >= 3 ? ANY_FILLS : DEMAND_FILLS;

	if (!generation)
		return;
	plan->events[MEASURE_RMA] = counters_raw("remote DRAM fills", FROM_REMOTE_DRAM | fills);
	plan->events[MEASURE_LMA] = counters_raw("local DRAM fills", FROM_LOCAL_DRAM | fills);
	strcpy(plan->origin.fills, fills == ANY_FILLS ? "any-fill" : "demand");
	/* There are few counters, so this one is used only where there may be such memory. */
	if (generation >= 4 && machine_has_cpuless_memory(machine))
		plan->events[MEASURE_CXL_FILLS] = counters_raw("CXL fills", FROM_CXL | fills);
	plan->origin.abilities |= CAN_WATCH_CACHES;
	if (settings->extras.cache_events)
		plan_cache_events(plan, generation, fills);
}
