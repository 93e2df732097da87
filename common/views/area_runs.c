/* One area, as runs of adjacent pages that are on one node. */
#include "common/lookup/lookups.h"
#include "common/views/views.h"

#define NOTABLE_INEXACT 0.1

static int compare_address(const void *key, const void *item)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct row *row = item;

	return address < row->start ? -1 : address >= row->end;
}

/* A spot that spans several runs goes to the first on its own node. */
static struct row *find_row(struct table *table, const struct cell *cell)
{
	const uint64_t spot = spot_start(cell->key.spot), end = spot + spot_size(cell->key.spot);
	const uint64_t start = MAX(spot, table->all.items[0].start);
	struct row *first = start < end && !(cell->key.flags & SAMPLE_INEXACT)
				    ? bsearch(&start, table->all.items, table->all.count,
					      sizeof(struct row), compare_address)
				    : NULL;

	for (struct row *row = first; row && row <= vec_last(&table->all) && row->start < end;
	     row++)
		if (row->mem_node == cell->key.mem_node)
			return row;
	return first;
}

static void add_runs(struct table *table, const struct residency *residency)
{
	vec_each(run, &residency->runs) {
		struct row *row = table_row(table, run->start);

		row->start = run->start;
		row->end = run->end;
		row->mem_node = topology_find(&table->snapshot->topology, run->node);
		row->label = run->node == MIXED_NODES ? "mixed" : NULL;
	}
	if (!residency->exact)
		table->notice = "The area is too large to ask for every page, so the bounds are "
				"approximate.";
}

static void note_inexact(struct table *table)
{
	double all = 0, inexact = 0;

	vec_each(cell, &table->snapshot->cells[BY_BAND]) {
		if (table_wants_cell(table, cell)) {
			all += cell->weight;
			inexact += cell->key.flags & SAMPLE_INEXACT ? cell->weight : 0;
		}
	}
	if (inexact > NOTABLE_INEXACT * all)
		table->notice = arena_printf(
			table->text,
			"%.0f%% of its samples do not tell their page, and are left out.",
			100 * inexact / all);
}

static void fill(struct table *table)
{
	const struct focus *focus = &table->query.focus;
	const struct question question = {
		ABOUT_RUNS, focus->pid, .mapping = { .start = focus->start, .end = focus->end }
	};
	const struct answer *answer = NULL;

	table->subtitle = table_area_title(table);
	if (table->inputs.lookups && focus->end)
		answer = lookups_ask(table->inputs.lookups, hash_mix(focus->area << 32, focus->end),
				     &question);
	if (table->snapshot->origin.recorded)
		table->notice =
			"A recording does not say where the pages were that it did not sample.";
	else if (!focus->end)
		table->notice = "This is not one of the process's mappings.";
	else if (!answer)
		table->notice = "Asking where its pages are...";
	else if (!answer->residency.known)
		table->notice =
			"Its pages cannot be looked up: the process has gone, or is not yours.";
	else
		add_runs(table, &answer->residency);
	if (!table->all.count)
		return;
	table_fold(table, BY_SPOT, find_row);
	note_inexact(table);
}

/* clang-format off */
const struct view view_area_runs = {
	.name = "area-runs",
	.slots = (const struct slot[]){
		{ COL_START }, { COL_SIZE }, { COL_PAGE_NODE }, { COL_ACCESS_PCT },
		SLOTS_OF_STALLS(RANK_MAIN), SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_START, .width = 16 }, { COL_SIZE, .width = 8 }, { COL_PAGE_NODE, .width = 8 },
		{ COL_ACCESS_PCT, .width = 11 }, { COL_LATENCY_NS, .width = 11 }, { 0 } },
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_PAGE_NODE),
	.needs.lookups = true,
	.dump_style = DUMP_SUBTITLE_FOR_TITLES,
	.fill = fill,
	.title = "Break down of memory area for physical memory on node",
};
/* clang-format on */
