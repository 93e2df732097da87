/* Findings about the machine, and what keeps it from being called healthy. */
#include "common/advice/machine_wording.h"
#include "common/advice/shell.h"
#include "common/util/clock.h"
#include "test/advice/fixture.h"

#include <math.h>

#define MOST_NODES 3
#define MOST_JOBS 4
#define PAGES_PER_MIB 256

/* Each node has two CPUs and 1024 MiB. Amounts are in MiB, and rates in MiB a second. */
struct node_story {
	bool full; /* Otherwise it has 600 to spare. */
	double cache, reread, swapped_in, swapped_out;
	double other_cores; /* That are busy with no job. */
};

/* A busy process. The first is SCENE_PID. It has 128 MiB, on the node of its first CPU. */
struct job_story {
	const char *cpus, *policy, *mems;
	int threads;  /* That are running; 1 if it is left out. */
	double cores; /* Likewise. */
	double merged;
	bool remote; /* Its memory is on the next node. */
};

enum hiding {
	HIDE_NOTHING,
	HIDE_STATES,
	HIDE_COUNTS,
	HIDE_WATERMARKS,
	HIDE_SETTINGS,
	HIDE_INVENTORY,
	HIDE_POLICIES,
	HIDE_CPU_TIMES,
	HIDE_JOBS,
	HIDE_ALL_BUT_A_GLIMPSE,
	HIDINGS
};

struct story {
	int count; /* Of the nodes; 2 if it is left out. */
	struct node_story nodes[MOST_NODES];
	struct job_story jobs[MOST_JOBS];
	double reclaimed, directly, demoted, stalls, kills;
	int zone_reclaim, balancing;
	double hint_faults, remote_hint_faults, ksm_across;
	int seconds; /* Of intervals, which do not accumulate; 12 if it is left out. */
	bool narrow, withheld;
	struct origin origin; /* Only its flags. */
	enum hiding hiding;
};

static struct snapshot snapshot;
static struct advice advice;
static struct constraints *policies_of[MOST_JOBS];
static struct arena text;

static void release(void)
{
	advice_free(&advice);
	arena_free(&text);
	text = (struct arena){ 0 };
	for (int i = 0; i < MOST_JOBS; i++) {
		constraints_free(policies_of[i]);
		policies_of[i] = NULL;
	}
}

static const char *keep(char *made)
{
	const char *kept = arena_text(&text, made ?: "");

	free(made);
	return kept;
}

static int node_of_job(const struct job_story *job)
{
	return (int)strtol(job->cpus, NULL, 10) / 2;
}

static void put_state(const struct story *story, struct node_state state)
{
	state.intervals = 1;
	state.seconds = story->hiding == HIDE_ALL_BUT_A_GLIMPSE ? 0.3 : 1;
	for (int i = 0; i < VM_COUNTERS; i++)
		state.counts[i] *= story->hiding == HIDE_COUNTS ? NAN : state.seconds;
	if (story->hiding == HIDE_WATERMARKS)
		state.spare = NAN;
	if (story->hiding == HIDE_SETTINGS)
		state.zone_reclaim_mode = state.balancing_mode = state.ksm_across = NAN;
	if (story->hiding != HIDE_STATES)
		scene_event(EVENT_NODE_STATE, .node_state = &state);
}

static void put_node(const struct story *story, int id)
{
	const struct node_story *node = &story->nodes[id];
	double cores = node->other_cores;

	put_state(story,
		  (struct node_state){
			  .node = id,
			  .page_cache = node->cache * MIB,
			  .spare = node->full ? 2 * MIB : 600 * MIB,
			  .counts = { [VM_REFAULTED] = node->reread * PAGES_PER_MIB,
				      [VM_SWAP_REFAULTED] = node->swapped_in * PAGES_PER_MIB,
				      [VM_PAGED_OUT] = node->swapped_out * PAGES_PER_MIB } });
	for (const struct job_story *job = story->jobs; job->cpus; job++)
		cores += (node_of_job(job) == id) * (job->cores ?: 1);
	for (int cpu = 2 * id; cpu < 2 * id + 2; cpu++) {
		struct cpu_report report = scene_report(id);

		if (story->hiding != HIDE_CPU_TIMES) {
			report.busy_ns = (uint64_t)(cores / 2 * NS_PER_S);
			report.known_ns = NS_PER_S;
		}
		scene_event(EVENT_CPU, .cpu = cpu, .report = report);
	}
}

static void put_job(const struct story *story, int index, struct inventory *inventory)
{
	const struct job_story *job = &story->jobs[index];
	const int pid = SCENE_PID + 10 * index, node = node_of_job(job);
	struct inventory_process entry = { pid,
					   .in_scope = true,
					   .name = "job",
					   .policy = job->policy ?: "default",
					   .footprint.known = true,
					   .merged_bytes = (uint64_t)(job->merged * MIB) };

	idset_add(&entry.runs_on, node);
	idset_parse_list(&entry.cpus_allowed, job->cpus);
	idset_parse_list(&entry.mems_allowed, job->mems ?: "0-2");
	node_bytes_add(&entry.footprint.resident[MEMORY_PRIVATE], (unsigned long)node + job->remote,
		       128 * MIB);
	for (int i = 0; i < (job->threads ?: 1); i++) {
		vec_add(&entry.threads,
			(struct inventory_thread){ pid + i, node, .running = true });
		idset_parse_list(&vec_last(&entry.threads)->affinity, job->cpus);
	}
	vec_add(&inventory->processes, entry);
	scene_event(EVENT_RUNTIME, .pid = pid,
		    .runtime = { (uint64_t)((job->cores ?: 1) * NS_PER_S) });
	scene_spray(
		400, HEAP, 0, 128,
		(struct scene_sample){ .pid = pid, .cpu = 2 * node, .node = node + job->remote });
}

static void put_interval(const struct story *story)
{
	struct inventory *inventory = inventory_new();

	put_state(story,
		  (struct node_state){
			  .node = NO_NODE,
			  .zone_reclaim_mode = story->zone_reclaim,
			  .balancing_mode = story->balancing,
			  .ksm_run = 1,
			  .ksm_across = story->ksm_across * MIB,
			  .counts = { [VM_STALLS] = story->stalls,
				      [VM_OOM_KILLS] = story->kills,
				      [VM_RECLAIMED] = story->reclaimed * PAGES_PER_MIB,
				      [VM_DIRECTLY_RECLAIMED] = story->directly * PAGES_PER_MIB,
				      [VM_DEMOTED] = story->demoted * PAGES_PER_MIB,
				      [VM_HINT_FAULTS] =
					      story->hint_faults + story->remote_hint_faults,
				      [VM_LOCAL_HINT_FAULTS] = story->hint_faults } });
	for (int i = 0; story->hiding != HIDE_JOBS && story->jobs[i].cpus; i++)
		put_job(story, i, inventory);
	for (int id = 0; id < story->count; id++)
		put_node(story, id);
	scene_event(EVENT_CENSUS,
		    .census = { .balancing = story->balancing ? BALANCING_ON : BALANCING_OFF,
				.narrow = story->narrow,
				.withheld = story->withheld });
	inventory->parts = INVENTORY_PLACEMENT;
	if (story->hiding != HIDE_INVENTORY)
		scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
}

static struct constraints *make_policies(const struct story *story, const struct job_story *job)
{
	struct constraints *made = xcalloc(1, sizeof(*made));
	struct binding binding = { HEAP };

	binding.policy = policy_parse(job->policy ?: "", &binding.nodes);
	vec_add(&made->bindings, binding);
	idset_parse_list(&made->cpuset.affinity, job->cpus);
	idset_parse_list(&made->cpuset.cpus, "0-5");
	idset_parse_list(&made->mems, job->mems ?: "0-2");
	if (job->mems) {
		vec_add(&made->cpuset.limits,
			(struct cpuset_limit){ xstrdup("/sys/fs/cgroup/job") });
		idset_parse_list(&made->cpuset.limits.items->mems, job->mems);
		idset_parse_list(&made->cpuset.parent_mems, "0-2");
	}
	node_bytes_add(&made->resident, (unsigned long)node_of_job(job) + job->remote, 128 * MIB);
	for (int id = 0; id < story->count; id++)
		node_bytes_add(&made->room, (unsigned long)id,
			       (uint64_t)(story->nodes[id].cache + 600 * !story->nodes[id].full) *
				       MIB);
	return made;
}

static void advise_on_last(const struct story *story)
{
	const struct advice_scope scope = { .most_examined = 32 };
	struct policy_inventory policies = { 0 };

	snapshot = *scene_snapshot();
	snapshot.origin.surroundings_known = !story->origin.recorded;
	snapshot.origin.recorded = story->origin.recorded;
	snapshot.origin.in_guest = story->origin.in_guest;
	snapshot.origin.contained = story->origin.contained;
	snapshot.origin.no_ptrace = story->origin.no_ptrace;
	snapshot.origin.misses_guests = story->origin.misses_guests;
	snapshot.origin.unprivileged = story->origin.unprivileged || story->hiding == HIDE_JOBS;
	if (story->hiding == HIDE_ALL_BUT_A_GLIMPSE)
		snapshot.seconds = 0.3;
	release();
	advice_list_needs(&policies, &snapshot, &scope);
	vec_each(entry, &policies.services) {
		const int index = (entry->root - SCENE_PID) / 10;

		if (story->hiding != HIDE_POLICIES)
			entry->constraints = policies_of[index] =
				make_policies(story, &story->jobs[index]);
	}
	advise(&advice, &snapshot, &policies, &scope);
	policy_inventory_free(&policies);
}

/* The story goes on, on the same machine. */
static void go_on(struct story story)
{
	story.count = story.count ?: 2;
	for (int i = 0; i < (story.hiding == HIDE_ALL_BUT_A_GLIMPSE ? 1 : story.seconds ?: 12); i++) {
		put_interval(&story);
		scene_close();
	}
	advise_on_last(&story);
}

static void tell(struct story story)
{
	struct scene_node nodes[] = { { 0, "0-1", 0 }, { 1, "2-3", 1 }, { 2, "4-5", 2 }, { 0 } };

	nodes[story.count ?: 2].cpus = NULL;
	scene_start_on(WITH_IBS, nodes);
	scene_at_end(release);
	scene_map(HEAP, HEAP + 128 * MIB, "");
	go_on(story);
}

static const struct machine_finding *assert_found(struct story story, enum cause cause,
						  const char *said, const char *command)
{
	const struct machine_finding *finding;

	tell(story);
	ck_assert_int_eq(advice.verdict, VERDICT_FINDINGS);
	ck_assert_uint_eq(advice.machine.count, 1);
	finding = advice.machine.items;
	ck_assert_str_eq(cause_name(finding->cause), cause_name(cause));
	assert_has(keep(machine_wording_of_finding(finding)), said);
	ck_assert_str_eq(keep(shell_command(finding->actions, NULL)), command);
	return finding;
}

static void assert_healthy(const struct story *stories, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		tell(stories[i]);
		ck_assert_msg(advice.verdict == VERDICT_HEALTHY, "story %zu is %s", i,
			      verdict_name(advice.verdict));
	}
}

static void assert_doubt(struct story story, const char *reason, const char *said)
{
	tell(story);
	ck_assert_int_eq(advice.verdict, VERDICT_UNKNOWN);
	ck_assert_str_eq(reason_name(vec_last(&advice.unadvised)->reason), reason);
	assert_has(keep(wording_of_unadvised(&advice, vec_last(&advice.unadvised))), said);
}

static const char *lasting_of(const struct machine_finding *finding)
{
	return keep(finding->service ? shell_lasting(finding->service->workload, &finding->lasting)
				     : shell_command(finding->keep, NULL));
}

/* clang-format off */
static const struct story
	swapping = { .nodes = { { true, .swapped_in = 4, .swapped_out = 5 } },
		.jobs = { { "0-1", .mems = "0" } }, .reclaimed = 5 },
	rereading = { 3, { { true, 700, .reread = 60 }, { true, 900 } },
		{ { "0-1", "bind:0" }, { "2-3" } }, .reclaimed = 60 },
	squeezed = { .nodes = { { true, 20 } }, .jobs = { { "0-1", "bind=static:0" } },
		.reclaimed = 60 },
	all_swapping = { .nodes = { { true, .swapped_in = 3 }, { true, .swapped_in = 4 } },
		.jobs = { { "0-1" } }, .reclaimed = 8 },
	zone_reclaiming = { .nodes = { { true, 800, .reread = 50 } }, .jobs = { { "0-1" } },
		.reclaimed = 50, .directly = 50, .zone_reclaim = 1 },
	needlessly_balanced = { .jobs = { { "0" }, { "2-3" } }, .balancing = 1,
		.hint_faults = 40000, .remote_hint_faults = 2 },
	queued = { 3, { [1].other_cores = 2 },
		{ { "0-1", .cores = 0.66 }, { "0-1", .cores = 0.66 }, { "0-1", .cores = 0.66 } } },
	merged = { .jobs = { { "0-1", .merged = 100 }, { "2-3", .merged = 100 } },
		.ksm_across = 100 };

TEST(a_cpuset_that_keeps_a_swapping_service_from_free_memory_is_widened)
{
	const struct machine_finding *finding = assert_found(swapping, CAUSE_PRESSURE,
		"node 0: each second 9.0 MiB are swapped", "echo 0-1 >'/sys/fs/cgroup/job/cpuset.mems'");

	ck_assert_int_eq(finding->service->root->id, SCENE_PID);
	ck_assert_uint_eq(advice.unadvised.count, 0);
	ck_assert_str_eq(keep(shell_command(finding->commands.undo, NULL)),
			 "echo 0 >'/sys/fs/cgroup/job/cpuset.mems'");
}

TEST(a_policy_that_does_so_takes_a_restart)
{
	assert_has(lasting_of(assert_found(rereading, CAUSE_PRESSURE, "600 MiB on node 2", "")),
		   "numactl --preferred=0 COMMAND");
	assert_found(squeezed, CAUSE_PRESSURE, "Its memory policy keeps it from there", "");
}

TEST(cache_on_another_node_is_room_for_a_service_that_swaps)
{
	struct story story = swapping;

	story.nodes[1] = (struct node_story){ true, 900 };
	assert_found(story, CAUSE_PRESSURE, "902 MiB on node 1",
		     "echo 0-1 >'/sys/fs/cgroup/job/cpuset.mems'");
}

TEST(pressure_that_no_binding_explains_is_the_machines)
{
	struct story story = swapping;

	ck_assert_ptr_null(assert_found(all_swapping, CAUSE_PRESSURE,
		"nodes 0-1: each second 7.0 MiB", "")->service);
	story.jobs[0] = (struct job_story){ "0-1", "prefer:0" };
	ck_assert_ptr_null(assert_found(story, CAUSE_PRESSURE, "mbind()", "")->service);
	assert_found((struct story){ 1, { { true, 10, .reread = 90 } }, .reclaimed = 90 },
		     CAUSE_PRESSURE, "add memory", "");
}

TEST(ordinary_reclaim_is_no_pressure)
{
	static const struct story stories[] = {
		/* The data exceeds the cache, on every node. */
		{ .nodes = { { true, 700, .reread = 80 }, { true, 700, .reread = 80 } },
		  .jobs = { { "0-1", "bind:0" } }, .reclaimed = 160 },
		/* A backup pushes cold pages out to swap, and a few come back. */
		{ .nodes = { { true, 700, .swapped_out = 9, .swapped_in = 0.2 }, { true, 700 } },
		  .reclaimed = 200 },
		/* A bound service reads its files once. */
		{ .nodes = { { true, 700 } }, .jobs = { { "0-1", "bind:0" } }, .reclaimed = 200 },
		/* A cgroup is at its own limit. */
		{ .nodes = { { true, 700, .reread = 80, .swapped_in = 9 } }, .jobs = { { "0-1" } } },
		/* Cold pages go to a slower tier. */
		{ .nodes = { { true, 10 } }, .jobs = { { "0-1", .mems = "0" } }, .reclaimed = 30,
		  .demoted = 30 },
		/* The scope does not use the node. */
		{ .nodes = { { true, .swapped_in = 9 } }, .jobs = { { "2-3" } }, .reclaimed = 9,
		  .narrow = true },
		{ .jobs = { { "0-1" } }, .zone_reclaim = 1 },
		{ .nodes = { { true, 700 } }, .jobs = { { "0-1" } }, .zone_reclaim = 1 },
	};

	assert_healthy(stories, ARRAY_SIZE(stories));
}

TEST(a_glimpse_proves_nothing_of_a_full_node_and_enough_of_the_others)
{
	struct story story = { .nodes = { { true, 700 } }, .seconds = 1 };

	assert_doubt(story, "too-brief", "watch for longer");
	go_on(story);
	ck_assert_int_eq(advice.verdict, VERDICT_HEALTHY);
	assert_healthy(&(struct story){ .hiding = HIDE_ALL_BUT_A_GLIMPSE }, 1);
}

TEST(one_burst_is_no_finding_and_pressure_is_forgotten_ten_seconds_after_it_ends)
{
	struct story burst = swapping, calm = { .nodes = { { true } }, .seconds = 2 };

	burst.seconds = 1;
	tell(burst);
	go_on(calm);
	ck_assert_int_eq(advice.verdict, VERDICT_UNKNOWN);
	calm.seconds = 7;
	go_on(calm);
	ck_assert_int_eq(advice.verdict, VERDICT_HEALTHY);
	go_on(swapping);
	/* The service has been killed, and its memory is free. */
	go_on((struct story){ .seconds = 2 });
	ck_assert_int_eq(advice.verdict, VERDICT_FINDINGS);
	go_on((struct story){ .seconds = 10 });
	ck_assert_int_eq(advice.verdict, VERDICT_HEALTHY);
}

TEST(zone_reclaim_is_turned_off_where_allocations_wait_for_it)
{
	struct story story = zone_reclaiming;
	const struct machine_finding *finding;

	story.zone_reclaim = 7;
	finding = assert_found(story, CAUSE_ZONE_RECLAIM, "600 MiB are free on node 1",
			       "echo 0 >/proc/sys/vm/zone_reclaim_mode");
	assert_has(lasting_of(finding), "'vm/zone_reclaim_mode = 0' >/etc/sysctl.d/");
	assert_has(keep(shell_command(finding->commands.undo, NULL)), "echo 7 >");
}

TEST(balancing_is_needless_only_over_work_that_was_placed_by_hand)
{
	static const struct story stories[] = {
		{ .jobs = { { "0-3" } }, .balancing = 1, .hint_faults = 40000 },
		{ .nodes = { [1].other_cores = 1.5 }, .jobs = { { "0" } }, .balancing = 1,
		  .hint_faults = 40000, .narrow = true },
		{ .jobs = { { "0" } }, .balancing = 1, .hint_faults = 1000 },
		{ .jobs = { { "0" } }, .balancing = 1, .hint_faults = 30000, .remote_hint_faults = 9000 },
		{ .jobs = { { "0" } }, .balancing = 3, .hint_faults = 40000 },
	};

	assert_near(assert_found(needlessly_balanced, CAUSE_BALANCING, "40002 hint faults",
		"echo 0 >/proc/sys/kernel/numa_balancing")->lost_cores, 0.080004);
	assert_doubt((struct story){ .jobs = { { "0" } }, .balancing = 1, .seconds = 3 }, "too-brief", "");
	assert_healthy(&(struct story){ .jobs = { { "0", "bind:0" } }, .balancing = 1, .seconds = 3 }, 1);
	assert_healthy(stories, ARRAY_SIZE(stories));
}

TEST(one_job_of_a_queue_moves_to_the_idle_node_with_its_pages)
{
	const struct machine_finding *finding = assert_found(queued, CAUSE_QUEUEING,
		"3 running threads are kept to 2 CPUs of node 0, and node 2 has 2.0 idle",
		"taskset -apc 4-5 100 && migratepages 100 0 2");

	assert_near(finding->lost_cores, 1);
	ck_assert_str_eq(keep(shell_command(finding->commands.undo, NULL)),
			 "migratepages 100 2 0 && taskset -apc 0-1 100");
	assert_has(lasting_of(finding), "--cpunodebind=2 --preferred=2");
}

TEST(threads_never_leave_a_queue_without_their_pages)
{
	struct story story = queued;

	story.jobs[0].policy = "bind:0";
	assert_found(story, CAUSE_QUEUEING, "with its pages",
		     "taskset -apc 4-5 110 && migratepages 110 0 2");
	story.jobs[1].policy = story.jobs[2].policy = "bind:0";
	assert_has(lasting_of(assert_found(story, CAUSE_QUEUEING, "Restart", "")), "--preferred=2");
	story.nodes[2].full = true;
	assert_found(story, CAUSE_QUEUEING, "No whole service", "");
	assert_found((struct story){ .jobs = { { "0-1", .threads = 4, .cores = 2 } } },
		     CAUSE_QUEUEING, "No whole service", "");
}

TEST(busy_cpus_alone_are_no_queue)
{
	static const struct story stories[] = {
		{ .jobs = { { "0-1" }, { "0-1" } } },
		{ .jobs = { { "0-1", .threads = 4, .cores = 2 }, { "2-3", .threads = 2, .cores = 2 } } },
		/* They all happened to be awake when the inventory looked. */
		{ .jobs = { { "0-1", .threads = 3, .cores = 0.4 }, { "0-1", .cores = 0.2 } } },
		/* Each container has a CPU of its own. */
		{ .jobs = { { "0", .threads = 3 }, { "1", .threads = 3 } } },
	};

	assert_healthy(stories, ARRAY_SIZE(stories));
}

TEST(ksm_is_kept_within_nodes_and_the_copies_go_home)
{
	static const struct story stories[] = {
		{ .jobs = { { "0-1", .merged = 100 }, { "2-3", .merged = 100 } } },
		{ .jobs = { { "0", .merged = 100 }, { "1", .merged = 100 } }, .ksm_across = 100 },
		{ .jobs = { { "0-1" }, { "2-3" } }, .ksm_across = 2 },
	};

	assert_has(lasting_of(assert_found(merged, CAUSE_KSM, "100 MiB",
		"echo 2 >/sys/kernel/mm/ksm/run && echo 0 >/sys/kernel/mm/ksm/merge_across_nodes && "
		"migratepages 110 0 1; migratepages 100 1 0 && echo 1 >/sys/kernel/mm/ksm/run")),
		"merge_across_nodes - - - - 0");
	assert_healthy(stories, ARRAY_SIZE(stories));
}

TEST(merged_pages_are_not_separated_without_room_or_out_of_sight)
{
	struct story story = merged;

	story.nodes[1].full = true;
	assert_found(story, CAUSE_KSM, "next boot", "");
	story = merged;
	story.ksm_across = 500;
	assert_found(story, CAUSE_KSM, "next boot", "");
}

TEST(cache_that_fills_a_node_is_named_and_a_binding_gets_past_it)
{
	struct story story = { .nodes = { { true, 800 } }, .jobs = { { "0-1", .remote = true } } };

	tell(story);
	assert_has(keep(wording_of_finding(&advice, advice.advised.items)),
		   "page cache fills node 0 with 800 MiB");
	ck_assert_int_eq(advice.advised.items->workload->finding->lasting.policy, START_BOUND);
	story.nodes[0] = (struct node_story){ false, 300 };
	tell(story);
	ck_assert_ptr_null(strstr(keep(wording_of_finding(&advice, advice.advised.items)), "cache"));
	ck_assert_int_eq(advice.advised.items->workload->finding->lasting.policy, START_PREFERRED);
}

TEST(what_hides_the_machine_is_named)
{
	assert_doubt((struct story){ .origin.unprivileged = true }, "hidden", "as root");
	assert_doubt((struct story){ .origin.contained = true }, "hidden", "namespace");
	assert_doubt((struct story){ .origin.no_ptrace = true }, "hidden", "CAP_SYS_PTRACE");
	assert_doubt((struct story){ .origin.misses_guests = true }, "hidden", "PEBS");
	assert_doubt((struct story){ .origin.contained = true, .narrow = true }, "hidden", "host");
	assert_doubt((struct story){ .jobs = { { "0" } }, .origin.unprivileged = true, .narrow = true,
		.withheld = true }, "hidden", "as root");
	assert_doubt((struct story){ 1, .origin.in_guest = true }, "host-unseen", "host's nodes");
	assert_doubt((struct story){ .hiding = HIDE_STATES }, "unread", "/proc/zoneinfo");
}

TEST(a_kill_is_a_doubt_unless_it_was_at_a_cgroups_limit)
{
	static const struct story stories[] = { { .kills = 1 }, { .stalls = 1 },
		{ 1, .kills = 1, .stalls = 1 } };

	assert_doubt((struct story){ .kills = 1, .stalls = 1 }, "oom-kill", "CONSTRAINT_CPUSET");
	assert_healthy(stories, ARRAY_SIZE(stories));
}

TEST(good_news_states_its_limits)
{
	static const struct story stories[] = { { 1 }, { 1, .origin.unprivileged = true },
		{ .origin.in_guest = true } };

	assert_healthy(stories, ARRAY_SIZE(stories));
	assert_healthy(&(struct story){ .jobs = { { "0" } }, .origin.unprivileged = true,
		.narrow = true }, 1);
	assert_has(keep(wording_of_notice(&advice)), "others were not judged");
	assert_healthy(&(struct story){ .origin.recorded = true, .hiding = HIDE_STATES }, 1);
	assert_has(keep(wording_of_notice(&advice)), "does not say whether a node was short");
}
/* clang-format on */

TEST(hiding_evidence_never_turns_a_finding_about_the_machine_into_healthy)
{
	const struct story stories[] = { swapping,     rereading,	squeezed,
					 all_swapping, zone_reclaiming, needlessly_balanced,
					 queued,       merged };

	for (size_t i = 0; i < ARRAY_SIZE(stories); i++) {
		for (struct story story = stories[i]; story.hiding < HIDINGS; story.hiding++) {
			tell(story);
			ck_assert_msg(story.hiding ? advice.verdict != VERDICT_HEALTHY
						   : advice.verdict == VERDICT_FINDINGS,
				      "story %zu with hiding %d", i, story.hiding);
		}
	}
}
