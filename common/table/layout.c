#include "common/table/layout.h"

#include "common/table/object_names.h"

#include <math.h>

/* Of a process's accesses. If all but its busiest seat make fewer, they are only helpers. */
#define TEAM_SHARE 0.05
/* Unless they make this many in its allocations: a mostly serial solver has workers too. */
#define DATA_SHARE 0.01
/* Of the accesses of the second busiest seat: the busiest may have a long serial phase. */
#define BUSY_SHARE 0.1
/* Of all accesses. The processes that have enough threads need to make so many. */
#define NOTABLE_SHARE 0.1

static uint64_t key_of(uint32_t process, uint32_t seat)
{
	return (uint64_t)process << 32 | seat;
}

static int compare_berths(const void *left, const void *right)
{
	const struct berth *a = left, *b = right;

	return COMPARE(key_of(a->process, a->seat), key_of(b->process, b->seat));
}

static void list_berths(struct thread_layout *layout)
{
	const struct snapshot *snapshot = layout->snapshot;
	struct intmap *index = &layout->by_seat;

	vec_each(thread, &snapshot->threads)
		if (thread->seat != NO_SEAT &&
		    intmap_add(index, key_of(thread->process, thread->seat)))
			vec_add(&layout->berths, (struct berth){ thread->process, thread->seat });
	vec_each(toucher, &snapshot->objects.touchers)
		if (intmap_add(index, key_of(toucher->process, toucher->seat)))
			vec_add(&layout->berths, (struct berth){ toucher->process, toucher->seat });
	vec_sort(&layout->berths, compare_berths);
	vec_each(berth, &layout->berths)
		intmap_put_index(index, key_of(berth->process, berth->seat),
				 (size_t)(berth - layout->berths.items));
	vec_each(toucher, &snapshot->objects.touchers)
		intmap_put_index(&layout->by_toucher, (uint32_t)toucher->tid,
				 intmap_get_index(index, key_of(toucher->process, toucher->seat)));
}

static struct berth *find(const struct thread_layout *layout, const struct intmap *index,
			  uint64_t key)
{
	const size_t at = intmap_get_index(index, key);

	return at == SIZE_MAX ? NULL : &layout->berths.items[at];
}

static struct berth *berth_of_thread(const struct thread_layout *layout, size_t index)
{
	const struct snap_task *thread = &layout->snapshot->threads.items[index];

	return find(layout, &layout->by_seat, key_of(thread->process, thread->seat));
}

static bool is_own_touch(const struct snapshot *snapshot, const struct cell *cell)
{
	return cell_use(snapshot, cell->key.use)->toucher ==
	       snapshot->threads.items[cell->key.thread].id;
}

static struct berth *berth_of_toucher(const struct thread_layout *layout, const struct cell *cell)
{
	return is_own_touch(layout->snapshot, cell)
		       ? berth_of_thread(layout, cell->key.thread)
		       : find(layout, &layout->by_toucher,
			      (uint32_t)cell_use(layout->snapshot, cell->key.use)->toucher);
}

/* Returns the weight of all. */
static double weigh(struct thread_layout *layout)
{
	double all = 0;

	vec_each(cell, &layout->snapshot->cells[BY_OBJECT]) {
		struct berth *user = berth_of_thread(layout, cell->key.thread),
			     *toucher = berth_of_toucher(layout, cell);

		if (!user || cell->key.flags & CELL_POOLED)
			continue;
		user->used += cell->weight;
		user->in_data +=
			cell_use(layout->snapshot, cell->key.use)->allocated ? cell->weight : 0;
		if (toucher && toucher->process == user->process)
			toucher->placed += cell->weight;
		layout->teams[user->process].weight += cell->weight;
		all += cell->weight;
	}
	return all;
}

/*
 * A seat that has placed what the others use is a worker too, since it may have done its part
 * before the snapshot began. The main thread needs no such help: it has the first node in any case.
 */
static int choose_workers(struct process_team *team, struct berth *first, const struct berth *end)
{
	double most = 0, second = 0, helpers_in_data = 0, least;
	int workers = 0;
	bool alone;

	for (const struct berth *berth = first; berth < end; berth++) {
		second = fmax(second, fmin(most, berth->used));
		most = fmax(most, berth->used);
	}
	for (const struct berth *berth = first; berth < end; berth++)
		helpers_in_data += berth->used < most ? berth->in_data : 0;
	alone = team->weight - most < TEAM_SHARE * team->weight &&
		helpers_in_data < DATA_SHARE * team->weight;
	least = BUSY_SHARE * (alone ? most : second);
	for (struct berth *berth = first; berth < end; berth++) {
		team->busy += berth->used > least;
		berth->works =
			berth->used > least || (berth->seat && !alone && berth->placed > least);
		workers += berth->works;
	}
	return workers;
}

/* Every rank is taken to have as many workers as this one, so it needs to see no other. */
static int node_of_worker(const struct thread_layout *layout, const struct mpi_rank *rank,
			  int64_t workers, int64_t position)
{
	const __int128_t overall = rank->local * workers + position;

	return (int)(layout->kind == LAYOUT_CYCLIC
			     ? overall % layout->nodes
			     : overall * layout->nodes / (MAX(rank->local_size, 1) * workers));
}

static void place_team(struct thread_layout *layout, struct berth *first, const struct berth *end)
{
	const struct mpi_rank *rank = &layout->snapshot->processes.items[first->process].rank;
	struct process_team *team = &layout->teams[first->process];
	const int chosen = choose_workers(team, first, end), workers = MAX(chosen, 1);
	const int home = node_of_worker(layout, rank, workers, 0);
	const bool on_one =
		workers == 1 || (layout->kind == LAYOUT_BLOCKS &&
				 home == node_of_worker(layout, rank, workers, workers - 1));
	int position = 0;

	team->fills = (int64_t)MAX(team->busy, 1) * MAX(rank->local_size, 1) >= layout->nodes;
	for (struct berth *berth = first; berth < end; berth++) {
		if (!team->fills)
			berth->node = NO_NODE;
		else if (berth->works)
			berth->node = node_of_worker(layout, rank, workers, position++);
		else
			berth->node = on_one || !berth->seat ? home : NO_NODE;
	}
}

static void count_ranks(struct thread_layout *layout)
{
	AUTO_FREE struct intmap seen = { 0 };

	vec_each(process, &layout->snapshot->processes)
		if (process->rank.size)
			intmap_add(&seen, (uint32_t)process->rank.local);
	for (size_t i = 0; i < layout->snapshot->processes.count; i++)
		layout->teams[i].all_ranks =
			(size_t)layout->snapshot->processes.items[i].rank.local_size <= seen.count;
}

void layout_make(struct thread_layout *layout, const struct snapshot *snapshot,
		 const struct query *query)
{
	double all, filled = 0;

	*layout = (struct thread_layout){ snapshot, query->what_if, query->layout,
					  xcalloc(snapshot->processes.count,
						  sizeof(struct process_team)) };
	list_berths(layout);
	count_ranks(layout);
	all = weigh(layout);
	for (size_t from = 0, until = 0; from < layout->berths.count; from = until) {
		struct berth *berths = layout->berths.items;

		while (until < layout->berths.count &&
		       berths[until].process == berths[from].process)
			until++;
		place_team(layout, berths + from, berths + until);
	}
	for (size_t i = 0; i < snapshot->processes.count; i++)
		filled += layout->teams[i].fills ? layout->teams[i].weight : 0;
	layout->fills = filled > NOTABLE_SHARE * all;
}

void layout_free(struct thread_layout *layout)
{
	free(layout->teams);
	vec_free(&layout->berths);
	intmap_clear(&layout->by_seat, NULL);
	intmap_clear(&layout->by_toucher, NULL);
}

int layout_node(const struct thread_layout *layout, size_t thread)
{
	const struct berth *berth = berth_of_thread(layout, thread);

	return berth ? berth->node : NO_NODE;
}

static enum layout_gap find_gap(const struct thread_layout *layout, const struct cell *cell,
				const struct berth *user, const struct berth *toucher)
{
	const struct snapshot *snapshot = layout->snapshot;
	const struct process_team *team = &layout->teams[cell_owner(snapshot, cell)];

	if (!layout->fills)
		return LAYOUT_FEW_THREADS;
	/* A rank's first fault on such a page need not be the one that placed it. */
	if (!team->all_ranks && snapshot->areas.items[cell->key.area].mapping.shared)
		return LAYOUT_OTHER_RANKS;
	if (!cell_use(snapshot, cell->key.use)->toucher)
		return LAYOUT_NO_TOUCH;
	if (is_own_touch(snapshot, cell) || (user && user == toucher))
		return LAYOUT_KNOWN;
	if (!team->fills)
		return LAYOUT_FEW_THREADS;
	if (!toucher || !layout->teams[toucher->process].fills)
		return LAYOUT_STRANGER;
	return user && user->node != NO_NODE && toucher->node != NO_NODE ? LAYOUT_KNOWN
									 : LAYOUT_HELPER;
}

struct supposed layout_suppose(const struct thread_layout *layout, const struct cell *cell)
{
	const struct berth *user = berth_of_thread(layout, cell->key.thread),
			   *toucher = berth_of_toucher(layout, cell);
	struct supposed supposed = { user ? user->node : NO_NODE, toucher ? toucher->node : NO_NODE,
				     NEITHER, find_gap(layout, cell, user, toucher) };

	if (supposed.gap == LAYOUT_KNOWN)
		supposed.side = supposed.user == supposed.toucher ? LOCAL : REMOTE;
	return supposed;
}
