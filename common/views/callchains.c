/* Call chains as a tree: each sampled line, and under it its callers. */
#include "common/table/sites.h"
#include "common/views/views.h"

#include <math.h>

/* Past this many frames in all, the lightest chains are cut to their sampled line. */
#define MOST_FRAMES 65536

struct chain_finder {
	enum measure measure; /* Whose samples weigh the chains. */
	struct sites sites;
	bool *cut;	    /* By stack; or NULL. */
	struct intmap rows; /* By process and stack: a position plus one, or 0 for none. */
};

static const struct {
	const char *name;
	enum measure counter;
} events[] = {
	[CHAIN_ACCESS] = { "Access", MEASURE_MEMORY },
	[CHAIN_RMA] = { "RMA", MEASURE_RMA },
	[CHAIN_LMA] = { "LMA", MEASURE_LMA },
	[CHAIN_CYCLES] = { "Cycle", MEASURE_CYCLES },
	[CHAIN_INSTRUCTIONS] = { "IR", MEASURE_INSTRUCTIONS },
};

/* Without a counter the source's own samples stand in for it, where they can. */
static enum measure measure_for(const struct table *table)
{
	const unsigned int abilities = table->snapshot->origin.abilities;
	const enum chain_event event = table->query.event;

	if (abilities >> events[event].counter & 1)
		return events[event].counter;
	if (event == CHAIN_INSTRUCTIONS || (event == CHAIN_CYCLES && !(abilities & CAN_TELL_TIME)))
		return MEASURE_COUNT;
	return MEASURE_MEMORY;
}

struct amount {
	double weight, samples;
};

static struct amount amount_of(const struct table *table, enum measure measure,
			       const struct tally *tally)
{
	const enum chain_event event = table->query.event;
	const enum locality side = event == CHAIN_RMA ? REMOTE : LOCAL;

	if (measure != MEASURE_MEMORY || event == CHAIN_CYCLES)
		return (struct amount){ tally->counter[measure], tally->counter_samples[measure] };
	if (event == CHAIN_ACCESS)
		return (struct amount){ tally_accesses(tally),
					(double)(tally->count[LOCAL] + tally->count[REMOTE]) };
	return (struct amount){ tally->weight[side], (double)tally->count[side] };
}

/* Returns the position plus one of the row where the chain ends. */
static size_t add_chain(struct table *table, const struct snap_task *process, struct sites *sites)
{
	const uint64_t function = sites->list.items[0].function;
	uint64_t key = table_owner(table, process);
	size_t parent = 0;

	for (size_t depth = 0; depth < sites->list.count; depth++) {
		struct named_site *named = &sites->list.items[depth];
		struct row *row;

		key = hash_mix(key, depth || named->site.function ? named->line : named->function);
		row = table_row(table, key);
		if (!row->process) {
			if (depth)
				site_label_by_address(named, table);
			row->site = named->site;
			row->function = function;
			row->parent = parent;
			row->depth = (int)depth;
		}
		row_add_process(table, row, process);
		parent = (size_t)(row - table->all.items) + 1;
	}
	return parent;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	const struct snap_task *process = cell_process(table->snapshot, cell);
	const uint64_t stack = sites_key(table, cell), wanted = table->query.focus.function;
	struct chain_finder *finder = table->scratch;
	size_t known = intmap_get_index(&finder->rows, stack);

	if (cell->key.measure != finder->measure && !op_is_memory(cell->key.op))
		return NULL;
	if (known == SIZE_MAX) {
		sites_of_cell(&finder->sites, table, cell,
			      finder->cut && finder->cut[cell->key.stack] ? 1 : SIZE_MAX);
		known = wanted && finder->sites.list.items[0].function != wanted
				? 0
				: add_chain(table, process, &finder->sites);
		intmap_put_index(&finder->rows, stack, known);
	}
	return known ? &table->all.items[known - 1] : NULL;
}

struct weighed {
	double weight;
	size_t stack;
};

static int compare_weights(const void *left, const void *right)
{
	const struct weighed *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->stack, b->stack);
}

static bool *choose_cuts(const struct table *table, enum measure measure)
{
	const struct snapshot *snapshot = table->snapshot;
	AUTO_FREE struct weighed *stacks = xcalloc(snapshot->stacks.count, sizeof(*stacks));
	bool *cut = xcalloc(snapshot->stacks.count, sizeof(bool));
	size_t frames = 0;

	for (size_t i = 0; i < snapshot->stacks.count; i++)
		stacks[i] = (struct weighed){ -1, i };
	vec_each(cell, &snapshot->cells[BY_STACK]) {
		struct tally tally = { 0 };

		if (!table_wants_cell(table, cell))
			continue;
		tally_add(&tally, snapshot, cell);
		stacks[cell->key.stack].weight = fmax(stacks[cell->key.stack].weight, 0) +
						 amount_of(table, measure, &tally).weight;
	}
	qsort(stacks, snapshot->stacks.count, sizeof(*stacks), compare_weights);
	for (size_t i = 0; i < snapshot->stacks.count; i++) {
		frames += snapshot->stacks.items[stacks[i].stack].depth;
		cut[stacks[i].stack] = frames > MOST_FRAMES;
	}
	return cut;
}

static void sum_up(struct table *table, enum measure measure)
{
	const double total = amount_of(table, measure, &table->total.tally).weight;

	vec_each(row, &table->all)
		((struct chain_row *)row->payload)->ends_here =
			amount_of(table, measure, &row->tally).weight;
	for (size_t i = table->all.count; i-- > 0;) {
		struct row *row = &table->all.items[i];
		const struct amount amount = amount_of(table, measure, &row->tally);
		struct chain_row *chain = row->payload;

		chain->share_pct = total > 0 ? 100 * amount.weight / total : 0;
		row->hidden = chain->share_pct <= 0;
		chain->samples = amount.samples;
		if (row->parent)
			tally_merge(&table->all.items[row->parent - 1].tally, &row->tally);
	}
}

static void fill(struct table *table)
{
	struct chain_finder finder = { .measure = measure_for(table) };

	if (table->query.focus.area)
		table->subtitle = table_area_title(table);
	if (finder.measure == MEASURE_COUNT) {
		table->notice = "This machine has no counter for that event.";
		return;
	}
	if (table->snapshot->frames.count > MOST_FRAMES)
		finder.cut = choose_cuts(table, finder.measure);
	table->scratch = &finder;
	table_fold(table, BY_STACK, find_row);
	sum_up(table, finder.measure);
	sites_explain_runtimes(table);
	free(finder.cut);
	vec_free(&finder.sites.list);
	intmap_clear(&finder.rows, NULL);
}

static void describe(const struct table *table, FILE *out)
{
	const struct focus subject = table_subject(table);
	const char *task = subject.tid ? "thread" : "process";

	if (subject.area) {
		fprintf(out, "Call-chain when %s accesses the memory area (%s: %d) (", task,
			subject.tid ? "lwpid" : "pid", subject.tid ? subject.tid : subject.pid);
	} else {
		fprintf(out, "Call-chain when %s generates \"%s\" (", task,
			events[table->query.event].name);
		describe_subject(table, out);
	}
}

/* clang-format off */
const struct view view_callchains = {
	.name = "callchains",
	.slots = (const struct slot[]){
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_EXTRA }, SLOTS_OF_GROUP,
		{ COL_EVENT_PCT }, { COL_EVENT_SAMPLES },
		SLOTS_OF_STALLS(RANK_USUAL),
		{ COL_REMOTE_PCT }, { COL_MARGIN, RANK_EXTRA }, { COL_SAMPLES, RANK_EXTRA },
		{ COL_LOCAL, RANK_DETAIL }, { COL_REMOTE, RANK_DETAIL }, { COL_KERNEL_PCT, RANK_DATA },
		{ COL_CROSS_SOCKET_PCT, RANK_DATA }, { COL_REMOTE_CACHE, RANK_DATA },
		{ COL_ACCESS_PCT, RANK_DATA }, SLOTS_OF_LATENCY, { COL_SOURCE, RANK_MAIN },
		{ COL_FUNCTION }, { COL_MODULE, RANK_EXTRA }, { COL_FILE, RANK_DATA },
		{ COL_LINE, RANK_DATA }, { COL_INLINED_IN, RANK_DATA }, { COL_DEPTH, RANK_DATA }, { 0 } },
	.footnote = site_footnote,
	.sort = COL_EVENT_PCT,
	.shape = SHAPE_TREE,
	.identity = COLUMNS(COL_FUNCTION, COL_SOURCE),
	.needs.lookups = true,
	.sums_groups = true,
	.payload_size = sizeof(struct chain_row),
	.fill = fill,
	.describe = describe,
	.if_empty = "That event was not sampled in this interval.",
};
/* clang-format on */
