/* The metrics of a run that stays on, over many intervals of 15 seconds. */
#include "common/export/print.h"
#include "common/export/verdict_metrics.h"
#include "common/util/clock.h"
#include "test/unit/scene.h"

#define INTERVAL_S 15
#define PER_HOUR (3600 / INTERVAL_S)

static struct {
	struct verdict_metrics metrics;
	struct snapshot snapshot;
	struct advice advice;
	VEC(int) troubled; /* The pids that have a finding. */
	struct arena text;
	char *page;
	struct intmap series; /* All that any page has had. */
} fleet;

static void release(void)
{
	verdict_metrics_free(&fleet.metrics);
	vec_free(&fleet.snapshot.processes);
	vec_free(&fleet.snapshot.idle);
	vec_free(&fleet.advice.unadvised);
	vec_free(&fleet.troubled);
	arena_free(&fleet.text);
	free(fleet.page);
	intmap_clear(&fleet.series, NULL);
}

static void start(size_t top)
{
	scene_start(WITH_IBS);
	scene_at_end(release);
	fleet.snapshot = *scene_close();
	memset(&fleet.snapshot.processes, 0, sizeof(fleet.snapshot.processes));
	fleet.snapshot.seconds = INTERVAL_S;
	fleet.snapshot.coverage = 1;
	fleet.metrics.roster = (struct roster){ top, INTERVAL_S };
}

/* Each of these three lasts for one interval. */
static struct snap_task *add(int pid, const char *name, const char *cgroup, double cores)
{
	const struct snap_task process = { (uint64_t)pid,
					   pid,
					   0,
					   arena_text(&fleet.text, name),
					   arena_text(&fleet.text, cgroup),
					   cores * INTERVAL_S * NS_PER_S };

	if (cores == 0) {
		vec_add(&fleet.snapshot.idle, process);
		return vec_last(&fleet.snapshot.idle);
	}
	vec_add(&fleet.snapshot.processes, process);
	return vec_last(&fleet.snapshot.processes);
}

static void add_troubled(int pid, const char *name)
{
	add(pid, name, "/", 0.01);
	vec_add(&fleet.troubled, pid);
}

static void doubt(enum reason reason, const struct snap_task *process)
{
	vec_add(&fleet.advice.unadvised, (struct unadvised){ process, reason });
}

static void add_in_pod(int pid, const char *pod, const char *container)
{
	const struct process_names names = { { SERVICE_CONTAINER, (uint64_t)pid, pid, container },
					     .container = container,
					     .pod = pod };

	add(pid, "main", "/", 1)->names = process_names_copy(&names, &fleet.text);
}

static void count_series(void)
{
	AUTO_FREE char *copy = xstrdup(fleet.page);
	AUTO_FREE struct intmap here = { 0 };

	for (char *rest = copy, *line; *(line = strsep(&rest, "\n"));) {
		if (*line == '#')
			continue;
		*strrchr(line, ' ') = 0;
		if (!intmap_add(&here, hash_text(0, line)))
			ck_abort_msg("%s is there twice", line);
		intmap_add(&fleet.series, hash_text(0, line));
	}
}

/* Ends the interval, and returns its metrics. */
static const char *scrape(void)
{
	AUTO(table_free) struct table findings, services;
	struct snapshot *snapshot = &fleet.snapshot;
	struct membuf buffer;

	snapshot->until_ns += INTERVAL_S * NS_PER_S;
	fleet.advice.verdict = fleet.advice.unadvised.count ? VERDICT_UNKNOWN : VERDICT_HEALTHY;
	table_build(&findings, snapshot, &(struct query){ &view_advice }, NULL);
	vec_each(pid, &fleet.troubled) {
		struct row *row = table_row(&findings, (uint64_t)*pid);

		row->process = vec_find(each, &snapshot->processes, each->id == *pid);
		row->label = "misplaced";
		((struct advice_row *)row->payload)->lost_cores = 0.25;
		fleet.advice.verdict = VERDICT_FINDINGS;
	}
	table_arrange(&findings, &(struct query){ &view_advice });
	findings.inputs.advice = &fleet.advice;
	table_build(&services, snapshot,
		    &(struct query){ &view_groups, .focus.grouping = GROUP_SERVICE }, NULL);

	verdict_metrics_update(&fleet.metrics, &findings);
	verdict_metrics_print(membuf_open(&buffer), &fleet.metrics, snapshot);
	print_prometheus(buffer.stream, &services, 0, &fleet.metrics.roster);
	free(fleet.page);
	fleet.page = membuf_close(&buffer);
	count_series();
	snapshot->processes.count = snapshot->idle.count = 0;
	fleet.troubled.count = fleet.advice.unadvised.count = 0;
	return fleet.page;
}

#define CORES_OF(name) "cpu_cores{source=\"ibs\",group=\"" name "\",service=\"" name "\"} "
#define FINDING_OF(name) "cores{source=\"ibs\",service=\"" name "\",cause=\"misplaced\"} "
#define assert_page_has(part) assert_has(fleet.page, part)
#define assert_page_lacks(part) ck_assert_ptr_null(strstr(fleet.page, part))
#define assert_verdict(name) assert_page_has("verdict=\"" name "\"} 1")

/* Eight units take turns at being busy, for ten minutes each. */
static void add_units(int interval)
{
	for (int i = 0; i < 8; i++)
		add(10 + i, "main", arena_printf(&fleet.text, "/system.slice/%d.service", i),
		    i == interval / 40 % 8);
}

static void add_churn(int interval)
{
	/* A unit's worker, a command, a cron job and a transient unit, 25 times. */
	for (int i = 0; i < 100; i++) {
		const int pid = 10000 + 100 * interval + i;
		const char *const cgroups[] = {
			"/system.slice/0.service",
			arena_printf(&fleet.text, "/user.slice/session-%d.scope", pid),
			"/system.slice/cron.service",
			arena_printf(&fleet.text, "/system.slice/run-r%d.scope", pid)
		};

		add(pid, arena_printf(&fleet.text, "c%d", pid), cgroups[i % 4], 0.01)->exited =
			i >= 20;
	}
	/* Busier than any service: a job of four minutes, and a transient unit of twenty. */
	add(1000 + interval / 16, arena_printf(&fleet.text, "job%d", interval / 16), "/", 2);
	add(2000 + interval / 80, "make",
	    arena_printf(&fleet.text, "/system.slice/run-u%d.service", interval / 80), 2);
	add_troubled(3000 + interval, arena_printf(&fleet.text, "brief%d", interval));
}

static const size_t tops[] = { 3, 100 };

TEST_EACH(an_hour_of_churn_adds_no_series, tops)
{
	size_t before;

	start(tops[_i]);
	add_units(0);
	scrape();
	add_units(0);
	add_churn(0);
	scrape();
	before = fleet.series.count;
	for (int interval = 1; interval < PER_HOUR - 1; interval++) {
		add_units(interval);
		add_churn(interval);
		scrape();
	}
	ck_assert_uint_eq(fleet.series.count, before);
	assert_page_has(CORES_OF("0.service") "0.25\n");
	assert_page_has(FINDING_OF("[other]") "0.25\n");
	assert_page_has(tops[_i] == 3 ? CORES_OF("[other]") : CORES_OF("[other]") "4.76\n");
}

TEST_EACH(a_new_service_gets_its_series_after_five_minutes_with_or_without_room, tops)
{
	start(tops[_i]);
	add_units(0);
	scrape();
	for (int interval = 0; interval <= 20; interval++) {
		assert_page_lacks("new.service");
		add_units(0);
		add(50, "main", "/system.slice/new.service", 0.5);
		scrape();
	}
	assert_page_has(CORES_OF("new.service") "0.5\n");
	assert_page_has(CORES_OF("0.service") "1\n");
	assert_page_has(CORES_OF("[other]") "0\n");
}

TEST(a_service_that_found_no_room_and_is_busy_gets_its_series_after_an_hour)
{
	start(1);
	for (int interval = 0; interval <= PER_HOUR; interval++) {
		add(10, "early", "/", interval == 0);
		add(11, "late", "/", interval > 0);
		scrape();
	}
	assert_page_has(CORES_OF("late") "1\n");
	assert_page_lacks("early");
}

TEST(a_restarted_service_has_its_series_at_once_and_an_ended_one_has_none)
{
	start(1);
	add(10, "db", "/", 1);
	scrape();
	scrape();
	assert_page_lacks("\"db\"");
	add(11, "db", "/", 1);
	scrape();
	assert_page_has(CORES_OF("db") "1\n");
}

TEST(findings_take_the_places_of_busier_services_and_keep_to_the_limit)
{
	start(2);
	add_units(0);
	scrape();
	for (int interval = 0; interval < 2; interval++) {
		add_units(0);
		for (int i = 0; i < 5; i++)
			add_troubled(100 + i, arena_printf(&fleet.text, "bad%d", i));
		scrape();
	}
	assert_verdict("findings");
	assert_page_has(FINDING_OF("[other]") "0.75\n");
	assert_page_has("numatop_finding{source=\"ibs\",service=\"bad");
	assert_page_has("group=\"bad");
	assert_page_lacks(".service");
}

TEST(services_are_told_apart_by_their_pods_and_summed_where_their_labels_are_equal)
{
	start(100);
	add_in_pod(10, "shop/cart-0", "cart-0/redis");
	add_in_pod(11, "test/cart-0", "cart-0/redis");
	add_in_pod(12, NULL, "odd/");
	add(13, "odd/", "/", 1);
	add(14, "[other]", "/", 1);
	add(15, "\"\n\xe6\\", "/", 1);
	add_troubled(16, "twin");
	add_troubled(17, "twin");
	scrape();
	assert_page_has("cores{source=\"ibs\",group=\"cart-0/redis\",service=\"cart-0/redis\","
			"namespace=\"shop\",pod=\"cart-0\",container=\"redis\"} 1\n");
	assert_page_has("namespace=\"test\"");
	assert_page_has(CORES_OF("odd/") "2\n");
	assert_page_has(CORES_OF("[other]") "1\n");
	assert_page_has("service=\"\\\"\\\\n\\\\xe6\\\\");
	assert_page_has(FINDING_OF("twin") "0.5\n");
}

TEST(a_doubt_ends_a_healthy_verdict_at_once)
{
	start(100);
	scrape();
	assert_verdict("healthy");
	assert_page_has("reason=\"too-few-samples\"} 0");
	doubt(REASON_TOO_FEW_SAMPLES, NULL);
	scrape();
	assert_verdict("unknown");
	assert_page_has("reason=\"too-few-samples\"} 1");
	scrape();
	fleet.snapshot.coverage = 0;
	doubt(REASON_TOO_FEW_SAMPLES, NULL);
	scrape();
	assert_verdict("unknown");
	assert_page_has("reason=\"no-coverage\"} 1");
}

TEST(a_finding_ends_with_its_cure)
{
	start(100);
	add_troubled(10, "db");
	scrape();
	assert_verdict("findings");
	add(10, "db", "/", 1);
	scrape();
	assert_verdict("healthy");
	assert_page_lacks("numatop_finding");
}
