#include "common/migrate/mover.h"

#include "common/migrate/undo.h"
#include "common/sys/page.h"
#include "common/util/clock.h"
#include "common/util/pagesize.h"
#include "test/unit/paging.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALL PAGING_PAGES
#define MIB (1 << 20)

static struct paging *kernel;
static struct migration_settings settings;
static struct move_budget budget;
static struct mover mover;
static struct moves moves;

/* Beyond the 32 MiB that are kept in reserve on a small node. */
static void set_room(int node, uint64_t pages)
{
	tree_add_node(node, "", 2 * (32 * 1024UL + pages * page_bytes() / 1024));
}

/* The process has one mapping, which holds the model's pages, and may use nodes 0 to 2. */
static void open_process(struct mover *opened, int pid)
{
	struct constraints *constraints = xcalloc(1, sizeof(*constraints));
	const struct mapping mapping = { .start = PAGING_BASE,
					 .end = PAGING_BASE + ALL * page_bytes(),
					 .name = "" };

	*opened = (struct mover){ 0 };
	ck_assert(identity_read(&opened->process, pid));
	constraints->pid = constraints->task = pid;
	idset_parse_list(&constraints->mems, "0-2");
	node_bytes_add(&constraints->resident, 0, ALL * page_bytes());
	vec_add(&constraints->bindings, (struct binding){ 0 });
	opened->space = (struct address_space){ constraints, .pagemap = -1 };
	vec_add(&opened->space.maps.regions, (struct region){ mapping });
	opened->renew_at = UINT64_MAX;
}

static void start(void)
{
	budget = (struct move_budget){ &settings, tree_new() };
	settings.bytes_per_s = 256.0 * MIB;
	for (int node = 0; node < 4; node++)
		set_room(node, ALL);
	open_process(&mover, getpid());
	kernel = paging_start();
}

static struct binding *policy(void)
{
	return mover.space.constraints->bindings.items;
}

/* Lets the mover see which pages are resident and which are shared, as root can. */
static void give_pagemap(struct mover *given)
{
	given->space.pagemap = memfd_create("pagemap", 0);
	for (uint64_t i = 0; i < ALL; i++) {
		const struct modelled_page *page = &kernel->pages[i];
		const uint64_t entry = (page->node < 0 ? 0 : PAGEMAP_PRESENT) |
				       (page->shared ? 0 : PAGEMAP_EXCLUSIVE);

		ck_assert_int_eq(pwrite(given->space.pagemap, &entry, sizeof(entry),
					(off_t)((PAGING_BASE / page_bytes() + i) * sizeof(entry))),
				 sizeof(entry));
	}
}

static struct order order_of(uint64_t first, uint64_t end, int node)
{
	return (struct order){ PAGING_BASE + first * page_bytes(), PAGING_BASE + end * page_bytes(),
			       node };
}

/* One round of a second. `moves` then has its outcomes alone. */
static void carry_out(struct mover *by, struct order *list, size_t count)
{
	const struct orders orders = { { .items = list, .count = count } };

	idset_free(&moves.to);
	moves = (struct moves){ 0 };
	budget.until = kernel->now + NS_PER_S;
	kernel->active = true;
	mover_run(by, &orders, &budget, &moves);
	kernel->active = false;
}

static void send_all(int node)
{
	struct order order = order_of(0, ALL, node);

	carry_out(&mover, &order, 1);
}

static uint64_t pages_on(int node)
{
	uint64_t count = 0;

	for (size_t i = 0; i < ALL; i++)
		count += kernel->pages[i].node == node;
	return count;
}

static void check_outcomes(const uint64_t pages[OUTCOMES])
{
	for (int i = 0; i < OUTCOMES; i++)
		ck_assert_msg(moves.bytes[i] == pages[i] * page_bytes(),
			      "Outcome %d has %" PRIu64 " pages, and not %" PRIu64, i,
			      moves.bytes[i] / page_bytes(), pages[i]);
}

/* The pages of each outcome. Those that are not named have none. */
#define assert_outcomes(...) check_outcomes((const uint64_t[OUTCOMES]){ __VA_ARGS__ })

TEST(moves_the_ordered_pages_that_are_astray_and_no_others)
{
	struct order order = order_of(100, 1100, 1);

	start();
	kernel->pages[200].node = -1;
	kernel->pages[201].node = 1;
	kernel->pages[202].node = 2;
	carry_out(&mover, &order, 1);
	assert_outcomes([OUTCOME_MOVED] = 998);
	for (int i = 0; i < ALL; i++)
		ck_assert_int_eq(kernel->pages[i].node, i == 200 ? -1 : i >= 100 && i < 1100);
	ck_assert(idset_has(&moves.to, 1) && idset_count(&moves.to) == 1 && !moves.error);
	ck_assert_uint_eq(kernel->moving_calls, 1);
	ck_assert_uint_le(kernel->largest_batch, 64);
}

TEST(a_piece_follows_the_first_order_that_has_it)
{
	struct order list[] = { order_of(512, 1024, 2), order_of(0, ALL, 1) };

	start();
	carry_out(&mover, list, 2);
	assert_outcomes([OUTCOME_MOVED] = ALL);
	ck_assert_uint_eq(pages_on(2), 512);
	ck_assert_uint_eq(pages_on(1), ALL - 512);
}

TEST(spreads_whole_huge_pages_evenly)
{
	static struct order order;

	start();
	order = order_of(0, ALL, NO_NODE);
	idset_parse_list(&order.nodes, "1-2");
	carry_out(&mover, &order, 1);
	assert_outcomes([OUTCOME_MOVED] = ALL);
	ck_assert(pages_on(1) == ALL / 2 && pages_on(2) == ALL / 2);
	for (int i = 0; i < ALL; i++)
		ck_assert_int_eq(kernel->pages[i].node, kernel->pages[i - i % 512].node);
}

TEST(a_dry_run_moves_nothing_and_counts_each_page_once)
{
	start();
	settings.dry_run = true;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL);
	send_all(1);
	assert_outcomes(0);
	ck_assert_uint_eq(kernel->moving_calls, 0);
}

TEST_TIMES(a_node_takes_no_more_than_its_room_in_a_dry_run_too, 2)
{
	start();
	settings.dry_run = _i;
	set_room(1, 1100);
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = 1024, [OUTCOME_NO_ROOM] = ALL - 1024);
	ck_assert_uint_eq(pages_on(1), _i ? 0 : 1024);
}

TEST(pages_of_a_pool_need_room_in_the_pool)
{
	start();
	policy()->huge = true;
	tree_put("3", TREE_NODE "/node1/hugepages/hugepages-2048kB/free_hugepages");
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = 1536, [OUTCOME_NO_POOL] = ALL - 1536);
}

TEST(force_overrules_a_policy_but_neither_a_cpuset_nor_the_size_of_a_page)
{
	start();
	policy()->policy = POLICY_BOUND;
	idset_add(&policy()->nodes, 0);
	send_all(1);
	assert_outcomes([OUTCOME_BOUND] = ALL);
	settings.force = true;
	send_all(3);
	assert_outcomes([OUTCOME_FORBIDDEN] = ALL);
	policy()->giant = true;
	send_all(1);
	assert_outcomes([OUTCOME_GIANT] = ALL);
	ck_assert_uint_eq(kernel->moving_calls, 0);
	policy()->giant = false;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL);
}

static void share(size_t count)
{
	for (size_t i = 0; i < count; i++)
		kernel->pages[i].shared = true;
}

TEST_TIMES(shared_pages_stay_whether_the_pagemap_or_the_kernel_says_so, 2)
{
	start();
	share(100);
	if (_i)
		give_pagemap(&mover);
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL - 100, [OUTCOME_SHARED] = 100);
	ck_assert_uint_eq(pages_on(0), 100);
	ck_assert_int_eq(moves.error, 0);
}

TEST(shared_pages_count_once_among_those_that_map_them_and_force_moves_them)
{
	static struct mover relative;
	struct order order = order_of(0, ALL, 1);

	start();
	share(ALL);
	open_process(&relative, getpid());
	give_pagemap(&mover);
	give_pagemap(&relative);
	carry_out(&mover, &order, 1);
	assert_outcomes([OUTCOME_SHARED] = ALL);
	carry_out(&relative, &order, 1);
	assert_outcomes(0);
	settings.force = true;
	carry_out(&relative, &order, 1);
	assert_outcomes([OUTCOME_MOVED] = ALL);
	ck_assert_uint_eq(pages_on(1), ALL);
}

TEST(after_a_failure_it_reports_where_the_pages_are)
{
	start();
	kernel->pages[7].pinned = kernel->pages[900].pinned = true;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL - 2, [OUTCOME_FAILED] = 2);
	ck_assert_int_eq(moves.error, EBUSY);
}

/* The shared page ends a batch, which has failed. */
TEST(what_the_kernel_gave_up_because_of_another_page_is_tried_again)
{
	start();
	kernel->pages[510].pinned = kernel->pages[511].shared = true;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL - 2, [OUTCOME_FAILED] = 1, [OUTCOME_SHARED] = 1);
	ck_assert_uint_eq(pages_on(1), ALL - 2);
}

TEST(ranges_in_which_nothing_can_move_are_soon_given_up_and_hold_up_no_other)
{
	start();
	for (int i = 512; i < 1536; i++)
		kernel->pages[i].pinned = true;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL - 1024, [OUTCOME_FAILED] = 1024);
	ck_assert_uint_eq(kernel->moving_calls, 4);
}

TEST(a_page_that_is_resident_but_that_the_kernel_hides_is_counted)
{
	start();
	kernel->pages[5].node = -1;
	give_pagemap(&mover);
	for (int i = 100; i < 130; i++)
		kernel->pages[i].node = -1;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL - 31, [OUTCOME_HIDDEN] = 30);
}

TEST(an_order_can_take_the_pages_of_some_nodes_only)
{
	static struct idset from;
	struct order order = order_of(0, ALL, 1);

	start();
	idset_add(&from, 2);
	order.from = &from;
	kernel->pages[3].node = kernel->pages[1500].node = 2;
	carry_out(&mover, &order, 1);
	assert_outcomes([OUTCOME_MOVED] = 2);
	ck_assert_uint_eq(pages_on(0), ALL - 2);
}

TEST(what_failed_is_left_for_a_minute)
{
	start();
	kernel->move_error = ENOMEM;
	send_all(1);
	assert_outcomes([OUTCOME_FAILED] = ALL);
	ck_assert_int_eq(moves.error, ENOMEM);
	ck_assert_int_eq(idset_count(&moves.to), 0);
	kernel->move_error = 0;
	kernel->now += 59 * NS_PER_S;
	send_all(1);
	assert_outcomes([OUTCOME_STUCK] = ALL);
	kernel->now += NS_PER_S;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = ALL);
}

TEST(each_change_of_mind_makes_the_rest_four_times_as_long)
{
	int node = 1;

	start();
	send_all(node);
	for (uint64_t rest_s = 60; rest_s <= 960; rest_s *= 4) {
		node = !node;
		kernel->now += (rest_s - 1) * NS_PER_S;
		send_all(node);
		assert_outcomes([OUTCOME_RESTING] = ALL);
		kernel->now += NS_PER_S;
		send_all(node);
		assert_outcomes([OUTCOME_MOVED] = ALL);
	}
}

TEST(it_does_not_fight_whoever_takes_a_piece_back_but_fetches_a_few_new_pages)
{
	start();
	send_all(1);
	for (int i = 0; i < 512 + 10; i++)
		kernel->pages[i].node = 0;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = 10, [OUTCOME_RESTING] = 512);
}

TEST(it_keeps_to_the_rate_and_the_time_and_saves_no_credit)
{
	start();
	/* A piece in 0.4 s, so three are begun within the second. */
	settings.bytes_per_s = 2.5 * 512 * (double)page_bytes();
	budget.next_at = kernel->now - 100 * NS_PER_S;
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = 1536);
	ck_assert_uint_eq(kernel->largest_call, 512);
	ck_assert_uint_le(kernel->now, budget.until + 20 * NS_PER_MS);
	send_all(1);
	assert_outcomes([OUTCOME_MOVED] = 512);
}

TEST(nothing_moves_once_it_is_halted_or_without_permission)
{
	start();
	mover.halted = true;
	send_all(1);
	assert_outcomes(0);
	mover.halted = false;
	kernel->query_error = EPERM;
	send_all(1);
	assert_outcomes(0);
	ck_assert_int_eq(moves.error, EPERM);
	ck_assert_uint_eq(kernel->moving_calls, 0);
}

/* The model answers for any pid, as the kernel does when another process has taken it. */
TEST(a_later_process_with_the_same_pid_is_left_alone)
{
	const pid_t child = fork();

	if (!child)
		_exit(pause());
	start();
	mover_close(&mover);
	open_process(&mover, child);
	kill(child, SIGKILL);
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
	send_all(1);
	assert_outcomes(0);
	ck_assert_uint_eq(kernel->moving_calls, 0);
}

static struct undo_result undone;
static char restored[8];

/* Taking back reads the real process, so the model's pages are mapped. They can go to node 0. */
static void start_journal(void)
{
	AUTO_FREE char *folder = NULL;
	struct error error;

	start();
	ck_assert_ptr_eq(mmap((void *)PAGING_BASE, ALL * page_bytes(), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
			 (void *)PAGING_BASE);
	folder = xasprintf("%s/journal", budget.root);
	ck_assert_int_eq(undo_log_open(&budget.log, folder, &error), 0);
}

/* The first letter of `what` is noted, and is F for a change that fails. */
static enum restoration note_restored(const struct change *change, bool dry_run, char **sentence)
{
	(void)dry_run;
	(void)sentence;
	restored[strlen(restored)] = *change->what;
	return *change->what == 'F' ? RESTORE_FAILED : RESTORED;
}

static int take_back(struct undo_request request)
{
	struct move_budget back = { &settings, budget.root, UINT64_MAX };
	int status;

	request.restore = note_restored;
	memset(restored, 0, sizeof(restored));
	idset_free(&moves.to);
	kernel->active = true;
	status = undo_run(budget.log, &request, &back, &undone);
	kernel->active = false;
	moves = undone.moves;
	move_budget_free(&back);
	return status;
}

static void undo_step(uint64_t step)
{
	ck_assert_int_eq(take_back((struct undo_request){ step }), 0);
}

static size_t journalled(void)
{
	AUTO(changes_free) struct changes changes = { 0 };

	ck_assert_int_eq(undo_log_read(budget.log, &changes), 0);
	return changes.list.count;
}

static void add_value(uint64_t step, const char *what, bool after_pages)
{
	const struct change change = { step, 1, .after_pages = after_pages, .what = what };

	ck_assert_int_eq(undo_log_add(budget.log, &change), 0);
}

static int split_node(int page)
{
	return page % 50 < 19;
}

TEST(undo_returns_the_pages_that_were_moved_and_no_others)
{
	uint64_t moved;

	start_journal();
	for (int i = 0; i < ALL; i++)
		kernel->pages[i].node = split_node(i);
	moved = pages_on(0);
	send_all(1);
	settings.dry_run = true;
	undo_step(NO_STEP);
	assert_outcomes([OUTCOME_MOVED] = moved);
	ck_assert_uint_eq(pages_on(1), ALL);
	settings.dry_run = false;
	undo_step(NO_STEP);
	assert_outcomes([OUTCOME_MOVED] = moved);
	for (int i = 0; i < ALL; i++)
		ck_assert_int_eq(kernel->pages[i].node, split_node(i));
	ck_assert_uint_eq(journalled(), 0);
}

TEST(a_page_goes_straight_back_through_several_moves_of_which_one_failed)
{
	start_journal();
	send_all(1);
	kernel->now += 100 * NS_PER_S;
	kernel->pages[9].pinned = true;
	send_all(2);
	ck_assert_uint_eq(pages_on(2), ALL - 1);
	kernel->pages[9].pinned = false;
	undo_step(NO_STEP);
	assert_outcomes([OUTCOME_MOVED] = ALL);
	ck_assert_uint_eq(pages_on(0), ALL);
}

TEST(undo_leaves_what_someone_else_has_moved_and_says_so)
{
	start_journal();
	send_all(1);
	for (int i = 0; i < 600; i++)
		kernel->pages[i].node = i < 512 ? 2 : 0;
	undo_step(NO_STEP);
	assert_outcomes([OUTCOME_MOVED] = ALL - 600, [OUTCOME_FOREIGN] = 512);
	ck_assert_uint_eq(pages_on(2), 512);
	assert_has(undone.trouble.text, "someone else has moved");
	ck_assert_uint_eq(journalled(), 0);
}

TEST(what_has_no_room_stays_in_the_journal_with_the_changes_that_wait_for_it)
{
	start_journal();
	budget.step = undo_log_new_step(budget.log);
	add_value(budget.step, "a", false);
	add_value(budget.step, "w", true);
	add_value(budget.step, "b", false);
	send_all(1);
	set_room(0, 1100);
	undo_step(NO_STEP);
	assert_outcomes([OUTCOME_MOVED] = 1024, [OUTCOME_NO_ROOM] = ALL - 1024);
	ck_assert_str_eq(restored, "ba");
	ck_assert_uint_eq(undone.counts[RESTORE_FAILED], 2);
	set_room(0, ALL);
	undo_step(NO_STEP);
	assert_outcomes([OUTCOME_MOVED] = ALL - 1024);
	ck_assert_str_eq(restored, "w");
	ck_assert_uint_eq(journalled(), 0);
}

static bool is_b(const struct change *change, const void *context)
{
	(void)context;
	return *change->what == 'b';
}

TEST(undo_takes_one_step_or_the_whole_steps_of_a_scope_and_keeps_what_failed)
{
	start_journal();
	add_value(1, "a", false);
	add_value(1, "b", false);
	add_value(2, "c", false);
	add_value(2, "F", false);
	send_all(1);
	ck_assert_int_eq(take_back((struct undo_request){ .chooses = is_b }), 0);
	ck_assert_str_eq(restored, "ba");
	undo_step(2);
	ck_assert_str_eq(restored, "Fc");
	ck_assert_uint_eq(pages_on(1), ALL);
	undo_step(NO_STEP);
	ck_assert_str_eq(restored, "F");
	ck_assert_uint_eq(pages_on(0), ALL);
}

TEST(without_the_privilege_undo_refuses_before_its_first_change)
{
	start_journal();
	send_all(1);
	add_value(1, "a", false);
	kernel->query_error = EPERM;
	ck_assert_int_eq(take_back((struct undo_request){ 0 }), -EPERM);
	ck_assert_str_eq(restored, "");
	ck_assert_uint_eq(journalled(), 2);
}

TEST(a_move_that_cannot_be_written_down_is_not_made)
{
	static char large[MIB];
	struct rlimit limit;

	start_journal();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	/* The test runner's own file of messages stays below this. */
	add_value(1, memset(large, 'a', sizeof(large) - 1), false);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ sizeof(large), limit.rlim_max });
	send_all(1);
	setrlimit(RLIMIT_FSIZE, &limit);
	ck_assert_int_eq(moves.error, EFBIG);
	ck_assert_uint_eq(kernel->moving_calls, 0);
}
