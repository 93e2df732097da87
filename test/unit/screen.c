/* What the screen chooses to show: its columns, rows and keys. Nothing here needs a terminal. */
#include "common/export/print.h"
#include "common/ui/grid.h"
#include "common/ui/idle.h"
#include "common/ui/routes.h"
#include "common/util/text.h"
#include "common/views/views.h"
#include "test/unit/scene.h"

#define HEIGHT 20

/* One interval of one process, laid out. Its counts grow with the period. */
static struct grid lay_out(struct cursor *cursor, int width, const char *name, uint64_t period)
{
	static struct arena kept;
	struct grid grid;

	scene_name(SCENE_PID, name);
	scene_loads(10, .latency = 300);
	scene_samples(10, .measure = MEASURE_RMA, .period = period);
	scene_samples(10, .measure = MEASURE_LMA, .period = period);
	scene_close();
	grid_lay_out(&grid, scene_show(view_processes, .on_screen = true), cursor, width, HEIGHT);
	/* The next table frees this one's slots. */
	for (size_t i = 0; i < grid.count; i++)
		grid.columns[i].slot = arena_copy(&kept, grid.columns[i].slot, sizeof(struct slot));
	return grid;
}

static void assert_same_columns(const struct grid *a, const struct grid *b, bool same_places)
{
	ck_assert_uint_eq(a->count, b->count);
	for (size_t i = 0; i < a->count; i++) {
		ck_assert_int_eq(a->columns[i].slot->column, b->columns[i].slot->column);
		ck_assert(!same_places || a->columns[i].x == b->columns[i].x);
	}
}

TEST(columns_do_not_come_back_when_figures_shrink)
{
	struct cursor cursor = { 0 }, fresh = { 0 };
	struct grid large, small;

	scene_start(WITH_COUNTERS);
	large = lay_out(&cursor, 80, "load", UINT64_C(1) << 44);
	small = lay_out(&cursor, 80, "load", 1000);
	assert_same_columns(&large, &small, true);
	ck_assert_uint_gt(lay_out(&fresh, 80, "load", 1000).count, small.count);
	ck_assert_uint_gt(lay_out(&cursor, 160, "load", 1000).count, small.count);
}

TEST(a_long_process_name_takes_no_column_away)
{
	struct cursor cursor = { 0 };
	struct grid before, after;

	scene_start(WITH_COUNTERS);
	before = lay_out(&cursor, 80, "load", 1000);
	after = lay_out(&cursor, 80, "kworker/u8:0-ext4-rsv-conversion", 1000);
	assert_same_columns(&before, &after, false);
}

TEST(a_wide_terminal_has_the_command_line_before_the_rarer_latencies)
{
	struct cursor cursor = { 0 };
	struct grid grid;

	scene_start(WITH_COUNTERS);
	grid = lay_out(&cursor, 200, "load", 1000);
	ck_assert(grid_has_column(&grid, COL_PROCESS_CMDLINE));
	ck_assert(grid_has_column(&grid, COL_LATENCY_NS));
	ck_assert(!grid_has_column(&grid, COL_P99_NS));
	grid = lay_out(&cursor, 160, "load", 1000);
	ck_assert(!grid_has_column(&grid, COL_PROCESS_CMDLINE));
}

static struct table table_without_idle(struct query query, const struct snapshot *snapshot,
				       uint64_t kept)
{
	struct table table;

	table_build(&table, snapshot, &query, NULL);
	idle_rows_hide(&table, kept);
	return table;
}

static void assert_listed(struct query query, const struct snapshot *snapshot, uint64_t kept,
			  size_t rows, int listed)
{
	struct table table = table_without_idle(query, snapshot, kept);

	ck_assert_uint_eq(table.rows.count, rows);
	ck_assert_int_eq(idle_rows_listed(&table), listed);
	table_free(&table);
}

TEST(idle_processes_are_left_out_unless_selected_or_searched_for)
{
	static const char *const names[] = { "busy", "busy", "sampled", "kworker/0:1" };
	static const uint64_t run_ns[] = { 500000000, 10000000, 1000, 1000 };
	const struct snapshot *snapshot;
	uint64_t idle;

	scene_start(WITH_IBS);
	for (int i = 0; i < (int)ARRAY_SIZE(names); i++) {
		scene_name(1 + i, names[i]);
		scene_event(EVENT_RUNTIME, .pid = 1 + i, .runtime = { run_ns[i] });
	}
	scene_loads(1, .pid = 3);
	snapshot = scene_close();
	idle = scene_show(view_processes)->rows.items[scene_find(COL_PID, "4")]->key;

	assert_listed((struct query){ &view_processes }, snapshot, 0, 3, 3);
	assert_listed((struct query){ &view_groups, .focus.grouping = GROUP_COMM }, snapshot, 0, 2,
		      3);
	assert_listed((struct query){ &view_processes }, snapshot, idle, 4, -1);
	assert_listed((struct query){ &view_processes, .search = "kworker" }, snapshot, 0, 1, 1);
}

static bool is_offered(int key, unsigned int abilities)
{
	bool offered;

	scene_start(abilities);
	offered = route_has_figures(route_find(&view_processes, key), scene_close());
	scene_end();
	return offered;
}

TEST(keys_are_offered_only_where_the_source_has_figures_for_them)
{
	ck_assert(is_offered('l', WITH_TIMER));
	ck_assert(!is_offered('v', WITH_TIMER));
	ck_assert(!is_offered('e', WITH_TIMER));
	ck_assert(!is_offered('i', WITH_TIMER));
	ck_assert(is_offered('v', WITH_IBS));
	ck_assert(is_offered('i', WITH_COUNTERS));
	ck_assert(is_offered('e', WITH_COUNTERS | CAN_WATCH_CACHES));
}

TEST(keys_about_remote_memory_are_not_offered_on_one_node)
{
	ck_assert(is_offered('p', WITH_TIMER) && is_offered('w', WITH_TIMER));
	scene_start_on(WITH_TIMER, (const struct scene_node[]){ { 0, "0-1" }, { 0 } });
	ck_assert(!route_has_figures(route_find(&view_processes, 'p'), scene_close()));
	ck_assert(!route_has_figures(route_find(&view_processes, 'w'), scene_close()));
}

TEST(t_opens_the_threads_from_a_process_s_detail)
{
	ck_assert_ptr_eq(route_find(&view_task_nodes, 't')->to, &view_threads);
	ck_assert_ptr_eq(route_find(&view_placement_nodes, 't')->to, &view_threads);
}

static char *text_of(const struct view *view, bool tidy)
{
	struct membuf buffer;

	print_text(membuf_open(&buffer), scene_show(*view), tidy);
	return membuf_close(&buffer);
}

TEST(text_on_a_terminal_drops_empty_columns_and_names_each_area_s_process)
{
	AUTO_FREE char *tidy = NULL, *piped = NULL;

	scene_start(WITH_TIMER);
	scene_name(SCENE_PID, "owner");
	scene_map(0x10000, 0x20000, "[heap]");
	scene_loads(5, .addr = 0x10000);
	scene_close();
	tidy = text_of(&view_areas, true);
	piped = text_of(&view_areas, false);
	ck_assert(strstr(tidy, " owner ") && !strstr(tidy, "LAT(ns)"));
	ck_assert(!strstr(piped, " owner ") && strstr(piped, "LAT(ns)"));
}
