#include "common/table/what_if.h"

#include "common/stats/cost.h"
#include "common/table/object_names.h"
#include "common/table/readers.h"

#include <math.h>

/* Of the accesses of its process's busiest thread. A thread with fewer gets no node of its own. */
#define BUSY_SHARE 0.1
#define LEAST_KNOWN 0.5

struct weighed_thread {
	const struct snap_task *thread;
	double weight;
};

static uint64_t key_of(size_t process, int tid)
{
	return (uint64_t)process << 32 | (uint32_t)tid;
}

static int compare_threads(const void *left, const void *right)
{
	const struct snap_task *a = ((const struct weighed_thread *)left)->thread,
			       *b = ((const struct weighed_thread *)right)->thread;

	return COMPARE(a->process, b->process) ?: COMPARE(a->id, b->id);
}

/* The busy threads of each process get the nodes in turn. Its first thread has node 0 in any case.
 */
static void deal_nodes(const struct snapshot *snapshot, int count, struct intmap *nodes)
{
	AUTO_FREE struct weighed_thread *threads =
		xcalloc(snapshot->threads.count, sizeof(*threads));
	AUTO_FREE double *most = xcalloc(snapshot->processes.count, sizeof(*most));
	AUTO_FREE int *turns = xcalloc(snapshot->processes.count, sizeof(*turns));

	for (size_t i = 0; i < snapshot->threads.count; i++)
		threads[i].thread = &snapshot->threads.items[i];
	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const size_t process = cell_owner(snapshot, cell);

		threads[cell->key.thread].weight += cell->weight;
		most[process] = fmax(most[process], threads[cell->key.thread].weight);
	}
	qsort(threads, snapshot->threads.count, sizeof(*threads), compare_threads);
	for (size_t i = 0; i < snapshot->processes.count; i++)
		intmap_put_index(nodes, key_of(i, snapshot->processes.items[i].id), 0);
	for (const struct weighed_thread *at = threads; at < threads + snapshot->threads.count;
	     at++)
		if (at->weight > BUSY_SHARE * most[at->thread->process])
			intmap_put_index(nodes, key_of(at->thread->process, at->thread->id),
					 (size_t)(turns[at->thread->process]++ % count));
}

static enum locality suppose(const struct snapshot *snapshot, const struct intmap *nodes,
			     const struct cell *cell)
{
	const struct snap_task *user = &snapshot->threads.items[cell->key.thread];
	const int toucher = cell_use(snapshot, cell->key.use)->toucher;
	const size_t from = intmap_get_index(nodes, key_of(user->process, user->id)),
		     to = intmap_get_index(nodes, key_of(user->process, toucher));

	if (toucher == user->id)
		return LOCAL;
	if (from == SIZE_MAX || to == SIZE_MAX)
		return NEITHER;
	return from == to ? LOCAL : REMOTE;
}

static void add_supposed(struct tally *tally, enum locality side, const struct cell *cell)
{
	const struct cell weighed = tally_goes_by_stalls(tally) ? cell_by_cost(cell) : *cell;

	tally->supposed[side] += weighed.weight;
	tally->supposed_square += side == NEITHER ? 0 : weighed.square;
}

void what_if_fold(struct table *table, row_finder *find)
{
	const struct snapshot *snapshot = table->snapshot;
	AUTO_FREE struct intmap nodes = { 0 };

	if (!table->query.what_if)
		return;
	deal_nodes(snapshot, table->query.what_if, &nodes);
	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		struct row *row =
			cell_locality(snapshot, cell) != NEITHER && table_wants_cell(table, cell)
				? find(table, cell)
				: NULL;

		if (!row)
			continue;
		add_supposed(&row->tally, suppose(snapshot, &nodes, cell), cell);
		add_supposed(&table->total.tally, suppose(snapshot, &nodes, cell), cell);
	}
	if (!snapshot->objects.watching)
		table_add_notice(table, "--what-if needs first touches, and none were sampled.");
}

struct value what_if_remote_pct(const struct table *table, const struct row *row, int variant)
{
	const double *weights = row->tally.supposed, known = weights[LOCAL] + weights[REMOTE];

	return value_of(known / (known + weights[NEITHER]) >= LEAST_KNOWN
				? 100 * weights[REMOTE] / known
				: NAN);
}
