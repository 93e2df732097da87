/*
 * Whatever happens, in whatever order, the rows of every view add up to the samples that went in.
 */
#include "test/mgen/random.h"

#include "common/views/views.h"
#include "test/unit/scene.h"

#define MIB (UINT64_C(1) << 20)

struct world {
	uint64_t random;
	int processes, threads; /* The second for each process. */
	bool ticks;
	double samples, loads, local, remote; /* The truth. */
	double earlier_remote;
};

static int below(struct world *world, int limit)
{
	world->random = random_next(world->random);
	return (int)((world->random >> 33) % (uint64_t)limit);
}

static void add_sample(struct world *world, int pid, int tid)
{
	const uint64_t chain[] = { 0x400000, 0x400000 + (uint64_t)below(world, 9000), 0x400100, 0 };
	const enum op op = (enum op)below(world, OP_PREFETCH + 1);
	const enum level level =
		world->ticks ? LEVEL_TICK
			     : (enum level)(LEVEL_L1 + below(world, LEVEL_PMEM - LEVEL_L1 + 1));
	const int cpu = below(world, 4), node = below(world, 2);
	const uint64_t address = below(world, 20) ? MIB + (uint64_t)below(world, 1 << 30) : -MIB;

	scene_samples(1, .op = op, .level = level, .pid = pid, .tid = tid, .cpu = cpu, .node = node,
		      .addr = address, .ip = 0x400000 + (uint64_t)below(world, 500), .chain = chain,
		      .period = 1 + (uint64_t)below(world, 5000),
		      .latency = world->ticks ? 0 : (uint32_t)below(world, 900),
		      .flags = (uint8_t)below(world, 2 * SAMPLE_MODIFIES));
	world->samples += op >= OP_LOAD;
	world->loads += op == OP_LOAD;
	if (op >= OP_LOAD && (world->ticks || (op == OP_LOAD && level >= LEVEL_DRAM)))
		*(node == cpu / 2 ? &world->local : &world->remote) += 1;
}

static void add_event(struct world *world)
{
	const int pid = 1000 * (1 + below(world, world->processes)),
		  tid = pid + below(world, world->threads);
	const uint64_t start = MIB * (uint64_t)(1 + below(world, 1024)),
		       end = start + MIB * (uint64_t)below(world, 200);
	/* Some come late, as from another ring. */
	const uint64_t time = below(world, 4) ? 0 : 1 + (uint64_t)below(world, 2000000000);

	switch (below(world, 400)) {
	case 0:
		scene_event(EVENT_FORK, .time = time, .pid = pid, .tid = tid,
			    .parent = { 1000, 1000 });
		break;
	case 1:
		scene_event(EVENT_EXEC, .time = time, .pid = pid, .tid = pid, .name = "next");
		break;
	case 2:
		scene_event(EVENT_EXIT, .time = time, .pid = pid, .tid = below(world, 2) ? tid : 0);
		break;
	case 3:
		scene_event(EVENT_UNMAP, .time = time, .pid = pid, .mapping = { start, end });
		break;
	case 4 ... 9:
		scene_event(EVENT_MAP, .time = time, .pid = pid,
			    .mapping = { start, end, .name = "", .executable = below(world, 2) });
		break;
	default:
		add_sample(world, pid, tid);
	}
}

static void assert_totals(const struct world *world)
{
	const struct view *const views[] = { &view_processes,  &view_groups, &view_threads,
					     &view_task_nodes, &view_areas,  &view_functions,
					     &view_lines,      &view_nodes,  &view_matrix };
	double share = NAN;

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		const struct table *table = scene_show(*views[i], .focus.grouping = GROUP_COMM);
		const double own = column_read(COL_REMOTE_PCT, table, &table->total).number;

		ck_assert_msg(scene_sum(COL_SAMPLES) == world->samples &&
				      scene_sum(COL_LOCAL) == world->local &&
				      scene_sum(COL_REMOTE) == world->remote,
			      "%s has %.0f samples of %.0f", views[i]->name, scene_sum(COL_SAMPLES),
			      world->samples);
		share = i ? share : own;
		assert_near(own, share);
	}
}

static void assert_other_views(const struct world *world)
{
	const struct view *const partial[] = { &view_pages, &view_sharing, &view_advice };
	const struct table *chains = scene_show(view_callchains);
	double remote = 0;

	vec_each(row, &chains->all)
		remote += row->parent ? 0 : (double)row->tally.count[REMOTE];
	assert_near(remote, world->remote);
	scene_show(view_levels);
	assert_near(scene_sum(COL_SAMPLES), world->ticks ? 0 : world->loads);
	for (size_t i = 0; i < ARRAY_SIZE(partial); i++) {
		scene_show(*partial[i]);
		/* Advice draws on earlier intervals too. */
		ck_assert_double_le(scene_sum(COL_REMOTE),
				    partial[i] == &view_advice
					    ? world->remote + world->earlier_remote
					    : world->remote);
	}
}

/* Returns whether hits were pooled. */
static bool run(struct world world, int events)
{
	bool pooled = false;

	scene_start(world.ticks ? WITH_TIMER : WITH_IBS);
	scene_depth(DEPTH_TOUCHES);
	for (int interval = 0; interval < 3; interval++) {
		const bool accumulate = below(&world, 2);

		for (int i = 0; i < events; i++)
			add_event(&world);
		pooled |= (accumulate ? scene_accumulate() : scene_close())->cells[BY_THREAD].count;
		assert_totals(&world);
		assert_other_views(&world);
		world.earlier_remote += accumulate ? 0 : world.remote;
		if (!accumulate)
			world.samples = world.loads = world.local = world.remote = 0;
	}
	return pooled;
}

TEST_TIMES(on_a_small_machine, 40)
{
	ck_assert(!run((struct world){ (uint64_t)_i, 1 + _i % 7, 1 + _i % 5, _i % 2 }, 3000));
}

TEST(past_the_caps_on_stacks_and_spots)
{
	ck_assert(!run((struct world){ 1, 2, 2, true }, 130000));
}

TEST(with_so_many_threads_that_hits_are_pooled)
{
	ck_assert(run((struct world){ 2, 20, 300 }, 130000));
}
