/* The bounds hold the truth, and the gate and a comparison judge by the same ones. */
#include "common/app/gate.h"
#include "common/table/diff.h"
#include "test/unit/scene.h"

#include <unistd.h>

static unsigned short seed[3] = { 1, 2, 3 };

/* Half are near 0 or 1, where bounds are hardest to get right. */
static double random_share(void)
{
	const double share = erand48(seed), kind = erand48(seed);

	if (kind < 0.5)
		return share;
	return kind < 0.75 ? share / 20 : 1 - share / 20;
}

static int random_count(double most)
{
	return (int)pow(most, erand48(seed));
}

/* Returns how many are remote. */
static int draw_loads(int pid, int count, double share)
{
	int remote = 0;

	for (int i = 0; i < count; i++)
		remote += erand48(seed) < share;
	scene_loads(remote, .pid = pid, .node = 1);
	scene_loads(count - remote, .pid = pid, .node = 0);
	return remote;
}

TEST(the_truth_is_inside_the_bounds_of_94_shares_in_100)
{
	enum { SHARES = 10000 };
	static double truth[SHARES];
	int inside = 0, none_remote = 0, few = 0;
	double widths = 0;

	scene_start(WITH_IBS);
	for (int i = 0; i < SHARES; i++) {
		const int count = random_count(500);

		truth[i] = 100 * random_share();
		none_remote += !draw_loads(1000 + i, count, truth[i] / 100);
		few += count < 10;
	}
	scene_close();
	scene_show(view_processes);
	ck_assert_uint_eq(scene_rows(), SHARES);
	for (size_t row = 0; row < SHARES; row++) {
		const double share = truth[(int)scene_number(row, COL_PID) - 1000];
		const double low = scene_number(row, COL_REMOTE_LOW),
			     high = scene_number(row, COL_REMOTE_HIGH);

		inside += low <= share && share <= high;
		widths += high - low;
	}
	printf("The truth is inside %d of %d bounds, %.1f points wide on average\n", inside, SHARES,
	       widths / SHARES);
	ck_assert_int_ge(inside, SHARES * 94 / 100);
	/* Bounds of 0 and 100 would hold it too. */
	ck_assert_int_le(inside, SHARES * 98 / 100);
	ck_assert_double_le(widths / SHARES, 40);
	ck_assert(none_remote > SHARES / 10 && few > SHARES / 10);
}

static int gate_on(enum column_id column, const struct snapshot *before,
		   const struct snapshot *after, double most)
{
	const struct baseline baseline = { (struct snapshot *)before };
	struct table_builder builder = { .baseline = before ? &baseline : NULL };
	struct limits limits = { { &(struct limit){ column, most }, 1 } };

	close(STDERR_FILENO);
	return gate_judge(&limits, &builder, after, (struct query){ 0 });
}

static int gate(const struct snapshot *before, const struct snapshot *after, double most)
{
	return gate_on(COL_REMOTE_PCT, before, after, most);
}

static const char *change(const struct snapshot *before, const struct snapshot *after, double most)
{
	const struct baseline baseline = { (struct snapshot *)before };
	struct query query = { &view_processes,
			       .limits = { { &(struct limit){ COL_REMOTE_PCT, most }, 1 } } };
	struct table table;
	const char *word;

	builder_build(&(struct table_builder){ .baseline = &baseline }, &table, after, &query);
	word = column_read(COL_CHANGE, &table, table.rows.items[0]).text;
	ck_assert_str_eq(word, diff_total_change(&table));
	table_free(&table);
	return word;
}

TEST(none_of_31_may_be_11_percent)
{
	const struct snapshot *snapshot;

	scene_start(WITH_IBS);
	scene_loads(31, .node = 0);
	snapshot = scene_close();
	ck_assert_int_eq(gate(NULL, snapshot, 6), 1);
	ck_assert_int_eq(gate(NULL, snapshot, 11), 1);
	ck_assert_int_eq(gate(NULL, snapshot, 11.1), 0);
}

TEST(what_could_not_be_read_is_inside_the_bounds)
{
	scene_start(WITH_TIMER);
	scene_loads(2000, .node = 0);
	scene_samples(8000, .op = OP_UNRESOLVED);
	scene_close();
	scene_show(view_processes);
	assert_figure(0, COL_REMOTE_PCT, 0);
	ck_assert_double_ge(scene_number(0, COL_REMOTE_HIGH), 80);
	ck_assert_double_ge(scene_number(0, COL_STALL_HIGH),
			    scene_number(0, COL_STALL_PCT) + 80 - 1e-6);
	ck_assert_double_ge(scene_number(0, COL_REMOTE_STALL_HIGH), 80);
}

static struct snapshot *run_of(double seconds)
{
	struct snapshot *snapshot = snapshot_hold((struct snapshot *)scene_close());

	snapshot->seconds = seconds;
	return snapshot;
}

TEST(a_rise_that_like_runs_could_show_is_neither_the_same_nor_a_failure)
{
	struct snapshot *before, *after;

	scene_start(WITH_IBS);
	scene_loads(20000, .node = 1);
	scene_loads(80000, .node = 0);
	before = run_of(100);
	scene_loads(23000, .node = 1);
	scene_loads(77000, .node = 0);
	after = run_of(100);
	ck_assert_int_eq(gate(before, after, 1), 1);
	ck_assert_str_eq(change(before, after, 1), "unsure");
	ck_assert_int_eq(gate(before, after, 10), 0);
	ck_assert_str_eq(change(before, after, 10), "same");
	snapshot_release(before);
	snapshot_release(after);
}

TEST(the_gate_and_the_comparison_never_disagree)
{
	int statuses[EXIT_GATE + 1] = { 0 }, sames = 0;

	scene_start(WITH_IBS);
	for (int i = 0; i < 1000; i++) {
		const double share = random_share(), most = i % 4 ? 20 * erand48(seed) : 0;
		struct snapshot *runs[2];
		const char *word;
		int status;

		for (int side = 0; side < 2; side++) {
			draw_loads(SCENE_PID, 10 * random_count(300),
				   side && i % 3 ? random_share() : share);
			runs[side] = run_of(1 + 60 * erand48(seed));
		}
		status = gate(runs[0], runs[1], most);
		word = change(runs[0], runs[1], most);
		statuses[status]++;
		sames += strcmp(word, "same") == 0;
		if (strcmp(word, "same") == 0 || strcmp(word, "better") == 0)
			ck_assert_int_eq(status, 0);
		if (status == EXIT_GATE || !most)
			ck_assert_int_eq(strcmp(word, "worse") == 0, status == EXIT_GATE);
		snapshot_release(runs[0]);
		snapshot_release(runs[1]);
	}
	ck_assert(statuses[0] > 100 && statuses[1] > 100 && statuses[EXIT_GATE] > 100 &&
		  sames > 30);
}

static const struct {
	struct scene_node nodes[4];
	int remote, cross_socket; /* The gate's statuses. */
} machines[] = {
	{ { { 0, "0-1" } }, 1, 1 },
	{ { { 0, "0-1" }, { 1, "", 1, .no_memory = true } }, 1, 1 },
	{ { { 0, "0-1" }, { 1, "2-3" } }, 0, 1 },
	{ { { 0, "0-1" }, { 1, "" } }, 0, 1 },
	{ { { 0, "0-1" }, { 1, "2-3", 1 } }, 0, 0 },
	{ { { 0, "0-1", NO_SOCKET }, { 1, "2-3", NO_SOCKET } }, 0, 0 },
};

TEST_EACH(a_figure_that_the_machine_cannot_have_is_not_judged, machines)
{
	const struct snapshot *run;

	scene_start_on(WITH_TIMER | CAN_COUNT_RMA | CAN_COUNT_LMA, machines[_i].nodes);
	scene_loads(1000, .node = 0);
	scene_samples(1000, .measure = MEASURE_LMA);
	run = scene_close();
	ck_assert_int_eq(gate_on(COL_REMOTE_PCT, NULL, run, 50), machines[_i].remote);
	ck_assert_int_eq(gate_on(COL_REMOTE_STALL_PCT, NULL, run, 50), machines[_i].remote);
	ck_assert_int_eq(gate_on(COL_FILLS_REMOTE_PCT, NULL, run, 50), machines[_i].remote);
	ck_assert_int_eq(gate_on(COL_CROSS_SOCKET_PCT, NULL, run, 50), machines[_i].cross_socket);
	ck_assert_int_eq(gate_on(COL_STALL_PCT, NULL, run, 100), 0);
}

enum gap {
	NO_GAP,
	MISSED_SAMPLES,
	UNWATCHED_THREADS,
	CPUS_WITHOUT_TICKS,
	CPUS_WITHOUT_CYCLES,
	LOST_BY_PERF,
	THROTTLED_IN_PERF,
	GAPS
};

/* 10 s of local work have samples. With a gap, as much again has none. */
static struct snapshot *run_with(enum gap gap)
{
	const uint64_t second = 1000000000;
	struct cpu_report report = scene_report(0);

	scene_start_from((struct origin){ .abilities = gap == CPUS_WITHOUT_TICKS ? WITH_TIMER
										 : WITH_COUNTERS,
					  .unprivileged = gap == UNWATCHED_THREADS,
					  .foreign = gap >= LOST_BY_PERF });
	scene_loads(10000, .period = 1000000, .latency = 200);
	scene_samples(10000, .measure = MEASURE_CYCLES, .period = 2000000);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID,
		    .runtime.ns = (gap && gap < LOST_BY_PERF ? 20 : 10) * second);
	report.clock_hz = 2e9;
	if (gap == MISSED_SAMPLES)
		report.coverage[MEASURE_MEMORY] = report.coverage[MEASURE_CYCLES] = 0.5F;
	scene_event(EVENT_CPU, .report = report);
	scene_event(EVENT_CENSUS, .census.watched_ns = gap == UNWATCHED_THREADS ? 10 * second : 0);
	scene_event(EVENT_LOST, .lost = gap == LOST_BY_PERF ? 10000 : 0);
	for (int i = 0; gap == THROTTLED_IN_PERF && i < 1000; i++)
		scene_event(EVENT_THROTTLE);
	return run_of(20);
}

TEST_TIMES(the_half_of_a_run_that_has_no_samples_may_have_been_remote, GAPS)
{
	struct snapshot *whole = run_with(NO_GAP), *run = run_with((enum gap)_i);

	ck_assert_int_eq(gate(NULL, run, 49), _i != NO_GAP);
	ck_assert_int_eq(gate(NULL, run, 51), 0);
	ck_assert_int_eq(gate_on(COL_LATENCY_CYCLES, NULL, run, 300), _i != NO_GAP);
	ck_assert_str_eq(change(whole, run, 15), _i == NO_GAP ? "same" : "unsure");
	ck_assert_str_eq(change(run, whole, 15), _i == NO_GAP ? "same" : "unsure");
	snapshot_release(whole);
	snapshot_release(run);
}

TEST_TIMES(only_whole_runs_get_a_verdict, END_DAMAGED + 1)
{
	struct snapshot *local = run_with(NO_GAP), *remote;

	scene_loads(10000, .node = 1);
	remote = run_of(20);
	local->end = (enum run_end)_i;
	ck_assert_int_eq(gate(NULL, local, 100), _i != END_WHOLE);
	ck_assert_int_eq(gate(local, remote, 10), _i == END_WHOLE ? EXIT_GATE : 1);
	ck_assert_str_eq(change(remote, local, 15), _i == END_WHOLE ? "better" : "unsure");
	ck_assert_str_eq(change(local, remote, 15), _i == END_WHOLE ? "worse" : "unsure");
	snapshot_release(local);
	snapshot_release(remote);
}
