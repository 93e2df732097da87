/* What an accumulating model keeps of tasks that come and go without end. */
#include "common/model/merge_tasks.h"
#include "common/util/clock.h"
#include "common/views/views.h"
#include "test/unit/scene.h"

#define PER_INTERVAL 1500
#define FIRST_PID 1000
#define PAGE UINT64_C(4096)
#define RUN_NS 100000

/* Each has its code and its heap at other addresses. Every third is remote. */
static void use_memory(int pid, int tid, int samples)
{
	const uint64_t code = (uint64_t)tid << 24, data = code + 16 * PAGE;

	scene_event(EVENT_MAP, .pid = pid,
		    .mapping = { code, code + PAGE, .inode = 7, .name = "/bin/brief",
				 .file = "/bin/brief", .executable = true });
	scene_event(EVENT_MAP, .pid = pid, .mapping = { data, data + 4 * PAGE, .name = "[heap]" });
	scene_event(EVENT_OBJECT, .pid = pid, .tid = tid,
		    .object = { OBJECT_BLOCK, .address = data, .size = 4 * PAGE,
				.chain = CHAIN(code + 0x40), .depth = 1 });
	scene_event(EVENT_OBJECT, .pid = pid, .tid = tid,
		    .object = { OBJECT_TOUCH, .address = data + PAGE });
	scene_loads(samples, .pid = pid, .tid = tid, .node = tid % 3 == 0, .addr = data + PAGE,
		    .ip = code + 0x10, .chain = CHAIN(code + 0x10, code + 0x21));
	scene_event(EVENT_RUNTIME, .pid = pid, .tid = tid, .runtime.ns = RUN_NS);
	scene_event(EVENT_RUNTIME, .pid = pid, .runtime.ns = RUN_NS);
	scene_event(EVENT_OBJECT, .pid = pid, .tid = tid,
		    .object = { OBJECT_UNMAP, .address = data, .size = 4 * PAGE });
	scene_event(EVENT_UNMAP, .pid = pid, .mapping = { code, data + 4 * PAGE, .name = "" });
	scene_event(EVENT_EXIT, .pid = pid, .tid = tid);
}

static void run_process(int pid, const char *name, int samples)
{
	scene_fork(pid, SCENE_PID);
	scene_event(EVENT_EXEC, .pid = pid, .tid = pid, .name = name);
	use_memory(pid, pid, samples);
	scene_event(EVENT_EXIT, .pid = pid);
}

static void brief_process(int id)
{
	run_process(id, id % 2 ? "odd" : "even", 1);
}

static void brief_thread(int id)
{
	scene_event(EVENT_FORK, .pid = SCENE_PID, .tid = id, .parent = { SCENE_PID, SCENE_PID });
	use_memory(SCENE_PID, id, 1);
}

static void process_with_a_new_name(int id)
{
	AUTO_FREE char *name = xasprintf("job-%d", id);

	run_process(id, name, 1);
}

static void start(void)
{
	scene_start(WITH_IBS);
	scene_depth(DEPTH_TOUCHES);
	scene_name(SCENE_PID, "parent");
}

static const struct snapshot *churn(void (*run)(int id), int *id, int intervals)
{
	const struct snapshot *snapshot = NULL;

	while (intervals--) {
		for (int i = 0; i < PER_INTERVAL; i++)
			run((*id)++);
		snapshot = scene_accumulate();
	}
	return snapshot;
}

static size_t items_in(const struct snapshot *snapshot)
{
	size_t count = snapshot->processes.count + snapshot->threads.count + snapshot->areas.count +
		       snapshot->stacks.count + snapshot->frames.count + snapshot->touches.count +
		       snapshot->objects.uses.count + snapshot->objects.frames.count;

	for (int kind = 0; kind < TABLE_KINDS; kind++)
		count += snapshot->cells[kind].count;
	return count;
}

static void (*const churners[])(int id) = { brief_process, brief_thread, process_with_a_new_name };

TEST_EACH(what_is_kept_stops_growing_and_the_totals_stay_exact, churners)
{
	const struct view *const views[] = { &view_processes, &view_threads, &view_areas,
					     &view_functions, &view_objects };
	int id = FIRST_PID;
	size_t early;

	start();
	early = items_in(churn(churners[_i], &id, 4));
	ck_assert_uint_le(items_in(churn(churners[_i], &id, 4)), early);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		scene_show(*views[i]);
		assert_near(scene_sum(COL_SAMPLES), 8 * PER_INTERVAL);
	}
	scene_show(view_processes);
	assert_near(scene_sum(COL_CORES), (double)PER_INTERVAL * RUN_NS / NS_PER_S);
	assert_near(scene_sum(COL_REMOTE), scene_sum(COL_LOCAL) / 2);
}

TEST(a_heavy_process_keeps_its_row_and_the_light_ones_count_under_their_names)
{
	int id = FIRST_PID;

	start();
	churn(brief_process, &id, 1);
	run_process(500, "heavy", 2);
	churn(brief_process, &id, 2);
	scene_show(view_processes);
	ck_assert_uint_eq(scene_rows(), MOST_EXITED_PROCESSES + 2);
	assert_figure(scene_find(COL_COMM, "heavy"), COL_PID, 500);
	scene_show(view_groups, .focus.grouping = GROUP_COMM);
	assert_figure(scene_find(COL_GROUP, "odd"), COL_SAMPLES, 1.5 * PER_INTERVAL);
	assert_figure(scene_find(COL_GROUP, "odd"), COL_PROCESSES, 1.5 * PER_INTERVAL);
	scene_close();
	ck_assert_uint_eq(scene_close()->threads.count, 0);
}

TEST(the_code_and_data_of_merged_processes_keep_their_places_in_their_areas)
{
	const struct snapshot *snapshot;
	int id = FIRST_PID;

	start();
	snapshot = churn(brief_process, &id, 2);
	ck_assert_uint_lt(snapshot->cells[BY_STACK].count, PER_INTERVAL);
	vec_each(cell, &snapshot->cells[BY_STACK]) {
		const struct frame *frames =
			&snapshot->frames.items[snapshot->stacks.items[cell->key.stack].first];

		for (uint64_t i = 0; i < 2; i++)
			ck_assert_uint_eq(
				frames[i].address -
					snapshot->areas.items[frames[i].area].mapping.start,
				0x10 + 0x10 * i);
	}
	ck_assert_uint_eq(snapshot->cells[BY_SPOT].count, snapshot->cells[BY_STACK].count);
	vec_each(cell, &snapshot->cells[BY_SPOT])
		ck_assert_uint_eq(spot_start(cell->key.spot) -
					  snapshot->areas.items[cell->key.area].mapping.start,
				  PAGE);
}

TEST(a_program_does_not_get_the_run_time_of_a_merged_one_that_ran_before_it)
{
	int id = FIRST_PID;

	scene_start(WITH_TIMER);
	scene_name(500, "old");
	scene_wait(NS_PER_S);
	scene_loads(1, .pid = 500, .period = 300 * NS_PER_MS);
	scene_event(EVENT_EXEC, .pid = 500, .tid = 500, .name = "new");
	scene_event(EVENT_RUNTIME, .pid = 500, .runtime.ns = NS_PER_S);
	while (id < FIRST_PID + MOST_EXITED_PROCESSES)
		run_process(id++, "brief", 2);
	scene_accumulate();
	scene_show(view_processes);
	ck_assert(scene_number(scene_find(COL_COMM, "old"), COL_PID) != 500);
	assert_figure(scene_find(COL_COMM, "old"), COL_CORES, 0.3);
	assert_figure(scene_find(COL_COMM, "new"), COL_CORES, 0.7);
}
