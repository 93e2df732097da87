#include "common/migrate/mover.h"

#include "common/sys/page.h"
#include "common/util/clock.h"
#include "common/util/pagesize.h"

#include <errno.h>
#include <fcntl.h>
#include <numaif.h>
#include <unistd.h>

/* A huge page, where pages are of 4 KiB. */
#define PIECE_PAGES 512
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

/* The pages of one order within one aligned range of PIECE_PAGES. */
struct piece {
	const struct order *order;
	uint64_t start, end;
	void *pages[PIECE_PAGES];
	int targets[PIECE_PAGES], nodes[PIECE_PAGES];
	size_t count;
};

/* A value of mover.pieces. */
union past {
	struct {
		uint32_t second;
		uint16_t node;
		uint8_t changes;
		bool arrived; /* All of it. */
	};
	size_t word;
};

void mover_open(struct mover *mover, int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d", pid);

	*mover = (struct mover){ .pid = pid,
				 .folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };
}

void mover_close(struct mover *mover)
{
	close(mover->folder);
	constraints_free(mover->constraints);
	intmap_clear(&mover->pieces, NULL);
}

static int nth_of(const struct idset *nodes, uint64_t n)
{
	int node = idset_next(nodes, 0);

	for (n %= (uint64_t)idset_count(nodes); n; n--)
		node = idset_next(nodes, node + 1);
	return node;
}

/* Leaves the resident pages that are not on their targets. Returns 0 or a negative errno. */
static int find_strays(const struct mover *mover, struct piece *piece)
{
	const struct order *order = piece->order;
	const size_t count = (piece->end - piece->start) / page_bytes();
	/* To move any part of a huge page is to move it all. */
	const uint64_t size =
		order->node == NO_NODE ? page_ask(mover->pid, piece->start, NULL).size : 0;
	const uint64_t stripe = size ? size : huge_page_bytes();

	for (size_t i = 0; i < count; i++)
		piece->pages[i] = (void *)(piece->start + i * page_bytes());
	if (move_pages(mover->pid, count, piece->pages, NULL, piece->nodes, 0))
		return -errno;
	for (size_t i = 0; i < count; i++) {
		const int target =
			order->node != NO_NODE
				? order->node
				: nth_of(&order->nodes, (uintptr_t)piece->pages[i] / stripe);

		piece->pages[piece->count] = piece->pages[i];
		piece->targets[piece->count] = target;
		piece->count += piece->nodes[i] >= 0 && piece->nodes[i] != target;
	}
	return 0;
}

static union past past_of(const struct mover *mover, const struct piece *piece)
{
	const size_t word = intmap_get_index(&mover->pieces, piece->start);

	return (union past){ .word = word == SIZE_MAX ? 0 : word };
}

static uint16_t destination_of(const struct piece *piece)
{
	return piece->order->node == NO_NODE ? SPREAD : (uint16_t)piece->order->node;
}

/* Another process's mover, or the kernel, may have taken it back. */
static bool changes_direction(union past past, const struct piece *piece)
{
	return past.word &&
	       (past.node != destination_of(piece) ||
		(past.arrived && piece->count * page_bytes() * 2 > piece->end - piece->start));
}

/* OUTCOME_MOVED if nothing is against it. */
static enum outcome objection(const struct mover *mover, const struct piece *piece,
			      const struct move_budget *budget)
{
	const struct migration_settings *settings = budget->settings;
	const struct binding *binding = constraints_binding(mover->constraints, piece->start);
	const union past past = past_of(mover, piece);
	struct idset targets = { 0 };
	enum outcome outcome = OUTCOME_MOVED;

	if (binding->giant)
		return OUTCOME_GIANT;
	if (binding->shared && !settings->force)
		return OUTCOME_SHARED;
	if (changes_direction(past, piece) &&
	    clock_now() / NS_PER_S < past.second + (FIRST_REST_S << 2 * past.changes))
		return OUTCOME_RESTING;
	for (size_t i = 0; i < piece->count; i++)
		idset_add(&targets, piece->targets[i]);
	idset_each(node, &targets) {
		if (!idset_has(&mover->constraints->mems, node))
			outcome = OUTCOME_FORBIDDEN;
		else if (!settings->force && binding_opposes(binding, node))
			outcome = OUTCOME_BOUND;
		else if (constraints_read_room("", node) <
			 node_bytes_of(&budget->promised, node) + piece->count * page_bytes())
			outcome = OUTCOME_NO_ROOM;
	}
	idset_free(&targets);
	return outcome;
}

static void remember(struct mover *mover, const struct piece *piece, bool arrived)
{
	union past past = past_of(mover, piece);

	if (changes_direction(past, piece) && past.changes < MOST_CHANGES)
		past.changes++;
	past.arrived = arrived;
	past.node = destination_of(piece);
	past.second = (uint32_t)(clock_now() / NS_PER_S);
	intmap_put_index(&mover->pieces, piece->start, past.word);
}

/*
 * The call's own report is partial after a failure, and for the tails of huge pages: so ask again.
 */
static void move_strays(const struct mover *mover, struct piece *piece, bool force,
			struct moves *moves)
{
	int statuses[PIECE_PAGES] = { 0 };
	const long result = move_pages(mover->pid, piece->count, piece->pages, piece->targets,
				       statuses, force ? MPOL_MF_MOVE_ALL : MPOL_MF_MOVE);
	const int code = result < 0 ? errno : EBUSY;

	if (move_pages(mover->pid, piece->count, piece->pages, NULL, piece->nodes, 0))
		return;
	for (size_t i = 0; i < piece->count; i++) {
		if (piece->nodes[i] == piece->targets[i]) {
			moves->bytes[OUTCOME_MOVED] += page_bytes();
			idset_add(&moves->to, piece->targets[i]);
		} else if (statuses[i] == -EACCES) {
			moves->bytes[OUTCOME_SHARED] += page_bytes();
		} else if (piece->nodes[i] >= 0) {
			moves->bytes[OUTCOME_FAILED] += page_bytes();
			moves->error = statuses[i] < 0 ? -statuses[i] : code;
		}
	}
}

static void pretend(const struct piece *piece, struct move_budget *budget, struct moves *moves)
{
	moves->bytes[OUTCOME_MOVED] += piece->count * page_bytes();
	for (size_t i = 0; i < piece->count; i++) {
		idset_add(&moves->to, piece->targets[i]);
		node_bytes_add(&budget->promised, (unsigned long)piece->targets[i], page_bytes());
	}
}

/* The rate's credit does not build up. */
static void charge(struct move_budget *budget, uint64_t start, uint64_t ns)
{
	budget->next_at = MAX(budget->next_at, start) + ns;
}

/* Returns false if the process cannot be worked on. */
static bool do_piece(struct mover *mover, struct piece *piece, struct move_budget *budget,
		     struct moves *moves)
{
	const struct migration_settings *settings = budget->settings;
	const uint64_t moved = moves->bytes[OUTCOME_MOVED], start = clock_now(),
		       used = clock_read(CLOCK_THREAD_CPUTIME_ID);
	enum outcome outcome;
	int status;

	/* A dry run would otherwise count the same pages in every interval. */
	if (settings->dry_run && past_of(mover, piece).word)
		return true;
	status = faccessat(mover->folder, "stat", F_OK, 0) ? -ESRCH : find_strays(mover, piece);
	if (status == -EPERM)
		moves->error = EPERM;
	if (status)
		return false;
	outcome = piece->count ? objection(mover, piece, budget) : OUTCOME_RESTING;
	if (outcome != OUTCOME_MOVED) {
		moves->bytes[outcome] += piece->count * page_bytes();
		charge(budget, start, REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - used));
		return true;
	}
	if (settings->dry_run)
		pretend(piece, budget, moves);
	else
		move_strays(mover, piece, settings->force, moves);
	remember(mover, piece, moves->bytes[OUTCOME_MOVED] - moved == piece->count * page_bytes());
	charge(budget, start,
	       (uint64_t)((double)(piece->count * page_bytes()) / settings->bytes_per_s *
			  NS_PER_S));
	return true;
}

/* Returns false if the time ends first. */
static bool await_turn(const struct mover *mover, const struct move_budget *budget)
{
	for (uint64_t now; (now = clock_now()) < budget->until &&
			   !__atomic_load_n(&mover->halted, __ATOMIC_RELAXED);) {
		struct timespec nap;

		if (now + SHORTEST_NAP_NS >= budget->next_at)
			return true;
		nap = ns_timespec(MIN(budget->next_at - now, NAP_NS));
		nanosleep(&nap, NULL);
	}
	return false;
}

static void renew_constraints(struct mover *mover)
{
	const uint64_t start = clock_now();

	if (start < mover->renew_at)
		return;
	constraints_free(mover->constraints);
	mover->constraints = constraints_read("", mover->pid, UINT64_MAX);
	mover->renew_at = start + REST_FACTOR * (clock_now() - start);
}

void mover_run(struct mover *mover, const struct orders *orders, struct move_budget *budget,
	       struct moves *moves)
{
	struct intmap done = { 0 };
	bool going = orders->list.count && await_turn(mover, budget);

	if (going)
		renew_constraints(mover);
	if (going && !mover->constraints && faccessat(mover->folder, "stat", F_OK, 0) == 0)
		moves->error = EACCES;
	vec_each(order, &orders->list) {
		for (uint64_t at = order->start, end;
		     going && mover->constraints && at < order->end; at = end) {
			end = MIN((at | (PIECE_PAGES * page_bytes() - 1)) + 1, order->end);
			if (intmap_get(&done, at))
				continue;
			intmap_put(&done, at, mover);
			going = await_turn(mover, budget) &&
				do_piece(mover, &(struct piece){ order, at, end }, budget, moves);
		}
	}
	intmap_clear(&done, NULL);
}
