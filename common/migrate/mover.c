#include "common/migrate/mover.h"

#include "common/migrate/page_call.h"
#include "common/migrate/segments.h"
#include "common/sys/nodes.h"

/*
 * Each call interrupts every CPU, to drain its list of pages, so the calls are large: what the rate
 * allows in an eighth of a second, up to this.
 */
#define MOST_CALL_BYTES (32 << 20)
#define CALLS_PER_S 8
/* A range this many times the size of all that is resident is not worth searching. */
#define MOST_EMPTINESS 256
/* A piece that has moved stays for a minute, and four times as long after each change of mind. */
#define FIRST_REST_S UINT64_C(60)
#define MOST_CHANGES 7
/*
 * Reading policies and looking for pages take the mmap lock: leave this many times the cost free.
 */
#define REST_FACTOR 10
#define NAP_NS (20 * NS_PER_MS)
#define SHORTEST_NAP_NS (2 * NS_PER_MS)
#define SPREAD 0xffff

enum arrival { ARRIVED_NONE, ARRIVED_SOME, ARRIVED_ALL };

/* A value of mover.pieces. */
union page_past {
	struct {
		uint32_t second;
		uint16_t node;
		uint8_t changes;
		uint8_t arrival;
	};
	size_t word;
};

/* A piece's pages in a call. */
struct call_piece {
	uint64_t start;
	size_t count;
	size_t end;	      /* In the call's list. */
	union page_past past; /* To be remembered, with its arrival. */
};

/* One mover_run(). */
struct turn {
	struct mover *mover;
	struct move_budget *budget;
	struct moves *moves;
	/* For the next call. */
	struct page_call call;
	VEC(struct call_piece) pieces;
	struct changes changes;
};

void moves_add(struct moves *sum, const struct moves *more)
{
	for (int outcome = 0; outcome < OUTCOMES; outcome++)
		sum->bytes[outcome] += more->bytes[outcome];
	idset_merge(&sum->to, &more->to);
	sum->error = more->error ?: sum->error;
}

void mover_close(struct mover *mover)
{
	address_space_free(&mover->space);
	intmap_clear(&mover->pieces, NULL);
}

void move_budget_free(struct move_budget *budget)
{
	node_bytes_free(&budget->promised);
	node_bytes_free(&budget->promised_huge);
	vec_free(&budget->scope.inside.list);
	outsiders_free(&budget->scope.outsiders);
	intmap_clear(&budget->left, NULL);
	intmap_clear(&budget->pretended, NULL);
}

static union page_past past_of(const struct mover *mover, const struct piece *piece)
{
	const size_t word = intmap_get_index(&mover->pieces, piece->start);

	return (union page_past){ .word = word == SIZE_MAX ? 0 : word };
}

static uint16_t destination_of(const struct piece *piece)
{
	return piece->order->node == NO_NODE ? SPREAD : (uint16_t)piece->order->node;
}

/* Another process's mover, or the kernel, may have taken it back. */
static bool changes_direction(union page_past past, const struct piece *piece)
{
	return past.word && (past.node != destination_of(piece) ||
			     (past.arrival == ARRIVED_ALL &&
			      piece->count * page_bytes() * 2 > piece->end - piece->start));
}

static bool has_room(const struct move_budget *budget, const struct piece *piece)
{
	const struct node_bytes *promised =
		piece->huge ? &budget->promised_huge : &budget->promised;
	AUTO_FREE struct idset targets = { 0 };
	bool fits = true;

	for (size_t i = 0; i < piece->count; i++)
		idset_add(&targets, piece->targets[i]);
	idset_each(node, &targets)
		fits &= (piece->huge ? nodes_read_huge_room(budget->root, node)
				     : nodes_read_room(budget->root, node)) >=
			node_bytes_of(promised, node) + piece->count * page_bytes();
	return fits;
}

/* OUTCOME_MOVED if nothing is against it. */
static enum outcome objection(const struct turn *turn, const struct piece *piece)
{
	const union page_past past = past_of(turn->mover, piece);
	const bool lately = past.word && clock_now() / NS_PER_S <
						 past.second + (FIRST_REST_S << 2 * past.changes);

	if (lately && changes_direction(past, piece))
		return OUTCOME_RESTING;
	if (lately && past.arrival == ARRIVED_NONE)
		return OUTCOME_STUCK;
	if (!has_room(turn->budget, piece))
		return piece->huge ? OUTCOME_NO_POOL : OUTCOME_NO_ROOM;
	return OUTCOME_MOVED;
}

static void add_to_call(struct turn *turn, const struct piece *piece)
{
	struct move_budget *budget = turn->budget;
	const struct change blank = { budget->step, CHANGE_PAGES, turn->mover->process };
	union page_past past = past_of(turn->mover, piece);

	if (changes_direction(past, piece) && past.changes < MOST_CHANGES)
		past.changes++;
	past.node = destination_of(piece);
	past.second = (uint32_t)(clock_now() / NS_PER_S);
	turn->call.shared |= piece->shared;
	for (size_t i = 0; i < piece->count; i++) {
		const uint64_t address = (uintptr_t)piece->pages[i];

		page_call_add(&turn->call, piece->pages[i], piece->targets[i]);
		segments_add_move(&turn->changes, &blank,
				  maps_find(&turn->mover->space.maps, address), address,
				  piece->sources[i], piece->targets[i]);
		node_bytes_add(piece->huge ? &budget->promised_huge : &budget->promised,
			       (unsigned long)piece->targets[i], page_bytes());
	}
	vec_add(&turn->pieces,
		(struct call_piece){ piece->start, piece->count, turn->call.pages.count, past });
}

/* Sets `nodes` to where the pages are afterwards. */
static void move_call(struct turn *turn, int *nodes)
{
	const struct page_call *call = &turn->call;
	struct move_budget *budget = turn->budget;
	AUTO_FREE int *errors = xcalloc(call->pages.count, sizeof(int));
	int refusal = 0;

	vec_each(change, &turn->changes.list)
		if (budget->log && !refusal)
			refusal = undo_log_add(budget->log, change);
	if (refusal)
		turn->moves->error = -refusal;
	if (!refusal && identity_keeps_memory(&turn->mover->process))
		page_call_make(call, turn->mover->space.constraints->task, nodes, errors);
	else
		memset(nodes, -1, call->pages.count * sizeof(*nodes));
	for (size_t i = 0; i < call->pages.count; i++) {
		if (nodes[i] < 0 || nodes[i] == call->targets.items[i])
			continue;
		turn->moves->bytes[errors[i] == EACCES ? OUTCOME_SHARED : OUTCOME_FAILED] +=
			page_bytes();
		if (errors[i] != EACCES)
			turn->moves->error = errors[i];
	}
	node_bytes_free(&budget->promised);
	node_bytes_free(&budget->promised_huge);
}

/* The rate's credit does not build up. */
static void charge(struct move_budget *budget, uint64_t start, uint64_t ns)
{
	budget->next_at = MAX(budget->next_at, start) + ns;
}

static void make_call(struct turn *turn)
{
	const struct migration_settings *settings = turn->budget->settings;
	struct page_call *call = &turn->call;
	AUTO_FREE int *nodes = xmemdup(call->targets.items, call->targets.count * sizeof(int));
	size_t at = 0;

	charge(turn->budget, clock_now(),
	       (uint64_t)((double)(call->count * page_bytes()) / settings->bytes_per_s * NS_PER_S));
	if (!settings->dry_run)
		move_call(turn, nodes);
	vec_each(piece, &turn->pieces) {
		size_t arrived = 0;

		for (; at < piece->end; at++) {
			if (nodes[at] != call->targets.items[at] ||
			    call->pages.items[at] == PAGE_CALL_BREAK)
				continue;
			arrived++;
			idset_add(&turn->moves->to, nodes[at]);
		}
		turn->moves->bytes[OUTCOME_MOVED] += arrived * page_bytes();
		__atomic_add_fetch(&turn->budget->moved_bytes, arrived * page_bytes(),
				   __ATOMIC_RELAXED);
		piece->past.arrival = arrived == piece->count ? ARRIVED_ALL
				      : arrived		      ? ARRIVED_SOME
							      : ARRIVED_NONE;
		intmap_put_index(&turn->mover->pieces, piece->start, piece->past.word);
	}
	page_call_free(call);
	changes_free(&turn->changes);
	turn->pieces.count = 0;
}

static bool is_first(struct intmap *seen, const struct piece *piece)
{
	return !piece->identity || intmap_add(seen, piece->identity);
}

/* Returns false if the process cannot be worked on. */
static bool do_piece(struct turn *turn, struct piece *piece)
{
	struct move_budget *budget = turn->budget;
	const struct migration_settings *settings = budget->settings;
	const uint64_t start = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
	enum outcome outcome;
	int status;

	/* A dry run would otherwise count the same pages in every interval. */
	if (settings->dry_run && past_of(turn->mover, piece).word)
		return true;
	status = misplaced_find(&turn->mover->space, piece, &budget->scope, settings->force);
	if (status == -EPERM)
		turn->moves->error = EPERM;
	if (status)
		return false;
	outcome = piece->count ? objection(turn, piece) : OUTCOME_RESTING;
	if (outcome != OUTCOME_MOVED)
		piece->left[outcome] += piece->count * page_bytes();
	if (is_first(&budget->left, piece))
		for (int i = 0; i < OUTCOMES; i++)
			turn->moves->bytes[i] += piece->left[i];
	if (outcome != OUTCOME_MOVED ||
	    (settings->dry_run && !is_first(&budget->pretended, piece))) {
		charge(budget, start, REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - used));
		return true;
	}
	add_to_call(turn, piece);
	if ((double)(turn->call.count * page_bytes()) >=
	    MIN(MOST_CALL_BYTES, settings->bytes_per_s / CALLS_PER_S))
		make_call(turn);
	return true;
}

/* Returns false if the time ends first. */
static bool await_turn(const struct mover *mover, const struct move_budget *budget)
{
	for (uint64_t now; (now = clock_now()) < budget->until &&
			   !__atomic_load_n(&mover->halted, __ATOMIC_RELAXED) &&
			   !__atomic_load_n(&budget->halted, __ATOMIC_RELAXED);) {
		struct timespec nap;

		if (now + SHORTEST_NAP_NS >= budget->next_at ||
		    __atomic_load_n(&budget->unlimited, __ATOMIC_RELAXED))
			return true;
		nap = ns_timespec(MIN(budget->next_at - now, NAP_NS));
		nanosleep(&nap, NULL);
	}
	return false;
}

bool mover_read(struct mover *mover, struct moves *moves)
{
	const uint64_t start = clock_now();

	if (start >= mover->renew_at) {
		address_space_read(&mover->space, mover->process.pid);
		mover->renew_at = start + REST_FACTOR * (clock_now() - start);
	}
	mover->gone = !identity_keeps_memory(&mover->process);
	if (mover->gone)
		return false;
	if (!mover->space.constraints)
		moves->error = EACCES;
	return mover->space.constraints;
}

/* Returns whether to go on. `done` holds the starts of the pieces that have had their turn. */
static bool do_order(struct turn *turn, const struct order *order, struct intmap *done)
{
	const uint64_t resident = node_bytes_total(&turn->mover->space.constraints->resident);

	if ((order->end - order->start) / MOST_EMPTINESS > resident)
		return true;
	for (uint64_t at = order->start, end; at < order->end; at = end) {
		end = MIN((at | (piece_bytes() - 1)) + 1, order->end);
		if (!intmap_add(done, at | order->small_areas))
			continue;
		if (!await_turn(turn->mover, turn->budget) ||
		    !do_piece(turn, &(struct piece){ order, at, end }))
			return false;
	}
	return true;
}

void mover_run(struct mover *mover, const struct orders *orders, struct move_budget *budget,
	       struct moves *moves)
{
	struct turn turn = { mover, budget, moves };
	AUTO_FREE struct intmap done = { 0 };
	bool going = orders->list.count && await_turn(mover, budget) && mover_read(mover, moves);

	vec_each(order, &orders->list)
		going = going && do_order(&turn, order, &done);
	if (turn.call.pages.count)
		make_call(&turn);
	vec_free(&turn.pieces);
}
