/* Searching, sorting and folding: which rows of a table are shown, and in what order. */
#include "common/table/costs.h"
#include "common/table/diff.h"

static bool matches(const struct table *table, const struct row *row)
{
	const char *search = table->query.search;

	for (const struct slot *slot = table->slots; *search && slot->column; slot++) {
		const enum column_id id = slot->column;
		AUTO_FREE char *text = NULL;

		if (slot->rank == RANK_DATA || slot->screen_only)
			continue;
		if (!column_is_text(id) && id != COL_PID && id != COL_TID &&
		    column_get(id)->unit != UNIT_ADDRESS)
			continue;
		text = row_plain_text(table, row, id);
		if (strcasestr(text, search))
			return true;
	}
	return !*search;
}

struct sortable {
	struct value value;
	const struct row *row;
	double own; /* Its place in the view's own order, where that breaks ties. */
};

static int id_of(const struct snap_task *task)
{
	return task ? task->id : 0;
}

/* Rows for nodes keep the order that they were made in. */
static uint64_t tie_weight(const struct row *row)
{
	return row->node == NO_NODE && row->mem_node == NO_NODE ? row->tally.samples : 0;
}

static int break_tie(const struct row *a, const struct row *b)
{
	return COMPARE(id_of(a->process), id_of(b->process)) ?: COMPARE(id_of(a->thread), id_of(b->thread)) ?: COMPARE(tie_weight(b), tie_weight(a)) ?: COMPARE(a, b);
}

/* What was not measured goes last, whichever the direction. */
static int compare(const void *left, const void *right, void *direction)
{
	const struct sortable *a = left, *b = right;
	int order = 0;

	if (a->value.known != b->value.known)
		return a->value.known ? -1 : 1;
	if (a->value.known && a->value.text && b->value.text)
		order = strcmp(a->value.text, b->value.text);
	else if (a->value.known && a->value.address != b->value.address)
		order = COMPARE(a->value.address, b->value.address);
	else if (a->value.known)
		order = COMPARE(a->value.number, b->value.number);
	return order * *(const int *)direction ?: COMPARE(b->own, a->own) ?: break_tie(a->row, b->row);
}

static enum column_id usual_order(const struct table *table)
{
	const struct view *view = table->query.view;

	if (table->before)
		return COL_WEIGHT;
	return view->ranks_by_cost && costs_matter(table) &&
			       column_read(COL_REMOTE_COST_PCT, table, &table->total).known
		       ? COL_REMOTE_COST_PCT
		       : view->sort;
}

static struct sortable sortable_of(const struct table *table, const struct row *row)
{
	struct sortable item = { .row = row };

	if (table->sorted_by)
		item.value = column_read(table->sorted_by, table, row);
	if (table->sorted_by == COL_REMOTE_COST_PCT)
		item.own = column_read(table->query.view->sort, table, row).number;
	return item;
}

static enum column_id sort_column(const struct table *table)
{
	const enum column_id own = usual_order(table);
	const enum column_id choices[] = { table->query.sort,
					   column_get(table->query.sort)->stand_in, own,
					   column_get(own)->stand_in };

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i] && (table->before || diff_is_ordinary(choices[i])) &&
		    column_exists(choices[i], table->snapshot->origin.abilities))
			return choices[i];
	return own;
}

/* Names and ids read best upwards, and figures downwards. */
static bool rises(enum column_id id)
{
	return column_is_text(id) || id == COL_PID || id == COL_TID ||
	       column_get(id)->unit == UNIT_ADDRESS || id == COL_NODE || id == COL_PAGE_NODE ||
	       id == COL_CPU_NODE || id == COL_MEM_NODE || id == COL_THREAD_NODE ||
	       id == COL_DEVICE_NODE;
}

/* A row's place among the sorted rows of a tree. Each link is a position plus one, or 0. */
struct branch {
	size_t first_child, next_sibling;
	bool found;  /* The search matches it, or one of its descendants. */
	bool wanted; /* It is found, or is under a row that matches. */
	int indent;
};

/* Returns the first root. */
static size_t link_branches(struct table *table, struct branch *branches)
{
	const struct row *all = table->all.items;
	size_t first_root = 0;

	for (size_t i = 0; i < table->all.count; i++)
		branches[i].wanted = (all[i].parent && branches[all[i].parent - 1].wanted) ||
				     matches(table, &all[i]);
	for (size_t i = table->all.count; i-- > 0;) {
		branches[i].found |= matches(table, &all[i]);
		branches[i].wanted |= branches[i].found;
		if (all[i].parent)
			branches[all[i].parent - 1].found |= branches[i].found;
	}
	for (size_t i = table->rows.count; i-- > 0;) {
		const struct row *row = table->rows.items[i];
		const size_t at = (size_t)(row - all);
		size_t *head = row->parent ? &branches[row->parent - 1].first_child : &first_root;

		if (!branches[at].wanted)
			continue;
		branches[at].next_sibling = *head;
		*head = at + 1;
	}
	return first_root;
}

/* Until the user says otherwise, only the heaviest path is open. */
static bool is_open(const struct table *table, const struct row *row, bool first, bool found)
{
	const size_t choice =
		table->query.folds ? intmap_get_index(table->query.folds, row->key) : 1;

	return choice == SIZE_MAX ? first || (found && *table->query.search) : choice;
}

/* A caller is indented only where chains part, so that a deep one still fits. */
static void place_row(struct table *table, struct branch *branches, size_t at, size_t first_root)
{
	struct row *row = &table->all.items[at - 1];
	struct branch *branch = &branches[at - 1];
	const bool first = at == (row->parent ? branches[row->parent - 1].first_child : first_root);
	const bool goes_on = row->parent && first && !branch->next_sibling;
	const char *mark = goes_on ? " " : "-";

	if (row->parent)
		branch->indent = branches[row->parent - 1].indent + (goes_on ? 0 : 2);
	row->has_children = branch->first_child;
	row->open = row->has_children && is_open(table, row, first, branch->found);
	row->lead = arena_printf(table->text, "%*s%s ", branch->indent, "",
				 row->has_children && !row->open ? "+" : mark);
	vec_add(&table->rows, row);
}

static void order_tree(struct table *table)
{
	AUTO_FREE struct branch *branches = xcalloc(table->all.count, sizeof(*branches));
	const size_t first_root = link_branches(table, branches);

	table->rows.count = 0;
	for (size_t at = first_root; at;) {
		place_row(table, branches, at, first_root);
		if (table->all.items[at - 1].open) {
			at = branches[at - 1].first_child;
			continue;
		}
		while (at && !branches[at - 1].next_sibling)
			at = table->all.items[at - 1].parent;
		at = at ? branches[at - 1].next_sibling : 0;
	}
}

void table_arrange(struct table *table, const struct query *query)
{
	AUTO_FREE struct sortable *items = xreallocarray(NULL, table->all.count, sizeof(*items));
	const bool tree = query->view->shape == SHAPE_TREE;
	size_t count = 0;
	int direction;

	table->query = *query;
	table->sorted_by = sort_column(table);
	direction = rises(table->sorted_by) != query->reversed ? 1 : -1;
	vec_each(row, &table->all)
		if (tree ? !row->hidden : matches(table, row))
			items[count++] = sortable_of(table, row);
	if (table->sorted_by)
		qsort_r(items, count, sizeof(*items), compare, &direction);
	table->rows.count = 0;
	for (size_t i = 0; i < count; i++)
		vec_add(&table->rows, items[i].row);
	if (tree)
		order_tree(table);
	if (query->most_rows)
		table->rows.count = MIN(table->rows.count, query->most_rows);
}
