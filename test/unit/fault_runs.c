/* From the records of page faults to runs. */
#include "common/perf/fault_runs.h"

#include "common/util/clock.h"
#include "common/util/pagesize.h"
#include "test/unit/unit.h"
#include "x86/insn.h"

#define BASE UINT64_C(0x7f0000000000)
#define CODE UINT64_C(0x400000)
#define STACK_WORDS (FAULT_STACK_BYTES / 8)

static struct perf_event_mmap_page control;
static uint64_t data[1 << 17], now = 10 * NS_PER_S;
static struct eventbuf found;

static void put(const uint64_t *words, size_t count)
{
	const struct perf_event_header header = { PERF_RECORD_SAMPLE, 0,
						  (uint16_t)(8 + count * 8) };

	memcpy(data + control.data_head / 8, &header, 8);
	memcpy(data + control.data_head / 8 + 1, words, count * 8);
	control.data_head += header.size;
}

#define PUT(...) put((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)
#define HEAD(tid, page) (uint64_t)(tid) << 32 | 100, now += 1000, BASE + (page)*page_bytes() + 8

static void fault(int tid, uint64_t page, uint64_t site, uint64_t caller)
{
	PUT(HEAD(tid, page), PERF_SAMPLE_REGS_ABI_64, 1, 2, CODE + site, 8, CODE + caller, 8, 0);
}

static void stack(int tid, uint64_t page, uint64_t outer_caller)
{
	uint64_t words[9 + STACK_WORDS] = {
		HEAD(tid, page),
		PERF_SAMPLE_REGS_ABI_64, [7] = FAULT_STACK_BYTES, [12] = CODE + outer_caller,
		[8 + STACK_WORDS] = FAULT_STACK_BYTES
	};

	put(words, ARRAY_SIZE(words));
}

static size_t drain(void)
{
	struct fault_runs *runs = fault_runs_new(&insn_registers, 0, false);
	AUTO_FREE struct ring_scratch *scratch = xcalloc(1, sizeof(*scratch));

	eventbuf_reset(&found);
	fault_runs_drain(runs, &(struct ring){ &control, (const char *)data, sizeof(data) },
			 scratch, &found, SIZE_MAX);
	fault_runs_free(runs);
	control.data_head = control.data_tail = 0;
	return found.events.count;
}

static const struct unwindable *run_at(int tid, uint64_t page, uint64_t pages)
{
	const struct event *run = vec_find(
		each, &found.events, each->fault.change.address == BASE + page * page_bytes());

	ck_assert_ptr_nonnull(run);
	ck_assert_int_eq(run->tid, tid);
	ck_assert_uint_eq(run->fault.change.size, pages * page_bytes());
	return &run->fault;
}

TEST(each_thread_and_each_array_of_a_loop_has_one_run_in_either_direction)
{
	for (uint64_t i = 0; i < 1000; i++) {
		fault(100, i, 0x10, 0);
		fault(100, 2000 + i, 0x20, 0);
		fault(101, 1999 - i, 0x10, 0);
	}
	ck_assert_uint_eq(drain(), 3);
	ck_assert_uint_eq(run_at(100, 0, 1000)->ip, CODE + 0x10);
	ck_assert_uint_eq(run_at(100, 2000, 1000)->ip, CODE + 0x20);
	run_at(101, 1000, 1000);
}

TEST(two_callers_of_a_leaf_have_a_run_each_and_code_that_takes_turns_has_one)
{
	fault(100, 0, 0x50, 0);
	for (uint64_t i = 1; i < 21; i++)
		fault(100, i, 0x10, i < 11 ? 0x100 : 0x200);
	for (uint64_t i = 21; i < 321; i++)
		fault(100, i, 0x30 + i % 3, 0);
	ck_assert_uint_eq(drain(), 4);
	run_at(100, 0, 1);
	ck_assert_uint_eq(*(const uint64_t *)run_at(100, 1, 10)->stack, CODE + 0x100);
	ck_assert_uint_eq(*(const uint64_t *)run_at(100, 11, 10)->stack, CODE + 0x200);
	run_at(100, 21, 300);
}

TEST(a_stack_serves_only_the_pages_that_it_was_taken_in)
{
	for (uint64_t i = 0; i < 52; i++) {
		fault(100, i, 0x10, 0);
		if (i % FAULT_STACK_PERIOD == 0)
			stack(100, i, i < 26 ? 0x100 : 0x200);
	}
	fault(100, 60, 0x10, 0);
	ck_assert_uint_eq(drain(), 3);
	ck_assert_uint_eq(((const uint64_t *)run_at(100, 0, 26)->stack)[4], CODE + 0x100);
	ck_assert_uint_eq(((const uint64_t *)run_at(100, 26, 26)->stack)[4], CODE + 0x200);
	ck_assert_uint_eq(run_at(100, 60, 1)->stack_size, 8);
}

TEST(a_huge_page_goes_whole_to_its_toucher_and_one_that_is_present_to_nobody)
{
	const uint64_t huge = pages_per_table();

	fault(100, 7, 0x10, 0);
	fault(101, 3 * huge, 0x10, 0);
	PUT(HEAD(100, 7), huge_page_bytes());
	PUT(HEAD(101, 3 * huge), page_bytes());
	PUT(HEAD(102, 9), PERF_SAMPLE_REGS_ABI_64, 1, 2, CODE, 8, 0, 8, huge_page_bytes());
	PUT(HEAD(102, 9), huge_page_bytes());
	ck_assert_uint_eq(drain(), 2);
	run_at(100, 0, huge);
	run_at(101, 3 * huge, 1);
}

TEST(a_full_ring_is_a_loss_from_its_last_record_on)
{
	uint64_t pages = 0;

	while (control.data_head + 200 < sizeof(data))
		fault(100, pages++, 0x10, 0);
	ck_assert_uint_eq(drain(), 2);
	run_at(100, 0, pages);
	ck_assert_int_eq(vec_last(&found.events)->object.event, OBJECT_FAULT_LOSS);
	ck_assert_uint_eq(vec_last(&found.events)->time, now);
}

static struct sweep_step mark(struct fault_sweeps *sweeps, int tid, uint64_t page)
{
	return fault_sweeps_take(sweeps, (struct sweep_mark){ tid, 1, BASE + page * 4096, ++now });
}

TEST(faults_go_unreported_only_while_long_sweeps_account_for_all_of_them)
{
	struct fault_sweeps sweeps = { 4096 };
	uint64_t page = 0;

	for (; page < 40000; page += FAULT_STACK_PERIOD) {
		ck_assert(page > 32000 || !fault_sweeps_suffice(&sweeps, now));
		mark(&sweeps, 100, page);
		mark(&sweeps, 100, 1000000 - page);
	}
	ck_assert_uint_eq(mark(&sweeps, 100, page).pages.start, BASE + (page - 12) * 4096);
	ck_assert_uint_eq(mark(&sweeps, 100, 1000000 - page).pages.end,
			  BASE + (1000013 - page) * 4096);
	ck_assert(fault_sweeps_suffice(&sweeps, now));
	ck_assert(!fault_sweeps_suffice(&sweeps, now + NS_PER_S));
	/* One of these pages was another thread's. */
	ck_assert_uint_eq(mark(&sweeps, 100, page + 14).pages.end, 0);
	ck_assert(!fault_sweeps_suffice(&sweeps, now));
	ck_assert_uint_eq(mark(&sweeps, 101, page + 27).pages.end, 0);
}
