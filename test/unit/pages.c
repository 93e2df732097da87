/* The pages and sharing views. */
#include "common/advice/page_usage.h"
#include "common/util/pagesize.h"
#include "test/unit/scene.h"

#define HEAP UINT64_C(0x7f0000000000)

static void start(void)
{
	scene_start(WITH_IBS);
	scene_depth(DEPTH_TOUCHES);
	scene_map(HEAP, HEAP + (UINT64_C(8) << 30), "");
}

TEST(a_page_cools_by_half_in_ten_seconds_and_a_local_one_has_no_row)
{
	start();
	scene_loads(80, .addr = HEAP + 8, .node = 1);
	for (int second = 0; second < 10; second++) {
		scene_close();
		scene_show(view_pages);
		scene_loads(500, .addr = HEAP + 0x5000, .node = 0);
	}
	scene_loads(60, .addr = HEAP + 0x1008, .node = 1);
	scene_loads(99, .addr = HEAP + 0x2008, .node = 1, .flags = SAMPLE_INEXACT);
	scene_close();
	scene_show(view_pages);
	/* The screen builds a table again whenever a name comes in. */
	scene_show(view_pages);
	ck_assert_uint_eq(scene_rows(), 2);
	assert_shown(0, COL_ADDR, "7F0000001000");
	assert_figure(0, COL_HOTNESS, 60);
	assert_figure(0, COL_PAGE_NODE, 1);
	assert_figure(1, COL_HOTNESS, 40);
	assert_figure(1, COL_SAMPLES, 0);
	assert_shown(1, COL_PAGE_SIZE, "~4K");
}

TEST(accumulated_samples_count_once)
{
	start();
	for (uint64_t page = 0; page < 2; page++) {
		scene_loads(10, .addr = HEAP + page * page_bytes(), .node = 1);
		scene_accumulate();
		scene_show(view_pages);
	}
	assert_figure(0, COL_HOTNESS, 50);
}

TEST(the_hottest_page_outlasts_a_million_others)
{
	start();
	for (uint64_t page = 1; page <= 1000000; page++) {
		scene_loads(1, .addr = HEAP + (page % 1000 ? page : 0) * page_bytes(), .node = 1);
		if (page % 50000)
			continue;
		scene_close();
		scene_show(view_pages);
	}
	assert_shown(0, COL_ADDR, "7F0000000000");
	ck_assert_uint_le(scene_show(view_pages)->inputs.pages->list.count, 65536);
}

static void show_sharing(void)
{
	scene_close();
	scene_show(view_sharing);
}

TEST(a_line_is_not_shared_if_it_is_only_read_or_has_one_user)
{
	start();
	scene_loads(9, .addr = HEAP, .tid = 1, .cpu = 0);
	scene_loads(9, .addr = HEAP, .tid = 2, .cpu = 2);
	scene_samples(9, .op = OP_STORE, .addr = HEAP + 64, .tid = 1, .cpu = 0);
	scene_samples(9, .op = OP_STORE, .addr = HEAP + 128, .tid = 4, .cpu = 0);
	scene_samples(9, .op = OP_STORE, .addr = HEAP + 128, .tid = 4, .cpu = 2);
	scene_loads(9, .addr = HEAP + 64, .tid = 2, .cpu = 2, .flags = SAMPLE_INEXACT);
	show_sharing();
	ck_assert_uint_eq(scene_rows(), 0);
}

TEST(a_line_that_stays_on_one_node_comes_after_those_that_cross)
{
	start();
	scene_samples(99, .op = OP_STORE, .addr = HEAP, .tid = 1, .cpu = 0);
	scene_loads(99, .addr = HEAP + 8, .tid = 2, .cpu = 1);
	scene_samples(9, .op = OP_STORE, .addr = HEAP + 64, .tid = 1, .cpu = 0);
	scene_loads(9, .addr = HEAP + 64, .tid = 3, .cpu = 2);
	show_sharing();
	ck_assert_uint_eq(scene_rows(), 4);
	assert_shown(0, COL_LINE_CROSSES, "yes");
	assert_shown(2, COL_LINE_CROSSES, "no");
	assert_shown(2, COL_SHARING, "false");
}

TEST(a_bystander_makes_a_truly_shared_line_falsely_shared_too)
{
	start();
	scene_loads(9, .addr = HEAP + 4, .tid = 1, .cpu = 0, .flags = SAMPLE_MODIFIES);
	scene_loads(8, .addr = HEAP + 4, .tid = 2, .cpu = 2);
	scene_loads(7, .addr = HEAP + 60, .tid = 3, .cpu = 3);
	show_sharing();
	ck_assert_uint_eq(scene_rows(), 3);
	assert_shown(0, COL_SHARING, "both");
	assert_figure(0, COL_WRITES, 9);
	assert_figure(2, COL_OFFSET, 60);
	assert_figure(2, COL_TID, 3);
}

TEST(hitm_shows_a_line_whose_writer_was_not_sampled)
{
	start();
	scene_loads(5, .addr = HEAP, .level = LEVEL_REMOTE_CACHE, .flags = SAMPLE_HITM);
	scene_loads(5, .addr = HEAP + 64, .level = LEVEL_PEER_CACHE, .flags = SAMPLE_HITM);
	show_sharing();
	ck_assert_uint_eq(scene_rows(), 2);
	assert_shown(1, COL_LINE_CROSSES, "no");
	assert_figure(0, COL_HITM, 5);
	assert_unmeasured(0, COL_SHARING);
}

TEST(processes_share_a_line_by_its_physical_address_and_not_its_virtual_one)
{
	start();
	scene_fork(101, SCENE_PID);
	scene_samples(9, .op = OP_STORE, .addr = HEAP, .phys = 0x1000);
	scene_loads(9, .addr = HEAP + 8, .phys = 0x2008, .pid = 101, .cpu = 2);
	scene_loads(4, .addr = HEAP + 0x7010, .phys = 0x1010, .pid = 101, .cpu = 2);
	show_sharing();
	ck_assert_uint_eq(scene_rows(), 2);
	assert_shown(1, COL_SHARING, "false");
	assert_shown(1, COL_ADDR, "7F0000007000");
}

TEST(a_shared_line_outlasts_a_flood_of_others)
{
	start();
	for (uint64_t line = 1; line < 300000; line++) {
		scene_loads(1, .addr = HEAP + line * 64);
		scene_samples(line % 3000 == 0, .op = OP_STORE, .addr = HEAP, .tid = 1, .cpu = 0);
		scene_samples(line % 3000 == 0, .op = OP_STORE, .addr = HEAP + 8, .tid = 2,
			      .cpu = 2);
	}
	show_sharing();
	ck_assert_uint_eq(scene_rows(), 2);
	assert_figure(0, COL_SAMPLES, 99);
}
