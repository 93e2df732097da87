/* Data objects: who allocated each, who placed it by touching it first, and who uses it. */
#include "common/views/objects.h"

#include "common/stats/cost.h"
#include "common/table/blame.h"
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

/* Of a touch's weight. It decides between touches where a change to none would gain more. */
#define BLAME_OF_USE 0.02

/* What a row has several of. Of each of the first four, it shows the one with most weight. */
enum counted {
	COUNTED_OBJECT,
	COUNTED_ALLOCATION,
	COUNTED_TOUCH,
	COUNTED_KIND,
	COUNTED_LINE,
	COUNTED_STACK,
	COUNTED_TOUCHER,
	COUNTED_USER,
};

#define CHOICES (COUNTED_KIND + 1)

struct choice {
	const struct cell *cell;
	double weights[3]; /* Each decides where those before it are equal. */
};

struct object_finder {
	struct object_names names;
	struct use_cost *costs;
	struct blame blame;
	struct intmap
		own_chains; /* By object and touching instruction: one with a frame of its own. */
	bool by_caller;
	uint64_t caller;       /* The key of the one in focus, or 0. */
	struct intmap seen;    /* What has been counted for a row: its stacks and threads. */
	struct intmap weights; /* Of the things that a row chooses from, as doubles. */
	struct choice (*choices)[CHOICES]; /* Beside the rows. */
};

static uint64_t key_in(const struct row *row, enum counted what, uint64_t thing)
{
	return hash_mix(hash_mix(row->key, what), thing);
}

static bool is_new(struct table *table, const struct row *row, enum counted what, uint64_t thing)
{
	struct object_finder *finder = table->scratch;

	return intmap_add(&finder->seen, key_in(row, what, thing));
}

static double *weight_of(struct table *table, const struct row *row, enum counted what,
			 uint64_t thing)
{
	struct object_finder *finder = table->scratch;

	return intmap_obtain(&finder->weights, key_in(row, what, thing), sizeof(double),
			     table->text);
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

static bool is_shown(struct table *table, const struct cell *cell)
{
	const struct frame *code = &cell_use(table->snapshot, cell->key.use)->code;

	return !is_our_own(table->snapshot, cell->key.area) &&
	       !(code->address && is_our_own(table->snapshot, code->area)) &&
	       (!table->query.focus.function || is_in_function(table, cell));
}

/* For the sums that the costs rest on, before there are rows. */
static void add_total(struct table *table)
{
	vec_each(cell, &table->snapshot->cells[BY_OBJECT])
		if (table_wants_cell(table, cell) && is_shown(table, cell))
			tally_add(&table->total.tally, table->snapshot, cell);
}

static uint64_t touch_key(struct table *table, const struct cell *cell,
			  const struct touch_chain *chain)
{
	struct object_finder *finder = table->scratch;
	const struct snap_objects *objects = &table->snapshot->objects;

	return HASH_WORDS(0, cell_owner(table->snapshot, cell),
			  object_of_use(&finder->names, cell, cell->key.use)->key,
			  objects->frames.items[objects->stacks.items[chain->stack].first].address);
}

static void find_own_chains(struct table *table)
{
	struct object_finder *finder = table->scratch;

	vec_each(cell, &table->snapshot->cells[BY_OBJECT]) {
		const struct touch_chain *chain =
			table_wants_cell(table, cell) ? blame_of_cell(&finder->blame, table, cell)
						      : NULL;

		if (chain && !site_is_of_system(&chain->blamed))
			intmap_put(&finder->own_chains, touch_key(table, cell, chain),
				   (void *)chain);
	}
}

/* Where a parallel loop is a jump to memset(), only the first thread has a frame of the program's.
 */
static const struct touch_chain *chain_of(struct table *table, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;
	const struct touch_chain *chain = blame_of_cell(&finder->blame, table, cell);

	if (!chain || !site_is_of_system(&chain->blamed))
		return chain;
	return intmap_get(&finder->own_chains, touch_key(table, cell, chain)) ?: chain;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;
	const struct snap_task *process = cell_process(table->snapshot, cell);
	const struct touch_chain *chain = chain_of(table, cell);
	const struct data_object *object;
	uint64_t caller;
	struct row *row;

	if (!is_shown(table, cell))
		return NULL;
	object = object_of_use(&finder->names, cell, cell->key.use);
	/* Data whose first touch has none of the user's code stands for itself among the callers.
	 */
	caller = chain && !site_is_of_system(&chain->blamed) ? chain->caller->key : ~object->key;
	if (finder->caller && finder->caller != caller)
		return NULL;
	row = table_row(table, hash_mix(table_owner(table, process),
					finder->by_caller ? caller : object->key));
	row->caller = caller;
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
	const struct object_use *use = cell_use(table->snapshot, cell->key.use);
	struct object_row *object = row->payload;

	object->touchers += is_new(table, row, COUNTED_TOUCHER, (uint32_t)use->toucher);
	object->touched_weight += cell->weight;
	table_add_to_series(table, &object->touched_on, table->snapshot->topology.nodes.count,
			    (size_t)use->touched_on, cell->weight);
}

/* A cell's part in what a row chooses from. `thing` is 0 for none. */
struct vote {
	uint64_t thing;
	double weight;
};

/* What is blamed is what left the data remote, and not what placed most of it. */
static void cast_votes(struct table *table, const struct cell *cell, struct vote votes[CHOICES + 1])
{
	struct object_finder *finder = table->scratch;
	const struct use_cost *cost =
		&finder->costs[cell - table->snapshot->cells[BY_OBJECT].items];
	const struct data_object *named = object_of_use(&finder->names, cell, cell->key.use);
	const struct touch_chain *chain = chain_of(table, cell);
	const uint32_t allocated = cell_use(table->snapshot, cell->key.use)->allocated;
	const double real = tally_goes_by_stalls(&table->total.tally) ? cell_by_cost(cell).weight
								      : cell->weight;
	const double used = table->query.what_if ? cost->weight + COST_OF_HIT * real : real;
	const double blame = cost_gain(cost) + BLAME_OF_USE * used;

	votes[COUNTED_OBJECT] = (struct vote){ named->key, blame };
	votes[COUNTED_ALLOCATION] = (struct vote){ named->allocated.label ? allocated : 0, blame };
	votes[COUNTED_KIND] =
		(struct vote){ named->kind ? hash_text(0, named->kind) : 0, cell->weight };
	votes[COUNTED_TOUCH] = votes[COUNTED_LINE] = (struct vote){ 0 };
	if (!chain)
		return;
	votes[COUNTED_TOUCH] = (struct vote){ chain->stack, blame };
	votes[COUNTED_LINE] =
		(struct vote){ hash_text((uint64_t)chain->blamed.line, chain->blamed.label),
			       blame * (site_is_of_system(&chain->blamed) ? SYSTEM_WEIGHT : 1) };
}

/* A caller's row shows one of its objects, and the lines of that one. */
static double *sum_of_votes(struct table *table, const struct row *row, const struct vote *votes,
			    enum counted what)
{
	return weight_of(table, row, what,
			 hash_mix(votes[COUNTED_OBJECT].thing,
				  what == COUNTED_OBJECT ? 0 : votes[what].thing));
}

static void count_votes(struct table *table, const struct row *row, const struct cell *cell)
{
	struct vote votes[CHOICES + 1];

	cast_votes(table, cell, votes);
	for (enum counted what = 0; what <= COUNTED_LINE; what++)
		*sum_of_votes(table, row, votes, what) += votes[what].weight;
}

static int compare_choices(const struct choice *a, const struct choice *b)
{
	return COMPARE(a->weights[0], b->weights[0]) ?: COMPARE(a->weights[1], b->weights[1]) ?: COMPARE(a->weights[2], b->weights[2]);
}

/* The object comes first, then for a touch its line, and then the thing itself. */
static void consider(struct table *table, struct row *row, const struct cell *cell)
{
	struct object_finder *finder = table->scratch;
	struct vote votes[CHOICES + 1];

	cast_votes(table, cell, votes);
	for (enum counted what = 0; what < CHOICES; what++) {
		struct choice *best = &finder->choices[row - table->all.items][what];
		const struct choice own = { cell,
					    { *sum_of_votes(table, row, votes, COUNTED_OBJECT),
					      *sum_of_votes(table, row, votes,
							    what == COUNTED_TOUCH ? COUNTED_LINE
										  : what),
					      *sum_of_votes(table, row, votes, what) } };

		if ((votes[what].thing || what == COUNTED_OBJECT) &&
		    (!best->cell || compare_choices(&own, best) > 0))
			*best = own;
	}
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

	if (is_new(table, row, COUNTED_OBJECT, named->key)) {
		object->objects++;
		object->size += (double)(named->end - named->start);
	}
	count_votes(table, row, cell);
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
static bool has_known_touch(const struct row *row)
{
	return ((const struct object_row *)row->payload)->touched_weight >= row->tally.memory / 4;
}

static void show_touch(struct table *table, struct object_row *object, const struct cell *cell)
{
	const struct touch_chain *chain = chain_of(table, cell);

	object->touched = chain->blamed;
	object->touched_chain =
		blame_chain_text(table, cell_process(table->snapshot, cell), chain->stack);
	object->touched_in_parallel = chain->is_parallel;
	if (site_is_of_system(&chain->blamed)) {
		if (object->allocated.label && !site_is_of_system(&object->allocated))
			object->placed_by = site_brief(table, &object->allocated);
		return;
	}
	object->placed_by = chain->caller->label;
	object->called_at = site_brief(table, &chain->caller->called_at);
	object->by_function = chain->caller->is_function;
}

static void show_choices(struct table *table, struct row *row)
{
	struct object_finder *finder = table->scratch;
	const struct choice *choices = finder->choices[row - table->all.items];
	const struct cell *cell = choices[COUNTED_OBJECT].cell;
	const struct data_object *named = object_of_use(&finder->names, cell, cell->key.use);
	struct object_row *object = row->payload;

	row->object = named->key;
	row->object_label = named->label;
	object->variable = named->variable;
	object->allocated = named->allocated;
	object->via = named->via;
	object->unreported = named->unreported;
	if ((cell = choices[COUNTED_KIND].cell))
		row->label = object_of_use(&finder->names, cell, cell->key.use)->kind;
	if ((cell = choices[COUNTED_ALLOCATION].cell) && named->allocated.label) {
		const uint32_t stack = cell_use(table->snapshot, cell->key.use)->allocated;

		row->allocation = table->snapshot->objects.stacks.items[stack].hash;
		object->allocated_chain =
			blame_chain_text(table, cell_process(table->snapshot, cell), stack);
	}
	if (choices[COUNTED_TOUCH].cell && has_known_touch(row))
		show_touch(table, object, choices[COUNTED_TOUCH].cell);
}

static void conclude_row(struct table *table, struct row *row)
{
	const struct topology *topology = &table->snapshot->topology;
	struct object_row *object = row->payload;
	size_t best = 0;

	show_choices(table, row);
	object->touched_node = NAN;
	if (object->size == 0)
		object->size = NAN;
	if (!has_known_touch(row)) {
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
	const struct object_finder *finder = table->scratch;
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
	if (object_names_hint(&finder->names))
		table_add_notice(table, object_names_hint(&finder->names));
}

static void each_use(struct table *table,
		     void (*visit)(struct table *, struct row *, const struct cell *))
{
	vec_each(cell, &table->snapshot->cells[BY_OBJECT]) {
		struct row *row = table_wants_cell(table, cell) ? find_row(table, cell) : NULL;

		if (row)
			visit(table, row, cell);
	}
}

static void fill_rows(struct table *table, bool by_caller)
{
	struct object_finder finder = { .by_caller = by_caller };
	const struct focus *focus = &table->query.focus;
	uint64_t focused;

	object_names_init(&finder.names, table);
	focused = focus->caller ? object_in_focus(&finder.names) : 0;
	finder.caller = focused ? ~focused : focus->caller;
	table->scratch = &finder;
	add_total(table);
	finder.costs = costs_find(table);
	blame_find(&finder.blame, table, finder.costs);
	find_own_chains(table);
	table->total.tally = (struct tally){ 0 };
	table_fold(table, BY_OBJECT, find_row);
	finder.choices =
		arena_zeroed(table->text, (table->all.count + 1) * sizeof(*finder.choices));
	each_use(table, add_details);
	each_use(table, consider);
	if (!by_caller)
		add_holdings(table);
	vec_each(row, &table->all)
		conclude_row(table, row);
	explain_gaps(table);
	what_if_fold(table, find_row);
	costs_fold(table, finder.costs, find_row);
	if (focus->function)
		table->subtitle = arena_printf(table->text, "Used by %s", focus->title);
	if (focus->caller)
		table->subtitle = arena_printf(table->text, "Placed by %s", focus->object_title);
	object_names_free(&finder.names);
	blame_free(&finder.blame);
	free(finder.costs);
	intmap_clear(&finder.own_chains, NULL);
	intmap_clear(&finder.seen, NULL);
	intmap_clear(&finder.weights, NULL);
}

static void fill_objects(struct table *table)
{
	fill_rows(table, false);
}

static void fill_callers(struct table *table)
{
	fill_rows(table, true);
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
	if (site_is_of_system(&object->touched))
		return arena_printf(table->text,
				    "%s. It was first touched on node %.0f, in a library.", what,
				    object->touched_node);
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
	.ranks_by_cost = true,
	.slots = (const struct slot[]){
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_USUAL }, { COL_GROUP, RANK_EXTRA, .if_grouped = true },
		{ COL_PROCESSES, RANK_EXTRA, .if_grouped = true },
		{ COL_OBJECT_SIZE }, { COL_ACCESS_PCT }, { COL_REMOTE_COST_PCT, RANK_MAIN, ADDED_LATER },
		{ COL_STALL_PCT, RANK_MAIN },
		{ COL_REMOTE_STALL_PCT, RANK_EXTRA }, { COL_REMOTE_PCT }, { COL_MARGIN, RANK_USUAL },
		{ COL_WHATIF_PCT, .if_what_if = true }, { COL_WHATIF_MARGIN, RANK_USUAL, .if_what_if = true },
		SLOTS_OF_FLOORS(RANK_MAIN),
		{ COL_SAMPLES, RANK_USUAL }, { COL_LOCAL, RANK_DATA }, { COL_REMOTE, RANK_DATA },
		{ COL_UNPLACED, RANK_DATA }, { COL_LATENCY_NS, RANK_EXTRA }, { COL_LATENCY_CYCLES, RANK_DATA },
		{ COL_HEAT, RANK_EXTRA }, { COL_TOUCHERS, RANK_USUAL }, { COL_OBJECT_USERS, RANK_USUAL },
		{ COL_TOUCHED_ON, RANK_EXTRA }, { COL_USED_ON, RANK_EXTRA }, { COL_ACCESS_NODES, RANK_DATA },
		{ COL_OBJECT_KIND, RANK_USUAL }, { COL_OBJECT_VARIABLE, RANK_MAIN, ADDED_LATER }, { COL_TOUCHED_AT }, { COL_OBJECT },
		{ COL_ALLOCATED_FUNCTION, RANK_DETAIL }, { COL_ALLOCATED_FILE, RANK_DATA },
		{ COL_ALLOCATED_LINE, RANK_DATA }, { COL_ALLOCATED_VIA, RANK_DATA },
		{ COL_TOUCHED_FUNCTION, RANK_DATA }, { COL_TOUCHED_FILE, RANK_DATA },
		{ COL_TOUCHED_LINE, RANK_DATA }, { COL_TOUCHED_NODE, RANK_DATA },
		{ COL_PLACED_BY, RANK_DATA, ADDED_LATER }, { COL_ALLOCATED_CHAIN, RANK_DATA, ADDED_LATER },
		{ COL_TOUCHED_CHAIN, RANK_DATA, ADDED_LATER }, { 0 } },
	.footnote = COLUMNS(COL_ALLOCATED_FUNCTION, COL_ALLOCATED_VIA, COL_TOUCHED_FUNCTION, COL_TOUCHED_ON,
		COL_USED_ON, COL_TOUCHED_CHAIN),
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_OBJECT, COL_OBJECT_VARIABLE),
	.needs = { .depth = DEPTH_OBJECTS, .lookups = true, .objects = true },
	.sums_groups = true,
	.payload_size = sizeof(struct object_row),
	.fill = fill_objects,
	.title = "Data objects",
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};

const struct view view_callers = {
	.name = "callers",
	.supposes = true,
	.ranks_by_cost = true,
	.slots = (const struct slot[]){
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_USUAL }, { COL_GROUP, RANK_EXTRA, .if_grouped = true },
		{ COL_PROCESSES, RANK_EXTRA, .if_grouped = true }, { COL_OBJECTS }, { COL_OBJECT_SIZE, RANK_MAIN },
		{ COL_ACCESS_PCT, RANK_MAIN }, { COL_REMOTE_COST_PCT }, { COL_STALL_PCT, RANK_EXTRA },
		{ COL_REMOTE_PCT, RANK_MAIN }, { COL_MARGIN, RANK_EXTRA }, { COL_WHATIF_PCT, .if_what_if = true },
		{ COL_WHATIF_MARGIN, RANK_USUAL, .if_what_if = true }, { COL_WHATIF_FLOOR_PCT, .if_what_if = true },
		{ COL_WHATIF_COPY_PCT, RANK_USUAL, .if_what_if = true }, { COL_SAMPLES, RANK_USUAL },
		{ COL_TOUCHERS, RANK_EXTRA }, { COL_OBJECT_USERS, RANK_EXTRA }, { COL_OBJECT_VARIABLE, RANK_DETAIL },
		{ COL_OBJECT, RANK_USUAL }, { COL_TOUCHED_AT, RANK_USUAL }, { COL_CALLED_AT, RANK_MAIN }, { COL_PLACED_BY },
		{ COL_TOUCHED_FILE, RANK_DATA }, { COL_TOUCHED_LINE, RANK_DATA },
		{ COL_ALLOCATED_CHAIN, RANK_DATA }, { COL_TOUCHED_CHAIN, RANK_DATA }, { 0 } },
	.footnote = COLUMNS(COL_TOUCHED_CHAIN),
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_PLACED_BY, COL_OBJECT),
	.needs = { .depth = DEPTH_OBJECTS, .lookups = true, .objects = true },
	.sums_groups = true,
	.payload_size = sizeof(struct object_row),
	.fill = fill_callers,
	.title = "Data objects by the code that placed them",
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};
/* clang-format on */
