/* The pages that have lately served the most remote accesses. */
#include "common/advice/page_usage.h"
#include "common/lookup/lookups.h"
#include "common/table/object_names.h"
#include "common/views/views.h"

#define MOST_ROWS 512
/* A daemon may have moved the hottest since they were sampled. */
#define MOST_ASKED 2048

/* Adjacent uses: those of one page, or of the 2 MiB that a huge page would take. */
struct page_candidate {
	const struct page_use *first, *end;
	double weight;
	const struct snap_task *process;
	uint64_t size;
};

struct page_candidates {
	VEC(struct page_candidate) list;
};

static int compare_weights(const void *left, const void *right)
{
	const struct page_candidate *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->first, b->first);
}

static uint64_t page_of(const struct table *table)
{
	return topology_page_bytes(&table->snapshot->topology);
}

/* The next larger size of page, or 0 past the giant one. */
static uint64_t larger(const struct table *table, uint64_t size)
{
	return size > huge_page_of(page_of(table))
		       ? 0
		       : size / page_of(table) * huge_page_of(page_of(table));
}

static void keep_hottest(struct page_candidates *candidates, size_t most)
{
	vec_sort(&candidates->list, compare_weights);
	candidates->list.count = MIN(candidates->list.count, most);
}

static uint64_t key_of(uint64_t process, uint64_t address, uint64_t size)
{
	return hash_mix(hash_mix(0, process), spot_make(address, size));
}

static struct page_info ask(const struct table *table, const struct snap_task *process,
			    uint64_t address)
{
	const struct answer *answer = NULL;

	if (table->inputs.lookups)
		answer = lookups_ask(
			table->inputs.lookups, key_of(process->serial, address, page_of(table)),
			&(struct question){ ABOUT_PAGE, process->id, .address = address });
	return answer ? answer->page : (struct page_info){ .node = NO_NODE };
}

/* Groups the uses by the page that holds them: `sizes` has the larger pages, by key. */
static void group(const struct table *table, struct page_candidates *found,
		  const struct page_usage *usage, const struct intmap *processes, uint64_t least,
		  const struct intmap *sizes)
{
	vec_each(use, &usage->list) {
		const struct snap_task *process = intmap_get(processes, use->process);
		struct page_candidate *last = found->list.count ? vec_last(&found->list) : NULL;
		uint64_t size = least;

		if (!process)
			continue;
		for (uint64_t large = larger(table, page_of(table)); large;
		     large = larger(table, large))
			size = intmap_get(sizes, key_of(use->process, use->address, large)) ? large
											    : size;
		if (last && last->end == use && last->process == process && last->size == size &&
		    last->first->address / size == use->address / size) {
			last->end++;
			last->weight += use->weight;
		} else {
			vec_add(&found->list, (struct page_candidate){ use, use + 1, use->weight,
								       process, size });
		}
	}
}

static void note_huge_pages(const struct table *table, struct page_candidates *candidates,
			    struct intmap *sizes)
{
	keep_hottest(candidates, MOST_ROWS);
	vec_each(candidate, &candidates->list) {
		const uint64_t size =
			ask(table, candidate->process, candidate->first->address).size;

		if (size > page_of(table))
			intmap_put_index(
				sizes,
				key_of(candidate->process->serial, candidate->first->address, size),
				1);
	}
	candidates->list.count = 0;
}

/* Returns the weight that no longer counts. */
static double add_row(struct table *table, const struct page_candidate *page)
{
	const struct topology *topology = &table->snapshot->topology;
	const struct page_info now = ask(table, page->process, page->first->address);
	double *by_node = table_numbers(table, topology->nodes.count), weight = 0;
	const struct page_use *latest = page->first;
	struct row *row;
	int node, user = 0;

	for (const struct page_use *use = page->first; use < page->end; use++)
		if (use->fresh > latest->fresh ||
		    (use->fresh == latest->fresh && use->count > latest->count))
			latest = use;
	/* What it served before it was moved or freed no longer counts. */
	node = now.known ? topology_find(topology, now.node) : latest->mem_node;
	for (const struct page_use *use = page->first; use < page->end; use++) {
		/* An answer can be older than the latest samples. */
		if (use->mem_node != node && !use->fresh)
			vec_add(&table->outdated_uses,
				(size_t)(use - table->inputs.pages->list.items));
		by_node[use->place] += use->mem_node == node ? use->weight : 0;
		weight += use->mem_node == node ? use->weight : 0;
		user = by_node[use->place] > by_node[user] ? use->place : user;
	}
	if (weight == 0)
		return page->weight;
	row = table_row(table, key_of(page->process->serial, page->first->address, page->size));
	row->process = page->process;
	row->start = page->first->address & -page->size;
	row->end = row->start + page->size;
	row->estimated = now.size != page->size;
	row->node = user;
	row->mem_node = node;
	row->label = node_has_cpus(&topology->nodes.items[node]) ? "remote" : "slow";
	((struct page_row *)row->payload)->hotness_pct = weight;
	return page->weight - weight;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	const uint64_t process = cell_process(table->snapshot, cell)->serial;
	struct row *row = NULL;

	if (spot_size(cell->key.spot) > page_of(table) || cell->key.flags & SAMPLE_INEXACT)
		return NULL;
	for (uint64_t size = page_of(table); !row && size; size = larger(table, size))
		row = table_find_row(table, key_of(process, spot_start(cell->key.spot), size));
	if (row && spot_size(cell->key.spot) == 1) {
		row->area = &table->snapshot->areas.items[cell->key.area];
		row->hits = arena_copy(
			table->text,
			&(struct hit){ spot_start(cell->key.spot), cell->weight, row->hits },
			sizeof(struct hit));
	}
	return row;
}

static void add_rows(struct table *table, const struct page_usage *usage)
{
	AUTO_FREE struct intmap processes = { 0 }, sizes = { 0 };
	AUTO_FREE struct page_candidates candidates = { 0 };
	double total = 0;

	/* The pid of a process that has gone may be another's by now. */
	vec_each(process, &table->snapshot->processes)
		if (table_wants_process(table, process) &&
		    (!process->exited || table->snapshot->origin.recorded))
			intmap_put(&processes, process->serial, process);
	/* Of all pages, only these can turn out to be among the hottest by being huge. */
	group(table, &candidates, usage, &processes, huge_page_of(page_of(table)), &sizes);
	note_huge_pages(table, &candidates, &sizes);
	group(table, &candidates, usage, &processes, page_of(table), &sizes);
	note_huge_pages(table, &candidates, &sizes);
	group(table, &candidates, usage, &processes, page_of(table), &sizes);
	vec_each(candidate, &candidates.list)
		total += candidate->weight;
	keep_hottest(&candidates, MOST_ASKED);
	for (size_t i = 0; i < candidates.list.count && table->all.count < MOST_ROWS; i++)
		total -= add_row(table, &candidates.list.items[i]);
	vec_each(row, &table->all)
		((struct page_row *)row->payload)->hotness_pct *= 100 / total;
}

static void name_objects(struct table *table)
{
	AUTO(object_names_free) struct object_names names;

	object_names_init(&names, table);
	vec_each(row, &table->all) {
		/* Blocks come first in the list, and then what may hold them. */
		const struct holding *holding = vec_find(
			each, &table->snapshot->objects.holdings,
			each->start < row->end && each->end > row->start &&
				&table->snapshot->processes.items[each->process] == row->process);
		const struct data_object object =
			holding ? object_of_holding(&names, holding) : (struct data_object){ 0 };

		row->object_label =
			holding ? object.label : column_read(COL_VARIABLE, table, row).text;
		row->object_is_estimate =
			object.estimated ||
			(holding && (holding->start > row->start || holding->end < row->end));
	}
}

static void fill(struct table *table)
{
	if (table->inputs.pages)
		add_rows(table, table->inputs.pages);
	table_fold(table, BY_SPOT, find_row);
	if (table->snapshot->objects.watching)
		name_objects(table);
}

/* clang-format off */
const struct view view_pages = {
	.name = "pages",
	.has_figures = views_have_nodes,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM, RANK_USUAL }, SLOT_OF_GROUP(RANK_USUAL),
		{ COL_ADDR }, { COL_PAGE_SIZE }, { COL_PAGE_NODE },
		{ COL_TIER }, { COL_USER_NODE }, { COL_HOTNESS }, { COL_REMOTE, RANK_MAIN },
		{ COL_LOCAL, RANK_USUAL }, { COL_SAMPLES, RANK_USUAL }, { COL_REMOTE_PCT, RANK_EXTRA },
		{ COL_MARGIN, RANK_DETAIL }, { COL_LATENCY_NS, RANK_USUAL },
		{ COL_LATENCY_CYCLES, RANK_DETAIL }, SLOTS_OF_STALLS(RANK_EXTRA),
		{ COL_OBJECT, RANK_MAIN, .added = true, .if_objects = true }, { 0 } },
	.sort = COL_HOTNESS,
	.identity = COLUMNS(COL_PAGE_NODE, COL_USER_NODE),
	.needs = { .lookups = true, .page_usage = true },
	.payload_size = sizeof(struct page_row),
	.fill = fill,
	.title = "The hottest remote pages",
	.describe = describe_subject,
	.if_empty = "No access to a remote page was sampled.",
};
/* clang-format on */
