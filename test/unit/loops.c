/* Loops of this very process, at ticks whose registers and times are made up. */
#include "common/collect/program.h"
#include "common/util/clock.h"
#include "test/unit/unit.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP };

#define ARRAY_BYTES (UINT64_C(1) << 30)
#define TICKS 300
#define GAP_NS 400000

/* Each label is just after a load. */
extern const char in_three_arrays[], in_division[], in_leaf[], in_counter[], in_scatter[],
	at_lock[];
__asm__(".text; .p2align 6; .fill 128, 1, 0x90\n"
	"1: movsd (%rdi,%rax,8), %xmm0\n"
	"in_three_arrays: mulsd (%rsi,%rax,8), %xmm0; addsd (%rdx,%rax,8), %xmm0\n"
	"movsd %xmm0, (%rcx,%rbx,8); inc %rbx; inc %rax; jnz 1b; ret\n"
	"1: divsd (%rdi), %xmm0\n"
	"in_division: add $8, %rdi; jnz 1b; ret\n"
	"1: mov -8(%rsp), %rax; lea (,%rax,4), %rdx; mov -16(%rsp), %rax; add %rdx, %rax\n"
	"mov (%rax), %eax\n"
	"in_leaf: addq $1, -8(%rsp); jnz 1b; ret\n"
	"1: mov (%rdi), %rax\n"
	"in_counter: inc %rax; mov %rax, (%rdi); jnz 1b; ret\n"
	"1: imul %rdx, %rax; and %rcx, %rax; mov %rbx, (%rdi,%rax,8); lock incq (%rsi)\n"
	"in_scatter: jnz 1b; ret\n"
	"lock incq (%rsi)\n"
	"at_lock: ret\n"
	".fill 128, 1, 0x90");

static struct program_tools tools = { { &this_platform }, .sole_node = 0 };
static struct program program;
static uint64_t regs[UNWIND_REGS], arrays[4];

static void start(void)
{
	program = (struct program){ getpid(), .reachable = true };
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		arrays[i] = (uintptr_t)mmap(NULL, ARRAY_BYTES, PROT_READ,
					    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static void tick(const char *ip, uint64_t time)
{
	eventbuf_add(&program.pending,
		     &(struct event){ time + 1, EVENT_SAMPLE, getpid(), getpid(),
				      .sample = { .ip = (uintptr_t)ip,
						  .op = OP_UNRESOLVED,
						  .regs = regs,
						  .reg_count = this_platform.registers->count } });
}

/* Returns the last tick. */
static const struct sample *resolve(void)
{
	eventbuf_reset(&program.resolved);
	program_resolve(&program, &tools);
	eventbuf_reset(&program.pending);
	return &vec_last(&program.resolved.events)->sample;
}

TEST(arrays_that_move_alike_share_the_ticks_and_one_that_starts_again_gets_none)
{
	int ticks[ARRAY_SIZE(arrays)] = { 0 };

	start();
	for (uint64_t i = 0; i < TICKS; i++) {
		memcpy(regs,
		       (uint64_t[]){ i * 100000, i * 100000 % 999, arrays[3], arrays[2], arrays[1],
				     arrays[0] },
		       RBP * sizeof(*regs));
		tick(in_three_arrays, i * GAP_NS);
	}
	resolve();
	vec_each(event, &program.resolved.events)
		for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
			ticks[i] += event->type == EVENT_SAMPLE &&
				    event->sample.addr - arrays[i] < ARRAY_BYTES;
	for (int i = 0; i < 3; i++)
		ck_assert_double_eq_tol(ticks[i], TICKS / 3.0, 5);
	ck_assert_int_eq(ticks[3], 0);
}

/* What the loop takes on this processor when it waits for nothing else. */
static double time_division(void)
{
	double least = INFINITY, value = 1.1;

	for (int try = 0; try < 2000; try++) {
		const uint64_t start_ns = clock_now();

		__asm__ volatile(".rept 1000; divsd %1, %0; .endr" : "+x"(value) : "x"(1.0000001));
		least = fmin(least, (double)(clock_now() - start_ns) / 1000);
	}
	return least;
}

static struct pace_figures divide_at(double step_ns, uint64_t gap_ns, uint64_t array_bytes)
{
	for (uint64_t i = 0, time = 0; i < TICKS; i++, time += gap_ns / 2 + i * 7919 % gap_ns) {
		regs[RDI] = arrays[0] + (uint64_t)((double)time / step_ns) * 8 % array_bytes;
		tick(in_division, time);
	}
	return pace_decode(resolve()->pace);
}

/* The clock can change between the two timings, so the bounds are wide. */
TEST(a_stream_waits_for_as_long_as_it_is_slower_than_its_arithmetic)
{
	const double step_ns = 3 * time_division();
	struct pace_figures slow;

	start();
	slow = divide_at(step_ns, GAP_NS, ARRAY_BYTES);
	ck_assert_double_eq_tol(slow.waiting, 0.67, 0.15);
	ck_assert_double_lt(slow.doubt, 0.05);
	ck_assert_double_eq_tol(slow.bytes_per_ns * step_ns, 8, 1.5);
}

TEST(one_that_is_as_fast_as_its_arithmetic_does_not_wait)
{
	start();
	ck_assert_double_lt(divide_at(time_division(), GAP_NS, ARRAY_BYTES).waiting, 0.35);
}

TEST(ticks_that_are_far_apart_give_no_pace)
{
	start();
	ck_assert_double_eq(divide_at(20, 20 * (uint64_t)GAP_NS, ARRAY_BYTES).doubt, 1);
}

TEST(hardly_any_ticks_on_different_laps_agree_on_a_pace)
{
	const int runs = 100;
	int paced = 0;

	start();
	for (int run = 0; run < runs; run++) {
		program_forget(&program);
		divide_at(3 + run * 0.173, GAP_NS, 4096);
		vec_each(event, &program.resolved.events)
			paced += event->type == EVENT_SAMPLE &&
				 pace_decode(event->sample.pace).doubt < 1;
	}
	ck_assert_int_lt(paced, runs * TICKS / 100);
}

TEST(a_small_array_that_starts_again_does_not_cost_a_large_one_in_its_loop_the_pace)
{
	const uint64_t large_from = TICKS - 7;
	const int runs = 50;
	int paced = 0;

	start();
	for (int run = 0; run < runs; run++) {
		program_forget(&program);
		for (uint64_t i = 0, time = 0; i < TICKS;
		     i++, time += GAP_NS / 2 + i * 7919 % GAP_NS) {
			const uint64_t bytes = (uint64_t)((double)time / (30 + run * 0.173)) * 8;

			regs[RDI] = arrays[0] + (i < large_from ? bytes % 4096 : bytes);
			tick(in_division, time);
		}
		paced += pace_decode(resolve()->pace).doubt < 1;
	}
	ck_assert_int_eq(paced, runs);
}

TEST(what_is_below_the_stack_pointer_is_read_later_and_trusted_once_it_has_stayed)
{
	static uint64_t frame[2];
	const struct sample *sample;

	start();
	frame[0] = arrays[1];
	frame[1] = 7; /* The index has moved on since the tick. */
	regs[RSP] = (uintptr_t)(frame + 2);
	regs[RDX] = 40000;
	for (int batch = 0; batch < 3; batch++) {
		frame[0] = batch == 2 ? arrays[2] : frame[0];
		tick(in_leaf, 0);
		sample = resolve();
		ck_assert_uint_eq(sample->addr, frame[0] + 40000);
		ck_assert_int_eq(!(sample->flags & SAMPLE_INEXACT), batch == 1);
	}
}

TEST(a_page_that_is_not_there_is_not_read)
{
	unsigned char resident = 1;

	start();
	regs[RSP] = arrays[0] + 64;
	tick(in_leaf, 0);
	ck_assert_int_eq(resolve()->op, OP_UNRESOLVED);
	ck_assert_int_eq(mincore((void *)arrays[0], 1, &resident), 0);
	ck_assert_int_eq(resident & 1, 0);
}

TEST(a_load_of_a_word_that_its_loop_stores_is_a_write)
{
	start();
	regs[RDI] = arrays[0];
	tick(in_counter, 0);
	ck_assert(resolve()->flags & SAMPLE_MODIFIES);
}

TEST_TIMES(a_tick_at_a_locked_instruction_goes_to_the_store_before_it_if_that_can_miss, 2)
{
	const uint64_t words = _i ? 512 : ARRAY_BYTES / 8;

	start();
	for (uint64_t i = 0; i < TICKS; i++) {
		memcpy(regs, (uint64_t[]){ i, 0, words - 1, 0x9e3779b1, arrays[1], arrays[0] },
		       RBP * sizeof(*regs));
		tick(in_scatter, i * GAP_NS);
	}
	ck_assert_uint_lt(resolve()->addr - arrays[_i], ARRAY_BYTES);
	ck_assert_int_eq(vec_last(&program.resolved.events)->sample.gap, GAP_NONE);
}

TEST(outside_a_loop_it_may_have_waited_for_any_store)
{
	start();
	regs[RSI] = arrays[0];
	tick(at_lock, 0);
	ck_assert_int_eq(resolve()->gap, GAP_STORES);
}

TEST(memory_that_was_never_written_is_no_stall)
{
	start();
	for (uint64_t i = 0; i < TICKS; i++) {
		regs[RDI] = arrays[0] + i * 65536;
		(void)*(volatile char *)regs[RDI];
		tick(in_division, i * 10 * GAP_NS);
	}
	ck_assert_double_eq(pace_decode(resolve()->pace).waiting, 0);
}
