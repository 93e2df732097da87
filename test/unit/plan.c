/* The events that x86/ chooses for a machine. */
#include "common/perf/pfwrapper.h"
#include "common/sys/pmu.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"
#include "x86/platform.h"

#include <errno.h>

#define AMD "AuthenticAMD"
#define BIT(position) (UINT64_C(1) << (position))

static const char *machine(const char *vendor, int family, int model, const char *flags)
{
	const char *root = tree_new();

	tree_add_cpuinfo(vendor, family, model, flags);
	return root;
}

static void add_ibs(const char *cnt_ctl, const char *l3missonly)
{
	tree_put("4\n", TREE_PMU "/cpu/type");
	tree_put("11\n", TREE_PMU "/ibs_op/type");
	if (cnt_ctl)
		tree_put(cnt_ctl, TREE_PMU "/ibs_op/format/cnt_ctl");
	if (l3missonly)
		tree_put(l3missonly, TREE_PMU "/ibs_op/format/l3missonly");
}

static struct plan plan_of(const char *source, const char *root)
{
	struct error error = { "" };
	struct plan plan;

	ck_assert_msg(
		x86_platform.plan(source, root, &(struct event_settings){ 0 }, &plan, &error) == 0,
		"%s", error.text);
	return plan;
}

static const struct {
	const char *vendor;
	int family, model;
	uint64_t local, remote;
	const char *fills;
} processors[] = {
	{ AMD, 0x17, 0x01, 0x0843, 0x4043, "demand" },
	{ AMD, 0x17, 0x31, 0x0843, 0x4043, "demand" },
	{ "HygonGenuine", 0x18, 0x00, 0x0843, 0x4043, "demand" },
	{ AMD, 0x19, 0x01, 0x0844, 0x4044, "any-fill" },
	{ AMD, 0x19, 0x11, 0x0844, 0x4044, "any-fill" },
	{ AMD, 0x19, 0x61, 0x0844, 0x4044, "any-fill" },
	{ AMD, 0x1a, 0x02, 0x0844, 0x4044, "any-fill" },
	{ AMD, 0x1a, 0x50, 0x0844, 0x4044, "any-fill" },
	/* Before Zen, and not made yet: the same codes could count anything. */
	{ AMD, 0x15, 0x02, 0, 0, "" },
	{ AMD, 0x1f, 0xf0, 0, 0, "" },
};

TEST_EACH(each_generation_gets_ibs_and_its_own_fill_codes, processors)
{
	const __auto_type cpu = &processors[_i];
	const char *root = machine(cpu->vendor, cpu->family, cpu->model, "");
	const struct event_plan *events;
	struct plan plan;

	add_ibs("config:19\n", NULL);
	plan = plan_of("ibs", root);
	events = plan.events;
	ck_assert_uint_eq(events[MEASURE_MEMORY].attr.type, 11);
	ck_assert_uint_eq(events[MEASURE_LMA].attr.config, cpu->local);
	ck_assert_uint_eq(events[MEASURE_RMA].attr.config, cpu->remote);
	ck_assert_int_eq(!events[MEASURE_RMA].name, !cpu->remote);
	ck_assert(!cpu->remote || events[MEASURE_RMA].attr.type == PERF_TYPE_RAW);
	ck_assert_str_eq(plan.origin.fills, cpu->fills);
	ck_assert(events[MEASURE_CYCLES].name && events[MEASURE_INSTRUCTIONS].name);
}

static const struct {
	const char *cnt_ctl, *l3missonly;
	uint64_t config, config1;
} formats[] = {
	{ "config:19\n", NULL, BIT(19) },
	{ "config:19\n", "config:16\n", BIT(19) | BIT(16) },
	{ "config:63\n", "config1:40\n", BIT(63), BIT(40) },
	{ "config:19\n", "config9:1\n", BIT(19) },
	{ NULL, NULL, 0 },
};

TEST_EACH(ibs_is_opened_in_the_form_that_every_kernel_takes, formats)
{
	const char *root = machine(AMD, 0x19, 0x11, "");
	const struct event_plan *event;
	struct perf_event_attr attr;
	struct plan plan;

	add_ibs(formats[_i].cnt_ctl, formats[_i].l3missonly);
	plan = plan_of("ibs", root);
	event = &plan.events[MEASURE_MEMORY];
	attr = pf_attr(event, (struct pf_where){ 3, -1 }, 65536);
	ck_assert_uint_eq(attr.config, formats[_i].config);
	ck_assert_uint_eq(attr.config1, formats[_i].config1);
	ck_assert_uint_eq(attr.sample_type,
			  PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU |
				  PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT |
				  PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_RAW);
	ck_assert(!attr.exclude_user && !attr.exclude_kernel && !attr.exclude_hv);
	ck_assert(!attr.exclude_idle && !attr.exclude_host && !attr.exclude_guest);
	ck_assert(!attr.freq && !attr.pinned && attr.sample_period == 65536);
	ck_assert(event->period_step % 16 == 0 && event->min_period % 16 == 0);
	ck_assert(event->min_period >= 144 && event->max_period <= 134217712);
	/* A period of cycles is no number of accesses. */
	ck_assert_int_eq(!(plan.origin.abilities & CAN_SCALE), !formats[_i].cnt_ctl);
}

static const struct {
	const char *vendor, *flags, *cause;
} absences[] = {
	{ AMD, "hypervisor lahf_lm", "hypervisor" },
	{ AMD, "svm", "firmware" },
	{ "HygonGenuine", "", "firmware" },
	{ "GenuineIntel", "hypervisor", "only on AMD" },
};

TEST_EACH(a_missing_ibs_is_explained_and_the_timer_remains, absences)
{
	const char *root = machine(absences[_i].vendor, 0x19, 1, absences[_i].flags);
	struct error error;
	struct plan plan;

	ck_assert_int_eq(
		x86_platform.plan("ibs", root, &(struct event_settings){ 0 }, &plan, &error),
		-ENODEV);
	assert_has(error.text, absences[_i].cause);
	plan = plan_of("timer", root);
	ck_assert_uint_eq(plan.events[MEASURE_MEMORY].attr.type, PERF_TYPE_SOFTWARE);
	ck_assert_uint_eq(plan.events[MEASURE_MEMORY].attr.config, PERF_COUNT_SW_CPU_CLOCK);
	for (int measure = MEASURE_RMA; measure < MEASURE_COUNT; measure++)
		ck_assert_ptr_null(plan.events[measure].name);
}

TEST(the_timer_needs_no_privilege_on_a_thread)
{
	const struct plan plan = plan_of("timer", tree_new());
	const struct perf_event_attr attr =
		pf_attr(&plan.events[MEASURE_MEMORY], (struct pf_where){ -1, 42 }, 2000000);

	ck_assert(attr.exclude_kernel && !attr.exclude_user);
	ck_assert(!(attr.sample_type & PERF_SAMPLE_PHYS_ADDR));
	ck_assert(attr.sample_type & PERF_SAMPLE_REGS_USER);
	/* ax to sp are 0 to 7, and r8 to r15 are 16 to 23. */
	ck_assert_uint_eq(attr.sample_regs_user, 0x1ff | 0xff << 16);
}

TEST(intel_gets_none_of_the_zen_codes)
{
	const char *root = machine("GenuineIntel", 0x19, 1, "");
	struct plan plan;

	tree_put("4\n", TREE_PMU "/cpu/type");
	plan = plan_of("timer", root);
	ck_assert(plan.events[MEASURE_CYCLES].name && !plan.events[MEASURE_RMA].name);
}

TEST(a_field_is_spread_over_its_bits)
{
	const struct pmu pmu = { tree_new(), "cpu" };
	struct perf_event_attr attr = { .config = 0x8ff };

	tree_put("config:0-7,32-35\n", TREE_PMU "/cpu/format/event");
	tree_put("config:60-64\n", TREE_PMU "/cpu/format/beyond");
	ck_assert_int_eq(pmu_set(&pmu, &attr, "event", 0x165), 0);
	ck_assert_int_eq(pmu_set(&pmu, &attr, "event", 0x1000), -ERANGE);
	ck_assert_int_eq(pmu_set(&pmu, &attr, "beyond", 1), -ENOENT);
	ck_assert_int_eq(pmu_set(&pmu, &attr, "absent", 1), -ENOENT);
	ck_assert_uint_eq(attr.config, 0x100000865);
}
