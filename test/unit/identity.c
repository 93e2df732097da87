/* What a row stands for does not depend on the pids and addresses of its run. */
#include "test/unit/scene.h"

#include "common/views/views.h"

static const struct view *const views[] = { &view_processes, &view_threads, &view_areas,
					    &view_functions, &view_callchains };

/* Of the one row of a run in which a process uses one file from another. */
static uint64_t identity_in_run(const struct view *view, int pid, const char *name,
				const char *file)
{
	const uint64_t base = (uint64_t)pid << 24;
	const struct table *table;

	scene_start(WITH_IBS);
	scene_name(pid, name);
	scene_event(EVENT_MAP, .pid = pid,
		    .mapping = { base, base + 0x2000, .name = file, .executable = true });
	scene_loads(pid, .pid = pid, .ip = base + 16, .addr = base + 0x1000);
	scene_close();
	table = scene_query((struct query){ .view = view });
	ck_assert_uint_eq(scene_rows(), 1);
	return row_identity(table, table->rows.items[0]);
}

TEST_EACH(a_row_has_the_same_identity_in_another_run, views)
{
	const uint64_t first = identity_in_run(views[_i], 100, "till", "/bin/till");

	ck_assert_uint_eq(identity_in_run(views[_i], 207, "till", "/bin/till"), first);
	ck_assert_uint_ne(identity_in_run(views[_i], 100, "shop", "/bin/till"), first);
	if (views[_i]->needs.lookups)
		ck_assert_uint_ne(identity_in_run(views[_i], 100, "till", "/bin/shop"), first);
}

TEST(no_two_rows_of_a_view_of_the_machine_share_an_identity)
{
	const struct view *const of_machine[] = { &view_nodes, &view_matrix, &view_levels };

	scene_start(WITH_IBS);
	scene_close();
	for (size_t i = 0; i < ARRAY_SIZE(of_machine); i++) {
		const struct table *table = scene_query((struct query){ .view = of_machine[i] });

		ck_assert_uint_ge(scene_rows(), 2);
		vec_each(row, &table->all)
			for (const struct row *other = table->all.items; other < row; other++)
				ck_assert_uint_ne(row_identity(table, row),
						  row_identity(table, other));
	}
}
