/* The code that made the accesses: by function, and within one function by line. */
#include "common/table/costs.h"
#include "common/table/object_names.h"
#include "common/table/past.h"
#include "common/table/what_if.h"
#include "common/views/views.h"

struct line_finder {
	struct object_names objects; /* If one is in focus. The cells are then BY_OBJECT. */
	uint64_t object;	     /* The key of the one in focus, or 0. */
	struct sites sites;
	struct intmap rows; /* By process and stack: a position plus one, or 0 for none. */
};

static const struct frame *code_of(const struct table *table, const struct cell *cell)
{
	const struct snapshot *snapshot = table->snapshot;

	if (table->query.focus.object)
		return &cell_use(snapshot, cell->key.use)->code;
	return cell->key.stack
		       ? &snapshot->frames.items[snapshot->stacks.items[cell->key.stack].first]
		       : NULL;
}

static struct row *find_line(struct table *table, const struct cell *cell)
{
	const struct snap_task *process = cell_process(table->snapshot, cell);
	const uint64_t stack = sites_key(table, cell), wanted = table->query.focus.function;
	struct line_finder *finder = table->scratch;
	size_t known = intmap_get_index(&finder->rows, stack);
	struct named_site *leaf;
	struct row *row;

	if (!op_is_memory(cell->key.op) ||
	    (finder->object &&
	     object_of_use(&finder->objects, cell, cell->key.use)->key != finder->object))
		return NULL;
	if (known != SIZE_MAX)
		return known ? &table->all.items[known - 1] : NULL;

	if (code_of(table, cell))
		sites_of_frame(&finder->sites, table, process, code_of(table, cell));
	else
		sites_of_cell(&finder->sites, table, cell, 1);
	leaf = &finder->sites.list.items[0];
	if (wanted && leaf->function != wanted) {
		intmap_put_index(&finder->rows, stack, 0);
		return NULL;
	}
	if (wanted)
		site_label_by_address(leaf, table);
	row = table_row(table, hash_mix(table_owner(table, process), leaf->line));
	row_add_process(table, row, process);
	row->site = leaf->site;
	row->code = code_of(table, cell);
	row->function = leaf->function;
	intmap_put_index(&finder->rows, stack, (size_t)(row - table->all.items) + 1);
	return row;
}

/* The row of the code that a cell's stack starts with; or NULL. */
static struct row *row_of_stack(struct table *table, const struct cell *cell, bool by_function)
{
	AUTO_FREE struct sites sites = { 0 };

	sites_of_cell(&sites, table, cell, 1);
	return table_find_row(
		table,
		hash_mix(table_owner(table, cell_process(table->snapshot, cell)),
			 by_function ? sites.list.items[0].function : sites.list.items[0].line));
}

/* A stall is a share of all the time in a row's code, not only of that at memory instructions. */
static void add_other_ticks(struct table *table, bool by_function)
{
	if (!(table->snapshot->origin.abilities & CAN_TELL_TIME) || table->query.focus.object)
		return;
	vec_each(cell, &table->snapshot->cells[BY_STACK]) {
		const bool wanted = !op_is_memory(cell->key.op) &&
				    cell->key.measure == MEASURE_MEMORY &&
				    table_wants_cell(table, cell);
		struct row *row = wanted ? row_of_stack(table, cell, by_function) : NULL;

		if (row)
			tally_add(&row->tally, table->snapshot, cell);
	}
}

static void fold_lines(struct table *table)
{
	struct line_finder finder = { 0 };

	table->scratch = &finder;
	if (table->query.focus.object) {
		object_names_init(&finder.objects, table);
		finder.object = object_in_focus(&finder.objects) ?: table->query.focus.object;
		table->subtitle = arena_printf(table->text, "Of the object %s",
					       table->query.focus.object_title);
	}
	table_fold(table, table->query.focus.object ? BY_OBJECT : BY_STACK, find_line);
	if (finder.object && !table->all.count)
		table->notice = "No access to this object was sampled in this interval.";
	object_names_free(&finder.objects);
	vec_free(&finder.sites.list);
	intmap_clear(&finder.rows, NULL);
	if (table->query.focus.area)
		table->subtitle = table_area_title(table);
}

struct user_finder {
	struct sites sites;
	bool by_line;
};

static struct row *find_user(struct table *table, const struct cell *cell)
{
	const struct snap_task *process = cell_process(table->snapshot, cell);
	struct user_finder *finder = table->scratch;
	const struct named_site *leaf;

	sites_of_frame(&finder->sites, table, process,
		       &cell_use(table->snapshot, cell->key.use)->code);
	leaf = &finder->sites.list.items[0];
	return table_find_row(table, hash_mix(table_owner(table, process),
					      finder->by_line ? leaf->line : leaf->function));
}

static void add_what_if(struct table *table, bool by_line)
{
	struct user_finder finder = { .by_line = by_line };

	table->scratch = &finder;
	/* The rows of one object or area would get the code's uses of the others too. */
	if (!table->query.focus.object && !table->query.focus.area) {
		what_if_fold(table, find_user);
		costs_fold_supposed(table, find_user);
	}
	vec_free(&finder.sites.list);
}

static void fill_lines(struct table *table)
{
	fold_lines(table);
	add_other_ticks(table, false);
	add_what_if(table, true);
}

/* A line's row shows one of its processes, and the function's has to count them all. */
static void add_members(struct table *table)
{
	vec_each(cell, &table->snapshot->cells[BY_STACK]) {
		const bool wanted = op_is_memory(cell->key.op) && table_wants_cell(table, cell);
		struct row *row = wanted ? row_of_stack(table, cell, true) : NULL;

		if (row)
			row_add_process(table, row, cell_process(table->snapshot, cell));
	}
}

static void fill_past(struct table *table)
{
	vec_each(result, &table->snapshot->past->results) {
		struct row *row;

		if (result->kind != RESULT_FUNCTION ||
		    !past_is_in_focus(result, table->snapshot, &table->query.focus))
			continue;
		row = table_row(table, result->key);
		row->process = &result->process;
		row->group = table->query.focus.grouping == GROUP_SERVICE
				     ? result->names.service.name
				     : NULL;
		row->site = result->site;
		row->site.label = result->label;
		row->tally = result->tally;
		tally_merge(&table->total.tally, &row->tally);
	}
	table->notice = "A history keeps only the top functions of a whole service, and only while "
			"that has a finding.";
}

/* A function's row shows its line with the most accesses, or with none, the most samples. */
static void fill_functions(struct table *table)
{
	struct row *lines;
	size_t count;

	if (table->snapshot->past) {
		fill_past(table);
		return;
	}
	fold_lines(table);
	lines = table->all.items;
	count = table->all.count;
	memset(&table->all, 0, sizeof(table->all));
	intmap_clear(&table->index, NULL);
	intmap_clear(&table->members, NULL);
	for (const struct row *line = lines; count--; line++) {
		struct row *row = table_row(
			table, hash_mix(table_owner(table, line->process), line->function));
		const double weight = tally_accesses(&line->tally) + line->tally.memory * 1e-9;
		struct function_row *function = row->payload;

		if (weight > function->best_line) {
			function->best_line = weight;
			row->site = line->site;
		}
		row_add_process(table, row, line->process);
		row->function = line->function;
		tally_merge(&row->tally, &line->tally);
	}
	free(lines);
	if (table_is_grouped(table) && !table->query.focus.object)
		add_members(table);
	add_other_ticks(table, true);
	add_what_if(table, false);
	sites_explain_runtimes(table);
}

static void describe(const struct table *table, FILE *out)
{
	if (table->query.focus.function)
		fprintf(out, "Lines of %s (", table->query.focus.title);
	else
		fputs("Functions that access memory (", out);
	describe_subject(table, out);
}

/* clang-format off */
#define SLOTS_OF_CODE \
	{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_EXTRA }, SLOTS_OF_GROUP, { COL_ACCESS_PCT }, \
	{ COL_REMOTE_COST_PCT, RANK_MAIN, ADDED_LATER }, \
	SLOTS_OF_STALLS(RANK_MAIN), SLOTS_OF_SHARES, SLOTS_OF_LATENCY, SLOTS_OF_WHAT_IF, \
	{ COL_SOURCE }, { COL_FUNCTION }, \
	{ COL_MODULE, RANK_EXTRA }, { COL_INLINED_IN, RANK_DETAIL }, { COL_FILE, RANK_DATA }, \
	{ COL_LINE, RANK_DATA }, { COL_FUNCTION_START, RANK_DATA, .added = true }

static const struct slot function_slots[] = { SLOTS_OF_CODE, { 0 } };
static const struct slot line_slots[] = { SLOTS_OF_CODE, { COL_SOURCE_TEXT, .screen_only = true }, { 0 } };
/* clang-format on */

const struct view view_functions = {
	.name = "functions",
	.in_history = true,
	.diff_detail = COL_MODULE,
	.compares = true,
	.supposes = true,
	.ranks_by_cost = true,
	.slots = function_slots,
	.footnote = site_footnote,
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_FUNCTION),
	.needs.lookups = true,
	.sums_groups = true,
	.payload_size = sizeof(struct function_row),
	.fill = fill_functions,
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};

const struct view view_lines = {
	.name = "lines",
	.keeps_object = true,
	.compares = true,
	.supposes = true,
	.ranks_by_cost = true,
	.slots = line_slots,
	.footnote = site_footnote,
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_FUNCTION, COL_SOURCE),
	.needs.lookups = true,
	.sums_groups = true,
	.fill = fill_lines,
	.describe = describe,
	.if_empty = "This function was not sampled in this interval.",
};
