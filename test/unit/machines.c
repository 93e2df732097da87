#include "test/unit/machines.h"

#include "common/platform.h"

#include <time.h>

static const char *root;

const char *machine_bare(const char *vendor, int family, int model)
{
	root = tree_new();
	tree_add_cpuinfo(vendor, family, model, "");
	return root;
}

static void add_pmu(const char *name, int type)
{
	AUTO_FREE char *text = xasprintf("%d\n", type);

	tree_put(text, TREE_PMU "/%s/type", name);
}

const char *machine_zen(const char *vendor, int family, int model, unsigned int formats)
{
	machine_bare(vendor, family, model);
	add_pmu("cpu", TYPE_CPU);
	add_pmu("ibs_op", TYPE_OP);
	add_pmu("ibs_fetch", TYPE_FETCH);
	tree_put("config:19\n", TREE_PMU "/ibs_op/format/cnt_ctl");
	tree_put("config:57\n", TREE_PMU "/ibs_fetch/format/rand_en");
	if (formats & HAS_L3MISSONLY) {
		tree_put("config:16\n", TREE_PMU "/ibs_op/format/l3missonly");
		tree_put("config:59\n", TREE_PMU "/ibs_fetch/format/l3missonly");
		tree_put("1\n", TREE_PMU "/ibs_fetch/caps/zen4_ibs_extensions");
	}
	if (formats & HAS_SWFILT) {
		tree_put("config2:0\n", TREE_PMU "/ibs_op/format/swfilt");
		tree_put("config2:0\n", TREE_PMU "/ibs_fetch/format/swfilt");
	}
	if (formats & HAS_LDLAT)
		tree_put("config1:0-11\n", TREE_PMU "/ibs_op/format/ldlat");
	return root;
}

void machine_add_core(const char *name, int type, const char *loads, bool aux)
{
	add_pmu(name, type);
	tree_put("config:0-7\n", TREE_PMU "/%s/format/event", name);
	tree_put("config:8-15\n", TREE_PMU "/%s/format/umask", name);
	tree_put("config1:0-15\n", TREE_PMU "/%s/format/ldlat", name);
	if (loads)
		tree_put(loads, TREE_PMU "/%s/events/mem-loads", name);
	if (aux)
		tree_put("event=0x03,umask=0x82\n", TREE_PMU "/%s/events/mem-loads-aux", name);
}

struct plan machine_plan(const char *source, struct event_settings settings)
{
	struct error error = { "" };
	struct plan plan;

	ck_assert_msg(this_platform.plan(source, root, &settings, &plan, &error) == 0, "%s",
		      error.text);
	return plan;
}

struct error machine_refusal(const char *source, struct event_settings settings, int code)
{
	struct error error = { "" };
	struct plan plan;

	ck_assert_int_eq(this_platform.plan(source, root, &settings, &plan, &error), -code);
	return error;
}

void assert_attr(const struct plan *plan, enum measure measure, int cpu,
		 struct perf_event_attr wanted)
{
	const struct event_plan event = pf_event_on(plan, measure, cpu);
	const struct perf_event_attr attr = pf_attr(&event, (struct pf_where){ cpu, -1 }, 65536);
	uint64_t words[2][sizeof(attr) / 8];

	ck_assert_msg(event.name, "measure %d has no event", measure);
	wanted.size = sizeof(wanted);
	wanted.sample_period = 65536;
	wanted.sample_type |= USUAL_FIELDS;
	wanted.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	wanted.disabled = wanted.sample_id_all = wanted.use_clockid = 1;
	wanted.clockid = CLOCK_MONOTONIC;
	memcpy(words[0], &attr, sizeof(attr));
	memcpy(words[1], &wanted, sizeof(wanted));
	for (size_t i = 0; i < ARRAY_SIZE(words[0]); i++)
		ck_assert_msg(words[0][i] == words[1][i], "%s: word %zu is %#lx, not %#lx",
			      event.name, i, words[0][i], words[1][i]);
}

void assert_counter(const struct plan *plan, enum measure measure, uint64_t config)
{
	if (config)
		assert_attr(plan, measure, 0,
			    (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = config });
	else
		ck_assert_ptr_null(plan->events[measure].name);
}
