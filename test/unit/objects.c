/* From allocations, faults and samples to objects, and to the remote share on supposed nodes. */
#include "common/ui/routes.h"
#include "test/unit/scene.h"

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)
#define CODE UINT64_C(0x400000)

static void start(void)
{
	scene_start(WITH_IBS);
	scene_map_code(CODE, CODE + MIB, "/bin/x");
	scene_map(HEAP, HEAP + 65536 * MIB, "");
	scene_event(EVENT_OBJECT, .object.event = OBJECT_WATCHING);
}

static void change(enum object_event event, int tid, uint64_t offset, uint64_t size, uint64_t site)
{
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = tid,
		    .object = { event, event == OBJECT_TOUCH ? 16 : 0, HEAP + offset, size, 1,
				&(uint64_t){ CODE + site } });
}

static void touch(int tid, uint64_t from, uint64_t until)
{
	for (uint64_t at = from; at < until; at += 16 * UINT64_C(4096))
		change(OBJECT_TOUCH, tid, at, 1, 0x100);
}

static void use(int tid, uint64_t from, uint64_t until)
{
	for (uint64_t at = from; at < until; at += MIB / 8)
		scene_loads(1, .tid = tid, .addr = HEAP + at);
}

TEST(a_sample_goes_to_the_block_that_had_its_address_then)
{
	start();
	change(OBJECT_BLOCK, SCENE_PID, 0, 4 * MIB, 0x10);
	use(SCENE_PID, 0, 4 * MIB);
	change(OBJECT_FREE, SCENE_PID, 0, 0, 0);
	use(SCENE_PID, 0, MIB);
	change(OBJECT_BLOCK, SCENE_PID, 0, 2 * MIB, 0x20);
	use(SCENE_PID, 0, 2 * MIB);
	scene_close();
	ck_assert_double_eq_tol(scene_show(view_objects)->named_pct, 100.0 * 6 / 7, 0.01);
	assert_figure(0, COL_OBJECT_SIZE, 4 * MIB);
	assert_figure(0, COL_SAMPLES, 32);
	assert_figure(1, COL_OBJECT_SIZE, 2 * MIB);
	assert_figure(1, COL_SAMPLES, 16);
	assert_shown(2, COL_OBJECT, "[anon]");
}

TEST(a_process_that_reports_no_more_keeps_its_first_touches_and_loses_its_blocks)
{
	start();
	change(OBJECT_BLOCK, SCENE_PID, 0, 4 * MIB, 0x10);
	touch(SCENE_PID, 0, 4 * MIB);
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = SCENE_PID,
		    .object = { OBJECT_FREE, .size = GUEST_ADDRESS - 1 });
	use(SCENE_PID, 0, 4 * MIB);
	scene_close();
	scene_show(view_objects);
	assert_shown(0, COL_OBJECT_KIND, "touched");
	assert_figure(0, COL_SAMPLES, 32);
}

TEST(a_call_chain_that_ends_early_does_not_split_its_object)
{
	start();
	change(OBJECT_BLOCK, SCENE_PID, 0, MIB, 0x10);
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = SCENE_PID,
		    .object = { OBJECT_BLOCK, 0, HEAP + MIB, MIB, 2,
				(uint64_t[]){ CODE + 0x10, CODE + 0x20 } });
	use(SCENE_PID, 0, 2 * MIB);
	scene_close();
	scene_show(view_objects);
	assert_figure(0, COL_OBJECT_SIZE, 2 * MIB);
	assert_figure(0, COL_SAMPLES, 16);
}

static void allocate_through(uint64_t offset, uint64_t caller)
{
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = SCENE_PID,
		    .object = { OBJECT_BLOCK, 0, HEAP + offset, MIB, 2,
				(uint64_t[]){ CODE + 0x10, CODE + caller } });
}

static const struct view *const object_lists[] = { &view_objects, &view_callers };

/* An object is named by the caller only while another comes from the same line. */
TEST_EACH(a_window_stays_with_its_object_when_the_name_changes, object_lists)
{
	const struct route *route = route_find(object_lists[_i], KEY_RETURN);
	struct query query = { route->to };
	const struct table *table;

	start();
	allocate_through(0, 0x20);
	use(SCENE_PID, 0, MIB);
	scene_close();
	table = scene_show(*object_lists[_i]);
	ck_assert(route_focus(route, table, &table->all.items[0], &query.focus));

	allocate_through(MIB, 0x30);
	use(SCENE_PID, 0, MIB / 2);
	use(SCENE_PID, MIB, 2 * MIB);
	scene_close();
	scene_query(query);
	assert_near(scene_sum(COL_SAMPLES), 4);

	use(SCENE_PID, MIB, 2 * MIB);
	scene_close();
	table = scene_query(query);
	ck_assert_uint_eq(scene_rows(), 0);
	if (query.focus.object)
		assert_has(table->notice, "No access to this object");
}

TEST(one_thread_that_placed_the_parts_of_four_leaves_three_remote_on_four_nodes)
{
	start();
	change(OBJECT_BLOCK, SCENE_PID, 0, 64 * MIB, 0x10);
	touch(SCENE_PID, 0, 64 * MIB);
	for (int i = 0; i < 4; i++)
		use(SCENE_PID + i, 16 * MIB * (uint64_t)i, 16 * MIB * (uint64_t)(i + 1));
	scene_close();
	scene_show(view_objects, .what_if = 4);
	assert_figure(0, COL_WHATIF_PCT, 75);
	scene_show(view_processes, .what_if = 2);
	assert_figure(0, COL_WHATIF_PCT, 50);
	scene_show(view_processes);
	assert_unmeasured(0, COL_WHATIF_PCT);
}

TEST(memory_whose_first_touch_was_not_seen_is_not_put_down_to_the_thread_that_was)
{
	start();
	change(OBJECT_BLOCK, SCENE_PID, 0, 64 * MIB, 0x10);
	touch(SCENE_PID, 0, 16 * MIB);
	use(SCENE_PID, 0, 16 * MIB);
	use(SCENE_PID + 1, 16 * MIB, 64 * MIB);
	scene_close();
	scene_show(view_objects, .what_if = 2);
	assert_unmeasured(0, COL_WHATIF_PCT);
}

TEST(the_copies_that_many_children_make_of_their_parents_blocks_are_bounded)
{
	start();
	for (uint64_t i = 0; i < 65536; i++)
		change(OBJECT_BLOCK, SCENE_PID, i * 4096, 4096, 0x10);
	for (int child = 200; child < 220; child++) {
		scene_fork(child, SCENE_PID);
		for (uint64_t i = 0; i < 65536; i += 32)
			scene_event(EVENT_OBJECT, .pid = child, .tid = child,
				    .object = { OBJECT_FREE, .address = HEAP + i * 4096 });
	}
	use(SCENE_PID, 0, MIB);
	scene_close();
	assert_has(scene_show(view_objects)->notice, "were lost");
	assert_shown(0, COL_OBJECT_KIND, "block");
}

TEST(a_flood_of_blocks_is_cut_off_and_that_is_said)
{
	start();
	for (uint64_t i = 0; i < 800000; i++)
		change(OBJECT_BLOCK, SCENE_PID, i * 4096, 4096, 0x10);
	use(SCENE_PID, 0, MIB);
	scene_close();
	assert_has(scene_show(view_objects)->notice, "were lost");
	ck_assert_double_lt(scene_number(0, COL_OBJECT_SIZE), 800000 * 4096.0);
}
