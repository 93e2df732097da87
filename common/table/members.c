#include "common/table/members.h"

static void add_member(struct member_lists *lists, struct process_group group,
		       const struct snap_task *process, bool by_pss)
{
	size_t at = intmap_get_index(&lists->index, group.key);

	if (at == SIZE_MAX) {
		at = lists->groups.count;
		intmap_put_index(&lists->index, group.key, at);
		vec_add(&lists->groups, (struct member_list){ group, .memory.by_pss = by_pss });
	}
	vec_add(&lists->groups.items[at].processes, process);
	footprint_sum_add(&lists->groups.items[at].memory, &process->entry->footprint);
}

void members_collect(struct member_lists *lists, const struct table *table, enum grouping grouping)
{
	const struct snap_task *process;

	for (size_t i = 0; (process = snapshot_any_process(table->snapshot, i)); i++)
		if (process->entry && !process->entry->in_kernel &&
		    table_wants_process(table, process))
			add_member(lists, grouping_of(grouping, process, table->text), process,
				   grouping != GROUP_NONE);
	vec_each(list, &lists->groups)
		footprint_sum_finish(&list->memory, table->snapshot->inventory);
}

const struct member_list *members_find(const struct member_lists *lists, uint64_t key)
{
	const size_t at = intmap_get_index(&lists->index, key);

	return at == SIZE_MAX ? NULL : &lists->groups.items[at];
}

void members_free(struct member_lists *lists)
{
	vec_each(list, &lists->groups) {
		vec_free(&list->processes);
		footprint_sum_free(&list->memory);
	}
	vec_free(&lists->groups);
	intmap_clear(&lists->index, NULL);
}
