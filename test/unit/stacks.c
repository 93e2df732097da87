#include "test/unit/scene.h"

#include <linux/perf_event.h>

#define KERNEL UINT64_C(0xffffffff81000000)
#define IN_KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define IN_USER ((uint64_t)PERF_CONTEXT_USER)
#define DATA 0x100000000
#define CAP ((size_t)1 << 16)

static void start(void)
{
	scene_start(WITH_IBS);
	scene_map_code(0x1000, 0x1000000, "/program");
	scene_map(DATA, 2 * DATA, "");
}

/* A caller's frame is one byte before its return address. */
static const struct {
	uint64_t ip, chain[8], frames[8];
} chains[] = {
	/* The interrupt landed past the sampled instruction. */
	{ 0x1100, { IN_USER, 0x1180, 0x2001, 0x3001 }, { 0x1100, 0x2000, 0x3000 } },
	{ KERNEL,
	  { IN_KERNEL, KERNEL + 8, KERNEL + 0x101, IN_USER, 0x1180, 0x2001 },
	  { KERNEL, KERNEL + 0x100, 0x1180, 0x2000 } },
	/* It landed on the other side of a system call. */
	{ 0x1100,
	  { IN_KERNEL, KERNEL + 8, KERNEL + 0x101, IN_USER, 0x1180, 0x2001 },
	  { 0x1100, 0x2000 } },
	{ KERNEL, { IN_USER, 0x1180, 0x2001 }, { KERNEL, 0x1180, 0x2000 } },
	/* Garbage ends a chain: data, unmapped memory, and the kernel as a caller of user code. */
	{ 0x1100, { IN_USER, 0x1100, 0x2001, DATA + 8, 0x3001 }, { 0x1100, 0x2000 } },
	{ 0x1100, { IN_USER, 0x1100, 0x10, 0x3001 }, { 0x1100 } },
	{ 0x1100, { IN_USER, 0x1100, KERNEL + 1, 0x3001 }, { 0x1100 } },
	{ KERNEL, { IN_KERNEL, KERNEL, IN_USER, 0x1180, KERNEL + 1, 0x3001 }, { KERNEL, 0x1180 } },
	{ 0x1100, { IN_USER, 0x1100, (uint64_t)-1, 0x3001 }, { 0x1100 } },
	{ 0x1100, { 0 }, { 0x1100 } },
};

static void assert_frames(const struct snapshot *snapshot, const struct cell *cell,
			  const uint64_t *frames)
{
	const struct stack *stack = &snapshot->stacks.items[cell->key.stack];

	for (size_t i = 0; i < stack->depth; i++)
		ck_assert_uint_eq(snapshot->frames.items[stack->first + i].address, frames[i]);
	ck_assert_uint_eq(frames[stack->depth], 0);
}

TEST_EACH(a_stack_is_the_sampled_instruction_and_its_real_callers, chains)
{
	const struct snapshot *snapshot;

	start();
	scene_loads(3, .ip = chains[_i].ip, .chain = chains[_i].chain);
	snapshot = scene_close();
	ck_assert_uint_eq(snapshot->cells[BY_STACK].count, 1);
	assert_frames(snapshot, snapshot->cells[BY_STACK].items, chains[_i].frames);
}

/* Returns the cell with the most samples. */
static const struct cell *assert_sums(const struct snapshot *snapshot, enum table_kind kind,
				      double count, double cycles)
{
	const struct cell *heaviest = snapshot->cells[kind].items;
	struct cell sum = { 0 };

	vec_each(cell, &snapshot->cells[kind]) {
		sum.count += cell->count;
		sum.weight += cell->weight;
		sum.cycles += cell->cycles;
		if (cell->key.mem_node == 1 &&
		    (heaviest->key.mem_node != 1 || cell->count > heaviest->count))
			heaviest = cell;
	}
	ck_assert_uint_le(snapshot->cells[kind].count, CAP);
	ck_assert_double_eq((double)sum.count, count);
	assert_near(sum.weight, count * SCENE_PERIOD);
	assert_near(sum.cycles, cycles * SCENE_PERIOD);
	return heaviest;
}

/* The light samples differ in their callers alone, or in their instructions too. */
TEST_TIMES(past_the_caps_totals_and_heavy_hitters_are_kept, 2)
{
	const size_t light = 2 * CAP, heavy = light / 1024;
	const double count = (double)(light + heavy), cycles = (double)(100 * light + 500 * heavy);
	const struct snapshot *snapshot;
	const struct cell *cell;

	start();
	for (size_t i = 0; i < light; i++) {
		scene_loads(1, .ip = 0x10000 + (_i ? i : 0), .addr = DATA + 4096 * (i + 2),
			    .latency = 100, .chain = CHAIN(IN_USER, 0x10000, 0x100000 + i));
		if (i % 1024 == 0)
			scene_loads(1, .ip = 0x1100, .addr = DATA + 4096, .node = 1, .latency = 500,
				    .chain = CHAIN(IN_USER, 0x1100, 0x2001, 0x3001));
	}
	snapshot = scene_close();
	assert_sums(snapshot, BY_BAND, count, cycles);
	cell = assert_sums(snapshot, BY_STACK, count, cycles);
	ck_assert_uint_eq(cell->count, heavy);
	assert_frames(snapshot, cell, CHAIN(0x1100, 0x2000, 0x3000));
	cell = assert_sums(snapshot, BY_SPOT, count, cycles);
	ck_assert_uint_eq(cell->count, heavy);
	ck_assert_uint_eq(spot_start(cell->key.spot), DATA + 4096);
	ck_assert_uint_eq(spot_size(cell->key.spot), 4096);
}
