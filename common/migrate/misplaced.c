#include "common/migrate/misplaced.h"

#include "common/sys/page.h"
#include "common/sys/task_stat.h"

#include <errno.h>
#include <numaif.h>

/* Reading every process's mappings takes its mmap lock: leave this many times the cost free. */
#define REST_FACTOR 50
#define LEAST_REST_NS NS_PER_S

void address_space_read(struct address_space *space, int pid)
{
	struct task_stat stat = { 0 };

	address_space_free(space);
	space->constraints = constraints_read("", pid, UINT64_MAX);
	if (!space->constraints)
		return;
	maps_load(&space->maps, "", space->constraints->task);
	task_stat_read(&stat, "", pid, space->constraints->task);
	space->stack = stat.stack;
	space->pagemap = pagemap_open("", space->constraints->task);
}

void address_space_free(struct address_space *space)
{
	if (!space->constraints)
		return;
	constraints_free(space->constraints);
	maps_free(&space->maps);
	close(space->pagemap);
	*space = (struct address_space){ 0 };
}

/* It takes CAP_SYS_NICE. */
static bool may_move_shared(void)
{
	return move_pages(0, 0, NULL, NULL, NULL, MPOL_MF_MOVE_ALL) == 0;
}

/* Without that privilege, everyone is an outsider. */
static const struct outsiders *outsiders_of(struct move_scope *scope)
{
	const uint64_t start = clock_now();

	if (start >= scope->renew_at) {
		if (may_move_shared())
			outsiders_read(&scope->outsiders, "", &scope->inside,
				       start - scope->listed_at);
		scope->renew_at = start + MAX(REST_FACTOR * (clock_now() - start), LEAST_REST_NS);
	}
	return &scope->outsiders;
}

static int nth_of(const struct idset *nodes, uint64_t n)
{
	int node = idset_next(nodes, 0);

	for (n %= (uint64_t)idset_count(nodes); n; n--)
		node = idset_next(nodes, node + 1);
	return node;
}

struct misplaced_page {
	const struct region *region;
	const struct binding *binding;
	int node; /* Where it should be. */
	bool shared;
};

/* OUTCOME_MOVED if nothing is against it. */
static enum outcome objection(const struct address_space *space, const struct order *order,
			      const struct misplaced_page *page, struct move_scope *scope,
			      bool force)
{
	if (page->binding->giant)
		return OUTCOME_GIANT;
	if (!idset_has(&space->constraints->mems, page->node))
		return OUTCOME_FORBIDDEN;
	if (force || order->history)
		return OUTCOME_MOVED;
	if (page->shared && (order->contested ||
			     outsiders_may_map(outsiders_of(scope), page->region, space->stack)))
		return OUTCOME_SHARED;
	/* Advice moves all pages of an interleave only once it has seen that one node uses them. */
	if (order->from && page->binding->policy == POLICY_INTERLEAVED &&
	    idset_has(&page->binding->nodes, page->node))
		return OUTCOME_MOVED;
	return binding_opposes(page->binding, page->node) ? OUTCOME_BOUND : OUTCOME_MOVED;
}

/*
 * Lists the pages that may be resident, and returns how many. With the pagemap, an empty range
 * costs next to nothing. But CAP_SYS_PTRACE does not open another user's: then every page is taken
 * to be resident and private, and the kernel refuses to move those that are shared.
 */
static size_t find_resident(const struct address_space *space, struct piece *piece,
			    bool shared[PIECE_PAGES])
{
	const size_t pages = (piece->end - piece->start) / page_bytes();
	uint64_t entries[PIECE_PAGES];
	size_t count = 0;

	for (size_t i = 0; i < pages; i++)
		entries[i] = PAGEMAP_PRESENT | PAGEMAP_EXCLUSIVE;
	if (space->pagemap >= 0 &&
	    pread(space->pagemap, entries, pages * sizeof(*entries),
		  (off_t)(piece->start / page_bytes() * sizeof(*entries))) <= 0)
		return 0;
	for (size_t i = 0; i < pages; i++) {
		piece->pages[count] = (void *)(piece->start + i * page_bytes());
		shared[count] = !(entries[i] & PAGEMAP_EXCLUSIVE);
		count += !!(entries[i] & PAGEMAP_PRESENT);
	}
	return count;
}

/* To move any part of a huge page is to move it all. */
static uint64_t stripe_of(const struct address_space *space, const struct piece *piece)
{
	const uint64_t size =
		idset_count(&piece->order->nodes)
			? page_ask("", space->constraints->task, (uintptr_t)piece->pages[0], NULL)
				  .size
			: 0;

	return size ? size : huge_page_bytes();
}

static uint64_t identity_of(const struct address_space *space, const struct mapping *mapping,
			    uint64_t address)
{
	const uint64_t size = piece_bytes();

	return *mapping->name == '/'
		       ? hash_mix(segment_key(mapping), (address - mapping->start) / size)
		       : hash_mix(hash_mix(0, space->stack), address / size);
}

/* Where a page that is on `node` should be. */
static int destination(const struct order *order, uint64_t address, int node, uint64_t stripe)
{
	if (order->history)
		return moved_runs_origin(order->history, address, node);
	if (order->from && !idset_has(order->from, node))
		return node;
	return order->node != NO_NODE ? order->node : nth_of(&order->nodes, address / stripe);
}

/*
 * Counts a page that has no better place by the order, if that needs telling. From Linux 6.1
 * to 6.4, move_pages() takes a page that NUMA balancing has marked for an absent one.
 */
static void count_unplaced(const struct address_space *space, struct piece *piece, uint64_t address,
			   int node)
{
	const struct moved_runs *history = piece->order->history;

	if (node == -ENOENT && space->pagemap >= 0 &&
	    (!history || moved_runs_miss(history, address, node)) &&
	    pagemap_word(space->pagemap, address / page_bytes()) & PAGEMAP_PRESENT)
		piece->left[OUTCOME_HIDDEN] += page_bytes();
	else if (node >= 0 && history && moved_runs_miss(history, address, node))
		piece->left[OUTCOME_FOREIGN] += page_bytes();
}

int misplaced_find(const struct address_space *space, struct piece *piece, struct move_scope *scope,
		   bool force)
{
	const struct order *order = piece->order;
	bool shared[PIECE_PAGES];
	int nodes[PIECE_PAGES];
	const size_t count = find_resident(space, piece, shared);
	uint64_t stripe;

	if (!count)
		return 0;
	if (move_pages(space->constraints->task, count, piece->pages, NULL, nodes, 0))
		return -errno;
	stripe = stripe_of(space, piece);
	for (size_t i = 0; i < count; i++) {
		const uint64_t address = (uintptr_t)piece->pages[i];
		const struct misplaced_page page = {
			maps_find(&space->maps, address),
			constraints_binding(space->constraints, address),
			destination(order, address, nodes[i], stripe), shared[i]
		};
		enum outcome outcome;

		if (nodes[i] < 0 || nodes[i] == page.node)
			count_unplaced(space, piece, address, nodes[i]);
		if (nodes[i] < 0 || nodes[i] == page.node || !page.region ||
		    (order->small_areas && !mapping_is_small(&page.region->mapping)))
			continue;
		if (page.shared && !piece->identity)
			piece->identity = identity_of(space, &page.region->mapping, address);
		outcome = objection(space, order, &page, scope, force);
		if (outcome != OUTCOME_MOVED) {
			piece->left[outcome] += page_bytes();
			continue;
		}
		piece->pages[piece->count] = piece->pages[i];
		piece->sources[piece->count] = nodes[i];
		piece->targets[piece->count++] = page.node;
		piece->shared |= page.shared;
		piece->huge |= page.binding->huge;
	}
	return 0;
}
