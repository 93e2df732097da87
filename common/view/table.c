#include "common/view/table.h"

#include "common/util/text.h"

#include <math.h>

struct row *table_find_row(struct table *table, uint64_t key)
{
	const size_t at = intmap_get_index(&table->index, key);

	return at == SIZE_MAX ? NULL : &table->all.items[at];
}

struct row *table_row(struct table *table, uint64_t key)
{
	struct row *row = table_find_row(table, key);

	if (row)
		return row;
	intmap_put_index(&table->index, key, table->all.count);
	vec_add(&table->all, (struct row){ .key = key, .node = NO_NODE, .run_ns = NAN });
	return vec_last(&table->all);
}

bool table_wants_process(const struct table *table, const struct snap_task *process)
{
	return !table->query.focus.process || table->query.focus.process == process->serial;
}

bool table_wants_thread(const struct table *table, const struct snap_task *thread)
{
	return table_wants_process(table, &table->snapshot->processes.items[thread->process]) &&
	       (!table->query.focus.thread || table->query.focus.thread == thread->serial);
}

static bool wants_cell(const struct table *table, const struct cell *cell)
{
	const struct snapshot *snapshot = table->snapshot;
	const uint64_t area = table->query.focus.area;

	return table_wants_thread(table, &snapshot->threads.items[cell->key.thread]) &&
	       (!area || (op_is_memory(cell->key.op) &&
			  snapshot->areas.items[cell->key.area].serial == area));
}

void table_fold(struct table *table, row_finder *find)
{
	const struct snapshot *snapshot = table->snapshot;

	vec_each(cell, &snapshot->cells) {
		struct row *row = wants_cell(table, cell) ? find(table, cell) : NULL;

		if (row) {
			tally_add(&row->tally, snapshot, cell);
			tally_add(&table->total.tally, snapshot, cell);
		}
	}
	vec_each(cell, &snapshot->cells) {
		struct row *row =
			cell->key.band && wants_cell(table, cell) ? find(table, cell) : NULL;

		if (row)
			tally_rank(&row->tally, snapshot, cell);
	}
}

void table_count_served(struct table *table)
{
	vec_each(cell, &table->snapshot->cells) {
		struct row *row = table_find_row(table, cell->key.mem_node);

		if (row && wants_cell(table, cell) &&
		    cell_locality(table->snapshot, cell) != NEITHER)
			row->served += cell->weight;
	}
}

void row_set_run_time(struct row *row, const struct snap_task *task, int cpus)
{
	row->run_ns = task->run_ns;
	row->estimated = task->estimated;
	row->cpus = cpus;
}

bool row_has_exited(const struct row *row)
{
	return row->thread ? row->thread->exited : row->process && row->process->exited;
}

static bool matches(const struct table *table, const struct row *row)
{
	const char *search = table->query.search;

	for (const struct slot *slot = table->query.view->slots; *search && slot->column; slot++) {
		const enum column_id id = slot->column;
		AUTO_FREE char *text = NULL;

		if (!column_is_text(id) && id != COL_PID && id != COL_TID && id != COL_START)
			continue;
		text = column_format(id, column_read(id, table, row));
		if (strcasestr(text, search))
			return true;
	}
	return !*search;
}

struct sortable {
	struct value value;
	const struct row *row;
};

static int id_of(const struct snap_task *task)
{
	return task ? task->id : 0;
}

static int break_tie(const struct row *a, const struct row *b)
{
	if (id_of(a->process) != id_of(b->process))
		return COMPARE(id_of(a->process), id_of(b->process));
	if (id_of(a->thread) != id_of(b->thread))
		return COMPARE(id_of(a->thread), id_of(b->thread));
	if (a->tally.samples != b->tally.samples)
		return COMPARE(b->tally.samples, a->tally.samples);
	return COMPARE(a, b);
}

/* What was not measured goes last, whichever the direction. */
static int compare(const void *left, const void *right, void *direction)
{
	const struct sortable *a = left, *b = right;
	int order = 0;

	if (a->value.known != b->value.known)
		return a->value.known ? -1 : 1;
	if (a->value.known && a->value.text)
		order = strcmp(a->value.text, b->value.text);
	else if (a->value.known && a->value.address != b->value.address)
		order = COMPARE(a->value.address, b->value.address);
	else if (a->value.known)
		order = COMPARE(a->value.number, b->value.number);
	return order ? order * *(const int *)direction : break_tie(a->row, b->row);
}

static enum column_id sort_column(const struct table *table)
{
	const enum column_id own = table->query.view->sort;
	const enum column_id choices[] = { table->query.sort,
					   column_get(table->query.sort)->stand_in };

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i] && column_exists(choices[i], table->snapshot->origin.abilities))
			return choices[i];
	return own;
}

/* Names and ids read best upwards, and figures downwards. */
static bool rises(enum column_id id)
{
	return column_is_text(id) || id == COL_PID || id == COL_TID || id == COL_START ||
	       id == COL_NODE;
}

void table_arrange(struct table *table, const struct query *query)
{
	AUTO_FREE struct sortable *items = xreallocarray(NULL, table->all.count, sizeof(*items));
	size_t count = 0;
	int direction;

	table->query = *query;
	table->sorted_by = sort_column(table);
	direction = rises(table->sorted_by) != query->reversed ? 1 : -1;
	vec_each(row, &table->all)
		if (matches(table, row))
			items[count++] =
				(struct sortable){ column_read(table->sorted_by, table, row), row };
	qsort_r(items, count, sizeof(*items), compare, &direction);
	table->rows.count = 0;
	for (size_t i = 0; i < count; i++)
		vec_add(&table->rows, items[i].row);
}

void table_build(struct table *table, const struct snapshot *snapshot, const struct query *query)
{
	*table = (struct table){ .snapshot = snapshot, .query = *query, .total.node = NO_NODE };
	query->view->fill(table);
	table_arrange(table, query);
}

void table_free(struct table *table)
{
	vec_free(&table->all);
	vec_free(&table->rows);
	intmap_clear(&table->index, NULL);
	arena_free(&table->text);
}

char *table_summary(const struct table *table)
{
	AUTO_FREE char *text = NULL;
	struct membuf buffer;

	table->query.view->describe(table, membuf_open(&buffer));
	text = membuf_close(&buffer);
	return text_escape(text);
}

struct focus table_subject(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	struct focus subject = table->query.focus;
	size_t at = snapshot_find_process(snapshot, subject.process);

	if (!subject.process && snapshot->processes.count == 1 && snapshot->census.processes <= 1)
		at = 0;
	if (at != SIZE_MAX) {
		subject.pid = snapshot->processes.items[at].id;
		snprintf(subject.name, sizeof(subject.name), "%s",
			 snapshot->processes.items[at].name);
	}
	return subject;
}

void describe_subject(const struct table *table, FILE *out)
{
	const struct focus subject = table_subject(table);

	if (subject.tid)
		fprintf(out, "lwpid: %d, ", subject.tid);
	else if (subject.pid)
		fprintf(out, "pid: %d, ", subject.pid);
}

void describe_interval(const struct table *table, FILE *out)
{
	fprintf(out, "interval: %.1fs)", table->snapshot->seconds);
}
