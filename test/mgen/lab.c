/*
 * QEMU takes interrupts only at branch targets, so each loop is written in assembly with the
 * instruction to be sampled first. Samples follow time, not loads, so the buffers are read word by
 * word: with a longer stride the host's own caches make the less used buffer slower, and its share
 * too large.
 */
#include "lab.h"

#include "frame.h"
#include "random.h"

/* Mean iterations in one percent of a round: a power of two, and short, to mix the phases. */
#define MEAN_STEP 2048L

/* The guest's model tells cache levels apart by how an operand is addressed. */
static long global_word;
static __thread long thread_word;

/* Asking for the frame address gives a leaf function a frame for call chains. */
/* clang-format off */
#define LOOP(instruction, count, cursor, operand)					\
	__asm__ volatile(".p2align 6\n"							\
			 "1: " instruction "\n"						\
			 "add $8, %[at]; and %[mask], %[at]\n"				\
			 "dec %[n]; jnz 1b"						\
			 : [n] "+&r"(count), [at] "+&r"((cursor)->offset)		\
			 : [base] "r"((cursor)->base), [mask] "r"((cursor)->size - 1),	\
			   [word] "m"(operand), "r"(__builtin_frame_address(0))		\
			 : "rax", "cc", "memory")
/* clang-format on */

static PROFILED void load_local(struct pattern_cursor *cursor, long n)
{
	LOOP("mov (%[base],%[at]), %%rax", n, cursor, global_word);
}

static PROFILED void load_remote(struct pattern_cursor *cursor, long n)
{
	LOOP("mov (%[base],%[at]), %%rax", n, cursor, global_word);
}

static PROFILED void compute(struct pattern_cursor *cursor, long n)
{
	LOOP("imul %[n], %%rax", n, cursor, global_word);
}

static PROFILED void store_remote(struct pattern_cursor *cursor, long n)
{
	LOOP("mov %[n], (%[base],%[at])", n, cursor, global_word);
}

static PROFILED void load_stack(struct pattern_cursor *cursor, long n)
{
	long stack_word = 0;

	LOOP("mov %[word], %%rax", n, cursor, stack_word);
}

static PROFILED void load_thread_local(struct pattern_cursor *cursor, long n)
{
	LOOP("mov %[word], %%rax", n, cursor, thread_word);
}

static PROFILED void load_global(struct pattern_cursor *cursor, long n)
{
	LOOP("mov %[word], %%rax", n, cursor, global_word);
}

/* Rounds of one length would beat against a sampling period that is near a multiple of it. */
static long next_step(struct pattern_cursor *cursor)
{
	cursor->random = random_next(cursor->random);
	return MEAN_STEP / 2 + (long)random_below(cursor->random, MEAN_STEP);
}

void lab_round(struct pattern_cursor cursors[SIDES], const struct mgen_options *options,
	       uint64_t loads[SIDES])
{
	const long step = next_step(&cursors[LOCAL]);
	const long remote = options->remote_pct * step;
	const long local = 100 * step - remote;
	struct pattern_cursor unused = cursors[LOCAL];

	if (local)
		load_local(&cursors[LOCAL], local);
	if (remote)
		load_remote(&cursors[REMOTE], remote);
	compute(&unused, 100 * step);
	if (options->all_levels) {
		store_remote(&cursors[REMOTE], 50 * step);
		load_stack(&unused, 50 * step);
		load_thread_local(&unused, 50 * step);
		load_global(&unused, 50 * step);
	}
	loads[LOCAL] += local;
	loads[REMOTE] += remote;
}
