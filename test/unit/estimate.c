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

static int gate(const struct snapshot *before, const struct snapshot *after, double most)
{
	const struct baseline baseline = { (struct snapshot *)before };
	struct table_builder builder = { .baseline = before ? &baseline : NULL };
	struct limits limits = { { &(struct limit){ COL_REMOTE_PCT, most }, 1 } };

	close(STDERR_FILENO);
	return gate_judge(&limits, &builder, after, (struct query){ 0 });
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
