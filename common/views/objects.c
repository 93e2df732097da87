/* Data objects: who allocated each, who placed it by touching it first, and who uses it. */
#include "common/views/objects.h"

#include "common/table/object_names.h"
#include "common/table/what_if.h"
#include "common/views/views.h"
#include "preload/journal.h"

#include <math.h>

_Static_assert(HEAT_BINS == STRIP_BINS, "a use's bin is one of the strip's");

/* A share of its accesses, below which the lack of a name is not worth a notice. */
#define NOTABLE_SHARE 0.05

/* A touch in memset() or the like, whose caller is unknown, is shown only if no other is known. */
#define SYSTEM_WEIGHT 1e-6

struct object_finder {
	struct object_names names;
	struct intmap seen;    /* What has been counted for a row: its stacks and threads. */
	struct intmap weights; /* Of its touching lines and kinds, as doubles. */
};

enum counted { COUNTED_STACK, COUNTED_TOUCHER, COUNTED_USER, COUNTED_TOUCH, COUNTED_KIND };

static uint64_t key_in(const struct row *row, enum counted what, uint64_t thing)
{
	return hash_mix(hash_mix(row->key, what), thing);
}

static bool is_new(struct table *table, const struct row *row, enum counted what, uint64_t thing)
{
	struct object_finder *finder = table->scratch;

	return intmap_add(&finder->seen, key_in(row, what, thing));
}

/* Adds to the weight of one of a row's things, and returns whether that is now the heaviest. */
static bool prevails(struct table *table, uint64_t key, double weight, double *heaviest)
{
	struct object_finder *finder = table->scratch;
	double *sum = intmap_obtain(&finder->weights, key, sizeof(*sum), table->text);
	*sum += weight;
	if (*sum <= *heaviest)
		return false;
	*heaviest = *sum;
	return true;
}

static bool is_in_function(struct table *table, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;

	sites_of_frame(&finder->names.sites, table, cell_process(table->snapshot, cell),
		       &cell_use(table->snapshot, cell->key.use)->code);
	return finder->names.sites.list.items[0].function == table->query.focus.function;
}

/* The journal, the table and the library that --objects puts into a program. */
static bool is_our_own(const struct snapshot *snapshot, uint32_t area)
{
	const struct mapping *mapping = &snapshot->areas.items[area].mapping;

	return strstr(mapping->name, "memfd:" JOURNAL_NAME) ||
	       strstr(mapping->file ? mapping->file : mapping->name, "/libnumatop-");
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;
	const struct snap_task *process = cell_process(table->snapshot, cell);
	const struct frame *code = &cell_use(table->snapshot, cell->key.use)->code;
	const struct data_object *object;
	struct row *row;

	if (is_our_own(table->snapshot, cell->key.area) ||
	    (code->address && is_our_own(table->snapshot, code->area)) ||
	    (table->query.focus.function && !is_in_function(table, cell)))
		return NULL;
	object = object_of_use(&finder->names, cell, cell->key.use);
	row = table_row(table, hash_mix(table_owner(table, process), object->key));
	if (!row->process) {
		row->object = object->key;
		row->object_label = object->label;
		*(struct object_row *)row->payload =
			(struct object_row){ .allocated = object->allocated,
					     .via = object->via,
					     .unreported = object->unreported,
					     .size = (double)(object->end - object->start),
					     .touched_node = NAN };
	}
	row_add_process(table, row, process);
	return row;
}

static void add_bytes(struct table *table, struct row *row, uint32_t stack)
{
	if (stack && is_new(table, row, COUNTED_STACK, stack))
		((struct object_row *)row->payload)->size +=
			(double)table->snapshot->objects.bytes.items[stack];
}

static void add_touch(struct table *table, struct row *row, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;
	const struct snapshot *snapshot = table->snapshot;
	const struct object_use *use = cell_use(snapshot, cell->key.use);
	const struct site site =
		object_site(&finder->names, cell_process(snapshot, cell), use->touched);
	struct object_row *object = row->payload;

	object->touchers += is_new(table, row, COUNTED_TOUCHER, (uint32_t)use->toucher);
	object->touched_weight += cell->weight;
	table_add_to_series(table, &object->touched_on, snapshot->topology.nodes.count,
			    (size_t)use->touched_on, cell->weight);
	if (site.label &&
	    prevails(table, key_in(row, COUNTED_TOUCH, hash_text((uint64_t)site.line, site.label)),
		     cell->weight * (site_is_of_system(&site) ? SYSTEM_WEIGHT : 1),
		     &object->best_touch))
		object->touched = site;
}

static void add_details(struct table *table, struct row *row, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;
	const struct snapshot *snapshot = table->snapshot;
	const size_t nodes = snapshot->topology.nodes.count;
	const struct object_use *use = cell_use(snapshot, cell->key.use);
	const struct data_object *named = object_of_use(&finder->names, cell, cell->key.use);
	struct object_row *object = row->payload;
	size_t bin = use->bin;

	if (named->kind && prevails(table, key_in(row, COUNTED_KIND, hash_text(0, named->kind)),
				    cell->weight, &object->best_kind))
		row->label = named->kind;
	row->object_is_estimate |= named->estimated;
	if (named->end && !(cell->key.flags & SAMPLE_INEXACT))
		bin = (use->address - named->start) /
		      howmany(named->end - named->start, STRIP_BINS);
	table_add_to_series(table, &row->strip, STRIP_BINS, bin, cell->weight);
	table_add_to_series(table, &object->used_on, nodes, cell->key.place, cell->weight);
	if (cell_locality(snapshot, cell) != NEITHER)
		table_add_to_series(table, &row->by_node, nodes, cell->key.mem_node, cell->weight);
	object->users += is_new(table, row, COUNTED_USER, cell->key.thread);
	add_bytes(table, row, named->allocated.label ? use->allocated : STACK_NONE);
	if (use->toucher)
		add_touch(table, row, cell);
}

/* A site's size includes what it holds through call chains that took no sample. */
static void add_holdings(struct table *table)
{
	struct object_finder *finder = table->scratch;
	AUTO_FREE struct intmap done = { 0 };

	vec_each(holding, &table->snapshot->objects.holdings) {
		const struct snap_task *process =
			&table->snapshot->processes.items[holding->process];
		struct row *row;

		if (!table_wants_process(table, process) || !intmap_add(&done, holding->allocated))
			continue;
		row = table_find_row(table,
				     hash_mix(table_owner(table, process),
					      object_of_holding(&finder->names, holding).key));
		if (row)
			add_bytes(table, row, holding->allocated);
	}
}

/* The first touch of a small part does not stand for the object's. */
static void conclude_row(const struct table *table, struct row *row)
{
	const struct topology *topology = &table->snapshot->topology;
	struct object_row *object = row->payload;
	size_t best = 0;

	if (object->size == 0)
		object->size = NAN;
	if (object->touched_weight < row->tally.memory / 4) {
		object->touched = (struct site){ 0 };
		object->touched_on = NULL;
		object->touchers = NAN;
	}
	for (size_t i = 0; object->touched_on && i < topology->nodes.count; i++) {
		best = object->touched_on[i] > object->touched_on[best] ? i : best;
		object->touched_node = topology->nodes.items[best].id;
	}
}

static void explain_gaps(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct row *worst = NULL;
	double named = 0;

	vec_each(row, &table->all) {
		named += row->label ? table_cost(table, &row->tally) : 0;
		if (((const struct object_row *)row->payload)->unreported &&
		    (!worst || table_cost(table, &row->tally) > table_cost(table, &worst->tally)))
			worst = row;
	}
	table->named_pct = 100 * named / table_cost(table, &table->total.tally);
	if (table->named_pct < 100 * (1 - NOTABLE_SHARE))
		table_add_notice(table,
				 arena_printf(table->text, "%.0f%% of the %s have no object.",
					      100 - table->named_pct, table_cost_name(table)));
	if (!snapshot->objects.watching)
		table_add_notice(table, snapshot->origin.recorded
						? "This was recorded without --objects."
						: "Page faults cannot be sampled; -l 1 says why.");
	else if (worst && table_cost(table, &worst->tally) >
				  NOTABLE_SHARE * table_cost(table, &table->total.tally))
		table_add_notice(
			table,
			arena_printf(
				table->text,
				"Only new first touches name the data of %s: it was not started by "
				"--objects, or cannot take its library, or is Go.",
				worst->process->name));
	if (snapshot->objects.lossy)
		table_add_notice(table, "Some allocations were lost: there were too many.");
}

static void fill(struct table *table)
{
	struct object_finder finder = { 0 };

	object_names_init(&finder.names, table);
	table->scratch = &finder;
	table_fold(table, BY_OBJECT, find_row);
	vec_each(cell, &table->snapshot->cells[BY_OBJECT]) {
		struct row *row = table_wants_cell(table, cell) ? find_row(table, cell) : NULL;

		if (row)
			add_details(table, row, cell);
	}
	add_holdings(table);
	vec_each(row, &table->all)
		conclude_row(table, row);
	explain_gaps(table);
	what_if_fold(table, find_row);
	if (table->query.focus.function)
		table->subtitle = arena_printf(table->text, "Used by %s", table->query.focus.title);
	object_names_free(&finder.names);
	intmap_clear(&finder.seen, NULL);
	intmap_clear(&finder.weights, NULL);
}

static const char *blame(const struct table *table, const struct table *objects,
			 const struct row *row)
{
	const struct object_row *object = row->payload;
	AUTO_FREE char *size =
		column_format(COL_OBJECT_SIZE, column_read(COL_OBJECT_SIZE, objects, row));
	const char *what = arena_printf(
		table->text, "%.0f%% of its remote accesses go to %s %s%s%s",
		100 * row->tally.weight[REMOTE] / objects->total.tally.weight[REMOTE],
		isnan(object->size) ? "data" : size, object->allocated.label ? "allocated at " : "",
		strcmp(row->label, "global") == 0 ? "in " : "", row->object_label);

	if (!object->touched.label)
		return arena_printf(table->text, "%s.", what);
	return arena_printf(
		table->text,
		"%s. It was first touched on node %.0f, at %s: that is the line to change.", what,
		object->touched_node, site_brief(table, &object->touched));
}

const char *objects_blame(const struct table *table, const size_t *processes, size_t count)
{
	const struct snap_task *all = table->snapshot->processes.items;
	AUTO_FREE double *remote = xcalloc(table->snapshot->processes.count, sizeof(*remote));
	const struct row *worst = NULL;
	size_t chosen = processes[0];
	AUTO(table_free) struct table objects = { 0 };

	if (!table->snapshot->objects.watching)
		return NULL;
	vec_each(cell, &table->snapshot->cells[BY_OBJECT])
		if (cell_locality(table->snapshot, cell) == REMOTE)
			remote[cell_owner(table->snapshot, cell)] += cell->weight;
	for (size_t i = 0; i < count; i++)
		chosen = remote[processes[i]] > remote[chosen] ? processes[i] : chosen;
	table_build(&objects, table->snapshot,
		    &(struct query){ .view = &view_objects, .focus.process = all[chosen].serial },
		    &table->inputs);
	vec_each(row, &objects.all)
		if (row->label &&
		    row->tally.weight[REMOTE] > (worst ? worst->tally.weight[REMOTE] : 0))
			worst = row;
	return worst ? blame(table, &objects, worst) : NULL;
}

static void describe(const struct table *table, FILE *out)
{
	describe_subject(table, out);
	if (table->query.what_if)
		fprintf(out, "what if on %d nodes, ", table->query.what_if);
}

/* clang-format off */
const struct view view_objects = {
	.name = "objects",
	.identify = objects_identify,
	.compares = true,
	.supposes = true,
	.slots = (const struct slot[]){
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_USUAL }, { COL_GROUP, RANK_EXTRA, .if_grouped = true },
		{ COL_PROCESSES, RANK_EXTRA, .if_grouped = true },
		{ COL_OBJECT_SIZE }, { COL_ACCESS_PCT }, { COL_STALL_PCT, RANK_MAIN },
		{ COL_REMOTE_STALL_PCT, RANK_EXTRA }, { COL_REMOTE_PCT }, { COL_MARGIN, RANK_USUAL },
		{ COL_WHATIF_PCT, .if_what_if = true }, { COL_WHATIF_MARGIN, RANK_USUAL, .if_what_if = true },
		{ COL_SAMPLES, RANK_USUAL }, { COL_LOCAL, RANK_DATA }, { COL_REMOTE, RANK_DATA },
		{ COL_UNPLACED, RANK_DATA }, { COL_LATENCY_NS, RANK_EXTRA }, { COL_LATENCY_CYCLES, RANK_DATA },
		{ COL_HEAT, RANK_EXTRA }, { COL_TOUCHERS, RANK_USUAL }, { COL_OBJECT_USERS, RANK_USUAL },
		{ COL_TOUCHED_ON, RANK_EXTRA }, { COL_USED_ON, RANK_EXTRA }, { COL_ACCESS_NODES, RANK_DATA },
		{ COL_OBJECT_KIND, RANK_USUAL }, { COL_TOUCHED_AT }, { COL_OBJECT },
		{ COL_ALLOCATED_FUNCTION, RANK_DETAIL }, { COL_ALLOCATED_FILE, RANK_DATA },
		{ COL_ALLOCATED_LINE, RANK_DATA }, { COL_ALLOCATED_VIA, RANK_DATA },
		{ COL_TOUCHED_FUNCTION, RANK_DATA }, { COL_TOUCHED_FILE, RANK_DATA },
		{ COL_TOUCHED_LINE, RANK_DATA }, { COL_TOUCHED_NODE, RANK_DATA }, { 0 } },
	.footnote = COLUMNS(COL_ALLOCATED_FUNCTION, COL_ALLOCATED_VIA, COL_TOUCHED_FUNCTION, COL_TOUCHED_ON,
		COL_USED_ON),
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_OBJECT),
	.needs = { .depth = DEPTH_OBJECTS, .lookups = true, .objects = true },
	.sums_groups = true,
	.payload_size = sizeof(struct object_row),
	.fill = fill,
	.title = "Data objects",
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};
/* clang-format on */
