#include "common/collect/collector.h"
#include "common/platform.h"
#include "common/util/clock.h"
#include "test/unit/unit.h"

#include <sys/prctl.h>
#include <unistd.h>

TEST(with_no_source_a_snapshot_still_has_run_times_names_and_nodes)
{
	struct scope scope = { 0 };
	const struct collector_config config = { &this_platform, "none", .scope = &scope,
						 .budget_scale = 1,
						 .log = &(struct log){ .fd = -1 } };
	struct collector *collector;
	struct snapshot *snapshot;
	struct error error;
	uint64_t start;

	vec_add(&scope.pids, getpid());
	ck_assert_int_eq(collector_open(&collector, &config, &error), 0);
	collector_begin(collector);
	start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	prctl(PR_SET_NAME, "renamed");
	while (clock_read(CLOCK_PROCESS_CPUTIME_ID) < start + 100 * NS_PER_MS)
		continue;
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
