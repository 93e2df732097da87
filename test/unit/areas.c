/* From a maps file and mapping events to the rows of the areas view. */
#include "common/model/areas.h"
#include "common/sys/maps.h"
#include "test/unit/scene.h"

static void show(void)
{
	scene_close();
	scene_show(view_areas);
}

static void assert_area(const char *start, double size, double samples)
{
	assert_figure(scene_find(COL_START, start), COL_SIZE, size);
	assert_figure(scene_find(COL_START, start), COL_SAMPLES, samples);
}

TEST(an_address_belongs_to_its_mapping_the_kernel_or_nothing)
{
	scene_start(WITH_IBS);
	scene_map(0x1000, 0x2000, "");
	scene_loads(2, .addr = 0x1000);
	scene_loads(3, .addr = 0x1fff);
	scene_loads(1, .addr = 0xfff);
	scene_loads(1, .addr = 0x2000);
	scene_loads(3, .addr = 0xffff888000000000);
	show();
	assert_shown(0, COL_NAME, "[anon]");
	assert_figure(0, COL_ACCESS_PCT, 50);
	assert_shown(1, COL_NAME, "[kernel]");
	assert_unmeasured(1, COL_SIZE);
	assert_shown(2, COL_NAME, "[unknown]");
	assert_figure(2, COL_SAMPLES, 2);
}

TEST(a_mapping_is_right_past_4_gib)
{
	const uint64_t start = 0x7f0000000000, gib = 1 << 30;

	scene_start(WITH_IBS);
	scene_map(start, start + 6 * gib, "");
	for (uint64_t at = 0; at < 6; at++)
		scene_loads(1, .addr = start + at * gib, .node = at >= 3);
	show();
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_SIZE, "6G");
	assert_figure(0, COL_REMOTE_PCT, 50);
}

TEST(a_heap_or_a_stack_that_grows_keeps_its_row)
{
	scene_start(WITH_IBS);
	scene_map(0x1000, 0x2000, "[heap]");
	scene_map(0xf000, 0x10000, "[stack]");
	scene_loads(1, .addr = 0x1000);
	scene_loads(1, .addr = 0xf000);
	scene_map(0x1000, 0x5000, "[heap]");
	scene_map(0xd000, 0x10000, "[stack]");
	scene_loads(1, .addr = 0x4000);
	scene_loads(2, .addr = 0xd000);
	show();
	ck_assert_uint_eq(scene_rows(), 2);
	assert_area("1000", 0x4000, 2);
	assert_area("D000", 0x3000, 3);
}

TEST(a_mapping_inside_another_splits_it)
{
	scene_start(WITH_IBS);
	scene_map(0x1000, 0x9000, "");
	scene_map(0x3000, 0x4000, "/file");
	scene_loads(1, .addr = 0x2fff);
	scene_loads(2, .addr = 0x3000);
	scene_loads(3, .addr = 0x4000);
	show();
	assert_area("1000", 0x2000, 1);
	assert_area("3000", 0x1000, 2);
	assert_area("4000", 0x5000, 3);
}

TEST(an_unmapped_area_keeps_its_samples_and_takes_no_more)
{
	scene_start(WITH_IBS);
	scene_map(0x1000, 0x2000, "/gone");
	scene_loads(4, .addr = 0x1000);
	scene_event(EVENT_UNMAP, .pid = SCENE_PID, .mapping = { 0x1000, 0x2000 });
	scene_loads(1, .addr = 0x1000);
	scene_accumulate();
	scene_map(0x1000, 0x2000, "/next");
	scene_loads(2, .addr = 0x1000);
	show();
	assert_figure(scene_find(COL_NAME, "/gone"), COL_SAMPLES, 4);
	assert_figure(scene_find(COL_NAME, "[unknown]"), COL_SAMPLES, 1);
	assert_figure(scene_find(COL_NAME, "/next"), COL_SAMPLES, 2);
}

TEST(a_child_has_its_own_copy_of_the_mappings)
{
	scene_start(WITH_IBS);
	scene_map(0x1000, 0x2000, "[heap]");
	scene_fork(200, SCENE_PID);
	scene_map(0x1000, 0x3000, "[heap]");
	scene_loads(1, .addr = 0x1000);
	scene_loads(1, .addr = 0x1000, .pid = 200);
	show();
	assert_figure(scene_find(COL_PID, "100"), COL_SIZE, 0x2000);
	assert_figure(scene_find(COL_PID, "200"), COL_SIZE, 0x1000);
}

TEST(any_run_of_mappings_agrees_with_a_page_table)
{
	enum { PAGES = 64 };
	static const char *const names[] = { "[unknown]", "a", "b", "c" };
	int truth[PAGES] = { 0 };
	unsigned int seed = 1;
	struct space space = { 0 };
	struct areas areas;

	areas_init(&areas);
	for (int step = 0; step < 5000; step++) {
		const uint64_t first = (uint64_t)rand_r(&seed) % PAGES,
			       length = 1 + (uint64_t)rand_r(&seed) % 16;
		const uint64_t end = MIN(first + length, PAGES);
		const int kind = rand_r(&seed) % 4;
		int wrong = 0;

		if (kind)
			space_map(&space, &areas,
				  &(struct mapping){ first << 12, end << 12, .name = names[kind] });
		else
			space_unmap(&space, &areas, first << 12, end << 12);
		areas_collect(&areas, NULL);
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct area *area =
				pool_get(&areas.pool, space_find(&space, page << 12));

			if (page >= first && page < end)
				truth[page] = kind;
			wrong += strcmp(area->mapping.name, names[truth[page]]) != 0;
		}
		ck_assert_msg(!wrong, "%d pages are wrong after step %d", wrong, step);
	}
	ck_assert_uint_eq(areas.pool.objects.count - areas.pool.vacant.count,
			  AREA_FIRST + space.areas.count);
	space_clear(&space);
	pool_free(&areas.pool);
}

static void update(struct maps *maps, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	const struct sink sink = scene_sink();

	maps_update(maps, copy, SCENE_PID, &sink);
}

/* What the resolver does with a sample. */
static void touch(struct maps *maps, uint64_t address)
{
	struct region *region = maps_find(maps, address);
	const struct sink sink = scene_sink();

	if (region)
		maps_announce(region, &(struct event){ .pid = SCENE_PID }, &sink);
	scene_loads(1, .addr = address);
}

TEST(a_maps_file_is_read_whole)
{
	struct maps maps = { 0 };
	const struct region *region;

	scene_start(WITH_IBS);
	update(&maps, "00400000-00403000 r-xp 00001000 103:0a 1234       /a b/c (deleted)\n"
		      "00402000-00404000 rw-p 00000000 00:00 0 \n"
		      "not a mapping\n"
		      "7f0000000000-7f0180000000 ---p 00000000 00:00 0 \n"
		      "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0    [vsyscall]\n"
		      "ffffffffff700000-ffffffffff701000 r");
	ck_assert_uint_eq(maps.regions.count, 3);
	region = maps_find(&maps, 0x402fff);
	ck_assert_str_eq(region->mapping.name, "/a b/c (deleted)");
	ck_assert(region->readable && region->mapping.executable);
	ck_assert(region->mapping.offset == 0x1000 && region->mapping.inode == 1234);
	ck_assert_uint_eq(region->mapping.device, 259 << 20 | 10);
	region = maps_find(&maps, 0x7f017fffffff);
	ck_assert(!region->readable && !*region->mapping.name);
	ck_assert_ptr_null(maps_find(&maps, 0x403000));
	maps_free(&maps);
}

TEST(rereading_the_maps_follows_growth_and_removal)
{
	struct maps maps = { 0 };

	scene_start(WITH_IBS);
	update(&maps, "1000-2000 rw-p 0 00:00 0 [heap]\n8000-9000 rw-p 0 00:00 0\n");
	touch(&maps, 0x1000);
	touch(&maps, 0x8000);
	update(&maps, "1000-4000 rw-p 0 00:00 0 [heap]\n");
	touch(&maps, 0x3000);
	touch(&maps, 0x8000);
	show();
	assert_area("1000", 0x3000, 2);
	assert_area("8000", 0x1000, 1);
	assert_figure(scene_find(COL_NAME, "[unknown]"), COL_SAMPLES, 1);
	maps_free(&maps);
}

TEST(what_a_mapping_gave_up_takes_no_more_samples)
{
	struct maps maps = { 0 };

	scene_start(WITH_IBS);
	update(&maps, "1000-4000 rw-p 0 00:00 0 [heap]\n8000-b000 rw-p 0 00:00 0\n");
	touch(&maps, 0x1000);
	touch(&maps, 0x8000);
	update(&maps, "1000-2000 rw-p 0 00:00 0 [heap]\na000-b000 rw-p 0 00:00 0\n");
	touch(&maps, 0x3000);
	touch(&maps, 0x8000);
	show();
	assert_area("1000", 0x1000, 1);
	assert_area("A000", 0x1000, 1);
	assert_figure(scene_find(COL_NAME, "[unknown]"), COL_SAMPLES, 2);
	maps_free(&maps);
}
