#include "common/table/builder.h"

#include "common/table/diff.h"
#include "common/table/past.h"

/* Each service that is examined has its page tables walked. */
#define MOST_EXAMINED 32
#define MOST_EXAMINED_UNASKED 3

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

/* Takes the answers that there are, and notes the questions. */
static void look_up_policies(struct table_builder *builder, bool recorded, enum subject subject)
{
	vec_each(entry, &builder->policies.services) {
		const struct answer *answer;

		/* The pid of a process that has gone may be another's by now. */
		if (entry->ended && !recorded)
			continue;
		answer = lookups_ask(builder->lookups, entry->service + builder->generation,
				     &(struct question){ subject, entry->root, .pids = entry->pids,
							 .pid_count = entry->pid_count,
							 entry->state });
		entry->pending = !answer;
		entry->constraints = answer ? answer->constraints : NULL;
	}
}

static void advise_on(struct table_builder *builder, const struct snapshot *snapshot,
		      const struct advice_scope *scope, enum subject subject)
{
	advice_free(&builder->advice);
	policy_inventory_free(&builder->policies);
	snapshot = evidence_add(&builder->evidence, snapshot);
	if (builder->lookups) {
		advice_list_needs(&builder->policies, snapshot, scope);
		look_up_policies(builder, snapshot->origin.recorded, subject);
	}
	advise(&builder->advice, snapshot, &builder->policies, scope);
}

const struct advice *builder_advise(struct table_builder *builder, const struct snapshot *snapshot,
				    const struct query *query)
{
	const size_t count = snapshot->processes.count + snapshot->idle.count;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_FREE bool *wanted = xcalloc(count, sizeof(bool));
	/* One interval of a run that could read policies is judged as it was live. */
	const bool as_live = !query->summary && snapshot->intervals <= 1 && snapshot->inventory;
	const struct advice_scope scope = { wanted, query->focus.pid,
					    query->unasked ? MOST_EXAMINED_UNASKED : MOST_EXAMINED,
					    snapshot->origin.recorded || query->summary, as_live };

	for (size_t i = 0; i < count; i++)
		wanted[i] =
			focus_has_process(&query->focus, snapshot_any_process(snapshot, i), &arena);
	if (snapshot->past) {
		advice_free(&builder->advice);
		past_advise(&builder->advice, snapshot, &query->focus);
	} else {
		advise_on(builder, snapshot, &scope,
			  query->unasked ? ABOUT_SMALL_CONSTRAINTS : ABOUT_CONSTRAINTS);
	}
	if (query->doubt && builder->advice.verdict == VERDICT_HEALTHY)
		builder->advice.verdict = VERDICT_UNKNOWN;
	return &builder->advice;
}

const struct advice *builder_advise_complete(struct table_builder *builder,
					     const struct snapshot *snapshot,
					     struct advice_scope scope)
{
	scope.most_examined = MOST_EXAMINED;
	advise_on(builder, snapshot, &scope, ABOUT_CONSTRAINTS);
	if (lookups_are_pending(builder->lookups)) {
		lookups_await(builder->lookups);
		advise_on(builder, snapshot, &scope, ABOUT_CONSTRAINTS);
	}
	return &builder->advice;
}

void builder_forget(struct table_builder *builder)
{
	advice_free(&builder->advice);
	evidence_free(&builder->evidence);
	builder->generation++;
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
	if (needs->advice) {
		inputs.advice = builder_advise(builder, snapshot, query);
		/* As the user called us, but from any folder; or NULL. */
		if (!builder->program && strchr(program_invocation_name, '/'))
			builder->program = realpath("/proc/self/exe", NULL);
		inputs.program = builder->program;
		snapshot = inputs.advice->snapshot;
	}
	table_build(table, snapshot, query, &inputs);
	if (needs->advice && query->doubt)
		table_add_notice(table, query->doubt);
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
		table_free(table);
		patient = lookups_await(builder->lookups);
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
			       .what_if = table->query.what_if, .layout = table->query.layout };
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
	if (baseline->snapshot->past && baseline->snapshot->past->note)
		table_add_notice(table, arena_printf(table->text, "Before: %s",
						     baseline->snapshot->past->note));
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
	if (table->inputs.advice && builder->record_policies)
		builder->record_policies(builder->annotator, &builder->policies,
					 snapshot->until_ns);
	forget_outdated(builder, table);
	compare_runs(builder->baseline, table);
}

bool builder_free(struct table_builder *builder)
{
	advice_free(&builder->advice);
	policy_inventory_free(&builder->policies);
	free(builder->program);
	evidence_free(&builder->evidence);
	page_usage_free(&builder->pages);
	return !builder->lookups || lookups_free(builder->lookups);
}
