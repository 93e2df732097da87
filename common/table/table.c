#include "common/table/table.h"

#include "common/table/bounds.h"
#include "common/util/text.h"

#include <inttypes.h>
#include <math.h>

/* An inventory that is older than this is said to be. */
#define NOTABLE_AGE_S 5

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
	vec_add(&table->all,
		(struct row){ .key = key, .node = NO_NODE, .mem_node = NO_NODE, .run_ns = NAN });
	row = vec_last(&table->all);
	if (table->query.view->payload_size)
		row->payload = arena_zeroed(table->text, table->query.view->payload_size);
	return row;
}

/* As snapshot_any_process() counts. */
static size_t position_of(const struct snapshot *snapshot, const struct snap_task *process)
{
	const size_t at =
		((uintptr_t)process - (uintptr_t)snapshot->processes.items) / sizeof(*process);

	if (at < snapshot->processes.count)
		return at;
	return snapshot->processes.count + (size_t)(process - snapshot->idle.items);
}

bool table_is_grouped(const struct table *table)
{
	return table->groups && !table->query.focus.process && table->query.view->sums_groups;
}

uint64_t table_owner(const struct table *table, const struct snap_task *process)
{
	return table_is_grouped(table) ? table->groups[position_of(table->snapshot, process)].key
				       : process->serial;
}

const char *table_group_label(const struct table *table, const struct snap_task *process)
{
	return table->groups ? table->groups[position_of(table->snapshot, process)].label : NULL;
}

void row_add_process(struct table *table, struct row *row, const struct snap_task *process)
{
	const struct snap_task *shown = row->process;
	const uint64_t pair = hash_mix(hash_mix(0, row->key), process->serial);

	if (!shown || (shown->exited == process->exited ? process->id < shown->id : shown->exited))
		row->process = process;
	if (!table_is_grouped(table) || !intmap_add(&table->members, pair))
		return;
	row->members += MAX(process->merged, 1);
	/* Until an inventory has listed a container's process, that knows only the container's id.
	 */
	if (!row->group || process->names)
		row->group = table_group_label(table, process);
}

const struct inventory *table_inventory(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const unsigned int parts = view_inventory_parts(table->query.view, table_is_grouped(table));

	if (!inventory_has(snapshot->inventory, parts, table->query.focus.pid)) {
		table->notice = snapshot->origin.recorded
					? "This recording does not hold these figures."
					: "The machine is still being read.";
		return NULL;
	}
	if (snapshot->inventory_age_s > NOTABLE_AGE_S)
		table->notice = arena_printf(
			table->text,
			"These figures were read %.0f s before the end of the interval.",
			snapshot->inventory_age_s);
	return snapshot->inventory;
}

bool table_wants_process(const struct table *table, const struct snap_task *process)
{
	return table->wanted[position_of(table->snapshot, process)];
}

bool table_wants_thread(const struct table *table, const struct snap_task *thread)
{
	return table->wanted[thread->process] &&
	       (!table->query.focus.thread || table->query.focus.thread == thread->serial);
}

bool table_wants_cell(const struct table *table, const struct cell *cell)
{
	const struct snapshot *snapshot = table->snapshot;

	return table_wants_thread(table, &snapshot->threads.items[cell->key.thread]) &&
	       !(table->query.focus.thread && cell->key.flags & CELL_POOLED) &&
	       (!table->wanted_areas ||
		(op_is_memory(cell->key.op) && table->wanted_areas[cell->key.area]));
}

void table_fold(struct table *table, enum table_kind kind, row_finder *find)
{
	const struct snapshot *snapshot = table->snapshot;

	vec_each(cell, &snapshot->cells[kind]) {
		struct row *row = table_wants_cell(table, cell) ? find(table, cell) : NULL;

		if (row) {
			tally_add(&row->tally, snapshot, cell);
			tally_add(&table->total.tally, snapshot, cell);
		}
	}
	if (kind != BY_BAND)
		return;
	vec_each(cell, &snapshot->cells[kind]) {
		struct row *row =
			cell->key.band && table_wants_cell(table, cell) ? find(table, cell) : NULL;

		if (row)
			tally_rank(&row->tally, snapshot, cell);
	}
}

double *table_numbers(const struct table *table, size_t count)
{
	return arena_zeroed(table->text, count * sizeof(double));
}

void table_add_to_series(const struct table *table, double **series, size_t count, size_t at,
			 double weight)
{
	if (at >= count)
		return;
	if (!*series)
		*series = table_numbers(table, count);
	(*series)[at] += weight;
}

const char *table_id_list(const struct table *table, const struct idset *set)
{
	AUTO_FREE char *list = idset_format(set);

	return *list ? arena_text(table->text, list) : NULL;
}

double table_cost(const struct table *table, const struct tally *tally)
{
	return tally_goes_by_stalls(&table->total.tally) ? tally_stall_ns(tally)
							 : tally_accesses(tally);
}

const char *table_cost_name(const struct table *table)
{
	return tally_goes_by_stalls(&table->total.tally) ? "stalls" : "accesses";
}

void table_add_notice(struct table *table, const char *sentence)
{
	table->notice = table->notice ? arena_printf(table->text, "%s %s", table->notice, sentence)
				      : sentence;
}

const struct snap_task *table_focus_task(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct focus *focus = &table->query.focus;
	const size_t process = snapshot_find_process(snapshot, focus->process);
	struct snap_task idle = { .id = focus->tid ?: focus->pid, .name = focus->name };

	if (process != SIZE_MAX && !focus->thread)
		return &snapshot->processes.items[process];
	vec_each(thread, &snapshot->threads)
		if (thread->serial == focus->thread)
			return thread;
	/* A thread of a running process is not timed unless it is sampled. */
	idle.run_ns = process == SIZE_MAX ? 0 : NAN;
	return arena_copy(table->text, &idle, sizeof(idle));
}

void table_count_served(struct table *table)
{
	vec_each(cell, &table->snapshot->cells[BY_BAND]) {
		struct row *row = table_find_row(table, cell->key.mem_node);

		if (row && table_wants_cell(table, cell) &&
		    cell_locality(table->snapshot, cell) != NEITHER)
			((struct node_row *)row->payload)->served += cell->weight;
	}
}

void row_add_run_time(struct row *row, const struct snap_task *task, int cpus)
{
	if (!isnan(task->run_ns))
		row->run_ns = fmax(row->run_ns, 0) + task->run_ns;
	row->estimated |= task->estimated;
	row->cpus = cpus;
}

bool table_has_use_for(const struct table *table, const struct slot *slot)
{
	return (!slot->if_what_if || table->query.what_if) &&
	       (!slot->if_objects || table->snapshot->objects.watching) &&
	       (!slot->if_ranks ||
		vec_find(process, &table->snapshot->processes, process->rank.size));
}

bool row_has_exited(const struct row *row)
{
	return row->thread ? row->thread->exited : row->process && row->process->exited;
}

bool view_is_identified_by(const struct view *view, enum column_id column)
{
	for (const enum column_id *id = view->identity; id && *id; id++)
		if (*id == column)
			return true;
	return false;
}

char *row_plain_text(const struct table *table, const struct row *row, enum column_id id)
{
	struct value value = column_read(id, table, row);

	value.lead = NULL;
	return column_format(id, value);
}

uint64_t row_identity(const struct table *table, const struct row *row)
{
	uint64_t hash = hash_text(0, row->process && !row->group ? row->process->name : "");

	if (row->group)
		hash = hash_text(hash, row->group);
	for (; row; row = row->parent ? &table->all.items[row->parent - 1] : NULL) {
		for (const enum column_id *id = table->query.view->identity; id && *id; id++) {
			AUTO_FREE char *text = row_plain_text(table, row, *id);
			hash = hash_text(hash_mix(hash, *id), text);
		}
	}
	return hash;
}

bool focus_has_process(const struct focus *focus, const struct snap_task *process,
		       struct arena *text)
{
	if (focus->process)
		return focus->process == process->serial;
	return !focus->group ||
	       (focus->grouping && focus->group == grouping_of(focus->grouping, process, text).key);
}

bool focus_has_exited(const struct focus *focus, const struct snapshot *snapshot)
{
	const size_t process = snapshot_find_process(snapshot, focus->process);

	if (process == SIZE_MAX)
		return false;
	vec_each(thread, &snapshot->threads)
		if (thread->serial == focus->thread)
			return thread->exited;
	return snapshot->processes.items[process].exited;
}

static void choose_processes(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct focus *focus = &table->query.focus;
	const size_t count = snapshot->processes.count + snapshot->idle.count;

	table->wanted = arena_alloc(table->text, count);
	if (focus->grouping)
		table->groups = arena_alloc(table->text, (count + 1) * sizeof(*table->groups));
	for (size_t i = 0; i < count; i++) {
		const struct snap_task *process = snapshot_any_process(snapshot, i);

		if (table->groups)
			table->groups[i] = grouping_of(focus->grouping, process, table->text);
		table->wanted[i] = focus_has_process(focus, process, table->text);
	}
}

static void choose_areas(struct table *table)
{
	const struct focus *focus = &table->query.focus;

	if (!focus->area)
		return;
	table->wanted_areas = arena_alloc(table->text, table->snapshot->areas.count + 1);
	for (size_t i = 0; i < table->snapshot->areas.count; i++) {
		const struct snap_area *area = &table->snapshot->areas.items[i];

		table->wanted_areas[i] =
			area->serial == focus->area ||
			(focus->segment && segment_key(&area->mapping) == focus->segment);
	}
}

static const struct slot *own_slots(const struct table *table)
{
	struct slot slots[COL_COUNT];
	size_t count = 0;

	bounds_add_slots(table->query.view, slots);
	while (slots[count++].column)
		continue;
	return arena_copy(table->text, slots, count * sizeof(*slots));
}

void table_build(struct table *table, const struct snapshot *snapshot, const struct query *query,
		 const struct view_inputs *inputs)
{
	*table = (struct table){
		.snapshot = snapshot, .query = *query, .total.node = NO_NODE, .named_pct = NAN
	};
	table->text = xcalloc(1, sizeof(*table->text));
	table->slots = query->slots ?: own_slots(table);
	if (inputs)
		table->inputs = *inputs;
	choose_processes(table);
	choose_areas(table);
	if (view_works_with(query->view, &snapshot->origin))
		query->view->fill(table);
	else
		table->notice = snapshot->past ? "A history does not hold this view."
					       : "This view needs samples, and there is no source.";
	table_arrange(table, query);
}

static void free_one(struct table *table)
{
	vec_free(&table->all);
	vec_free(&table->rows);
	vec_free(&table->outdated_uses);
	intmap_clear(&table->index, NULL);
	intmap_clear(&table->members, NULL);
	if (table->text)
		arena_free(table->text);
	free(table->text);
	table->text = NULL;
}

void table_free(struct table *table)
{
	if (table->before)
		free_one(table->before);
	free(table->before);
	table->before = NULL;
	free_one(table);
}

char *table_summary(const struct table *table)
{
	const struct view *view = table->query.view;
	AUTO_FREE char *text = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	if (view->title)
		fprintf(out, "%s (", view->title);
	if (view->describe)
		view->describe(table, out);
	fprintf(out, "interval: %.1fs)", table->snapshot->seconds);
	text = membuf_close(&buffer);
	return text_escape(text);
}

struct focus table_subject(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	struct focus subject = table->query.focus;
	size_t at = snapshot_find_process(snapshot, subject.process);

	if (!subject.process && !table->before && snapshot->processes.count == 1 &&
	    snapshot->census.processes <= 1)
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

const char *table_area_title(const struct table *table)
{
	const struct focus *focus = &table->query.focus;
	AUTO_FREE char *size =
		column_format(COL_SIZE, value_of((double)(focus->end - focus->start)));

	if (focus->segment)
		return arena_printf(table->text, "Shared memory area(%s), in all of its processes",
				    size);
	return arena_printf(table->text, "Memory area(%" PRIX64 ", %s), %s(%d)", focus->start, size,
			    focus->tid ? "thread" : "process", focus->tid ?: focus->pid);
}
