#include "common/table/builder.h"

#include "common/table/diff.h"

/* Asking puts the task into a resctrl group of ours, until a view that has no use for it. */
static const struct cache_use *
watch_cache_use(struct lookups *lookups, const struct snapshot *snapshot, const struct query *query)
{
	const struct focus *focus = &query->focus;
	const struct answer *answer = NULL;

	if (!query->view->needs.cache_use)
		lookups_release_cache(lookups);
	else if (!focus_has_exited(focus, snapshot))
		answer = lookups_ask(lookups, hash_mix(focus->process << 32, focus->thread),
				     &(struct question){ ABOUT_CACHE_USE, focus->pid, focus->tid });
	return answer ? answer->cache_use : NULL;
}

static void build(struct table_builder *builder, struct table *table,
		  const struct snapshot *snapshot, const struct query *query)
{
	const struct view_needs *needs = &query->view->needs;
	struct view_inputs inputs = { .lookups = needs->lookups ? builder->lookups : NULL };

	if (needs->page_usage) {
		builder->pages.piece_bytes = topology_page_bytes(&snapshot->topology);
		builder->pages.pages = true;
		page_usage_add(&builder->pages, snapshot);
		inputs.pages = &builder->pages;
	}
	if (builder->lookups)
		inputs.cache_use = watch_cache_use(builder->lookups, snapshot, query);
	table_build(table, needs->evidence ? evidence_add(&builder->evidence, snapshot) : snapshot,
		    query, &inputs);
}

static void forget_outdated(struct table_builder *builder, const struct table *table)
{
	vec_each(position, &table->outdated_uses) {
		struct page_use *use = &builder->pages.list.items[*position];

		use->count = use->weight = 0;
	}
}

/* Some columns ask only when they are read, so that the screen asks only of the rows in sight. */
static void read_lazy_columns(const struct table *table)
{
	for (const struct slot *slot = table->slots; slot->column; slot++)
		if (column_get(slot->column)->looks_up)
			vec_each(row, &table->rows)
				column_read(slot->column, table, *row);
}

/* An answer can lead to more questions, but each is asked only once for a snapshot. */
static void complete(struct table_builder *builder, struct table *table,
		     const struct snapshot *snapshot, const struct query *query)
{
	build(builder, table, snapshot, query);
	for (bool patient = builder->lookups; patient;) {
		read_lazy_columns(table);
		if (!lookups_are_pending(builder->lookups))
			break;
		patient = lookups_await(builder->lookups);
		table_free(table);
		lookups_collect(builder->lookups);
		build(builder, table, snapshot, query);
	}
}

/* The process of that name that ran longest; or else a number that none has. */
static uint64_t find_namesake(const struct snapshot *snapshot, const char *name)
{
	const struct snap_task *found = NULL;

	vec_each(process, &snapshot->processes)
		if (strcmp(process->name, name) == 0 && (!found || process->run_ns > found->run_ns))
			found = process;
	return found ? found->serial : UINT64_MAX;
}

static void compare_runs(const struct baseline *baseline, struct table *table)
{
	struct query query = { table->query.view, table->query.focus,
			       .what_if = table->query.what_if };
	struct table *before;

	if (!baseline || table->query.alone)
		return;
	if (!query.view->compares || query.focus.thread || query.focus.area) {
		if (table->query.on_screen)
			table_add_notice(table, "This window shows the later run alone.");
		return;
	}
	if (query.focus.process)
		query.focus.process = find_namesake(baseline->snapshot, query.focus.name);
	before = xcalloc(1, sizeof(*before));
	complete(&(struct table_builder){ baseline->lookups }, before, baseline->snapshot, &query);
	diff_apply(table, before);
}

void builder_build(struct table_builder *builder, struct table *table,
		   const struct snapshot *snapshot, const struct query *query)
{
	build(builder, table, snapshot, query);
	forget_outdated(builder, table);
	compare_runs(builder->baseline, table);
}

void builder_build_complete(struct table_builder *builder, struct table *table,
			    const struct snapshot *snapshot, const struct query *query)
{
	complete(builder, table, snapshot, query);
	forget_outdated(builder, table);
	compare_runs(builder->baseline, table);
}

bool builder_free(struct table_builder *builder)
{
	evidence_free(&builder->evidence);
	page_usage_free(&builder->pages);
	return !builder->lookups || lookups_free(builder->lookups);
}
