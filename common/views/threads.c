/* The threads of one process, or of all. */
#include "common/views/views.h"

#include <math.h>

static struct row *find_row(struct table *table, const struct cell *cell)
{
	if (cell->key.flags & CELL_POOLED)
		return NULL;
	return table_row(table, table->snapshot->threads.items[cell->key.thread].serial);
}

/* With no samples, a thread that has yet to be timed is known only from the inventory. */
static void add_untimed(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	AUTO_FREE struct intmap timed = { 0 };

	vec_each(thread, &snapshot->threads)
		intmap_put_index(&timed, (uint32_t)thread->id, 0);
	vec_each(process, &snapshot->processes) {
		if (!process->entry || !table_wants_process(table, process))
			continue;
		vec_each(listed, &process->entry->threads) {
			const struct snap_task thread = {
				hash_mix(process->serial << 32, (uint32_t)listed->tid), listed->tid,
				.name = listed->name, .run_ns = NAN
			};
			struct row *row;

			if (intmap_get_index(&timed, (uint32_t)listed->tid) != SIZE_MAX)
				continue;
			row = table_row(table, thread.serial);
			row->process = process;
			row->thread = arena_copy(table->text, &thread, sizeof(thread));
		}
	}
}

static void fill(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;

	if (!table->query.focus.process)
		vec_reserve(&table->all, snapshot->threads.count);
	vec_each(thread, &snapshot->threads) {
		struct row *row;

		if (!table_wants_thread(table, thread))
			continue;
		row = table_row(table, thread->serial);
		row->process = &snapshot->processes.items[thread->process];
		row->thread = thread;
		row_add_run_time(row, thread, 1);
	}
	table_fold(table, BY_BAND, find_row);
	table_fold(table, BY_THREAD, find_row);
	if (origin_is_none(&snapshot->origin))
		add_untimed(table);
}

static void describe(const struct table *table, FILE *out)
{
	const struct focus subject = table_subject(table);

	fputs("Monitoring all threads ", out);
	if (subject.pid)
		fprintf(out, "in \"%s\" (%d) ", subject.name, subject.pid);
	fputc('(', out);
}

/* clang-format off */
const struct view view_threads = {
	.name = "threads",
	.slots = (const struct slot[]){
		{ COL_PID, RANK_USUAL }, { COL_TID }, { COL_COMM }, SLOT_OF_GROUP(RANK_USUAL),
		{ COL_CPU_PCT }, { COL_THREAD_NODE, RANK_MAIN, .added = true },
		{ COL_THREAD_CPUS, RANK_USUAL, .added = true },
		{ COL_THREAD_POLICY, RANK_EXTRA, .added = true }, { COL_VCPU, RANK_USUAL, .added = true },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_RPI, RANK_DETAIL },
		{ COL_LPI, RANK_DETAIL }, { COL_TREND, RANK_USUAL, .screen_only = true },
		{ COL_ACCESS_PCT, RANK_DATA }, { COL_EXITED, RANK_DATA }, { 0 } },
	.legacy = (const struct slot[]){ { COL_TID, .width = 10 }, LEGACY_SLOTS_OF_TASK, { 0 } },
	.sort = COL_CPU_PCT,
	.identity = COLUMNS(COL_COMM),
	.needs = { SAMPLES_EXPECTED, INVENTORY_THREADS, .depth = DEPTH_SUMS, .trends = true },
	.rank_keys = rank_keys_of_tasks,
	.lists_threads = true,
	.fill = fill,
	.describe = describe,
	.if_empty = "No thread was sampled in this interval.",
};
/* clang-format on */
