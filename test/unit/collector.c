#include "common/collect/collector.h"
#include "common/platform.h"
#include "common/util/clock.h"
#include "test/unit/unit.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void spin(uint64_t ns)
{
	const uint64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);

	while (clock_read(CLOCK_PROCESS_CPUTIME_ID) < start + ns)
		continue;
}

TEST(with_no_source_a_snapshot_still_has_run_times_names_and_nodes)
{
	struct scope scope = { 0 };
	const struct collector_config config = { &this_platform, "none", .scope = &scope,
						 .budget_scale = 1,
						 .log = &(struct log){ .fd = -1 } };
	struct collector *collector;
	struct snapshot *snapshot;
	struct error error;

	vec_add(&scope.pids, getpid());
	ck_assert_int_eq(collector_open(&collector, &config, &error), 0);
	collector_begin(collector);
	prctl(PR_SET_NAME, "renamed");
	spin(100 * NS_PER_MS);
	collector_round(collector);
	snapshot = collector_snapshot(collector, false);

	ck_assert(!(snapshot->origin.abilities & CAN_SAMPLE));
	ck_assert_uint_eq(snapshot->cells[BY_BAND].count, 0);
	ck_assert_uint_eq(snapshot->processes.count, 1);
	ck_assert_str_eq(snapshot->processes.items[0].name, "renamed");
	ck_assert_double_eq_tol(snapshot->processes.items[0].run_ns, 110e6, 15e6);
	ck_assert_int_eq(topology_cpu_count(&snapshot->topology), sysconf(_SC_NPROCESSORS_ONLN));
	ck_assert(snapshot->nodes[0].known_ns > 0 && !snapshot->nodes[0].sampled_cpus);
	snapshot_release(snapshot);
	collector_free(collector);
	scope_free(&scope);
}

/* The child runs for 0.2 s, and then stops itself. */
static int fork_worker(void)
{
	const int child = fork();

	if (!child) {
		spin(200 * NS_PER_MS);
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(child, NULL, WUNTRACED);
	return child;
}

static void reap(int child)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static struct snap_task task_of(const struct snapshot *snapshot, int pid)
{
	const struct snap_task *task = vec_find(each, &snapshot->processes, each->id == pid);

	ck_assert_ptr_nonnull(task);
	return *task;
}

TEST(with_no_source_the_time_of_each_child_counts_once)
{
	struct scope scope = { .command = getpid() };
	const struct collector_config config = { &this_platform, "none", .scope = &scope,
						 .budget_scale = 1,
						 .log = &(struct log){ .fd = -1 } };
	struct collector *collector;
	struct snapshot *first, *second;
	struct error error;
	int seen;

	ck_assert_int_eq(collector_open(&collector, &config, &error), 0);
	collector_begin(collector);
	seen = fork_worker();
	first = collector_snapshot(collector, false);
	reap(seen);
	reap(fork_worker());
	second = collector_snapshot(collector, false);

	ck_assert_double_eq_tol(task_of(first, seen).run_ns, 200e6, 50e6);
	ck_assert_double_eq_tol(task_of(second, getpid()).reaped_ns, 200e6, 50e6);
	snapshot_release(second);
	/* To read its clock is a system call. */
	spin(200 * NS_PER_MS);
	second = collector_snapshot(collector, false);
	ck_assert_double_gt(task_of(second, getpid()).kernel_ns, 0);
	snapshot_release(first);
	snapshot_release(second);
	collector_free(collector);
}
