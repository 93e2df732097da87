#include "x86/speed.h"

#include "common/util/clock.h"

#include <math.h>

/* The times that differ between processors. The others are given in cycles. */
enum kind {
	CYCLE,
	FLOAT_ADD,
	FLOAT_MULTIPLY,
	FLOAT_DIVIDE,
	DIVIDE,
	LOCKED,
	RELOAD, /* From a store to the load of the same word. */
	FLOAT_RELOAD,
	/* Of each of many that do not wait for each other. */
	INSTRUCTION,
	ACCESS,
	MANY_DIVISIONS,
	MANY_ROOTS,
	KINDS
};

_Static_assert(KINDS <= ARRAY_SIZE(((struct core_speeds *)0)->ns), "each kind has a place");

#define LOAD_CYCLES 4
#define MULTIPLY_CYCLES 3
#define CONVERT_CYCLES 4
/* An integer divider takes a new operation before the last has finished. */
#define DIVIDER_BUSY 0.35F

/* What limits the rate of independent instructions. */
enum core_unit { FETCH, ISSUE, MEMORY, STORES, INTEGERS, VECTORS, MULTIPLIER, DIVIDER, UNITS };
/* Compiled loops do not reach the rates that are measured here. */
#define ISSUE_SLACK 1.1F
#define WIDE_ACCESS_SLACK 1.12F /* Wide loads and stores also share their ports. */
#define STORES_PER_CYCLE 1.5F
#define FETCH_SLACK 1.08F
/* A core fetches from one such block of code in a cycle, up to a jump. */
#define FETCH_BYTES 64
#define INTEGERS_PER_CYCLE 4
#define VECTORS_PER_CYCLE 3

/* How far the result can be off, as a share. A chain's latencies are measured, and simply add up.
 */
#define DOUBT_OF_CHAIN 0.05F
#define DOUBT_OF_RATE 0.25F
/* A branch other than the loop's own is mispredicted now and then, or as often as not. */
#define BRANCH_CYCLES 4
#define DOUBT_OF_BRANCH_CYCLES 4

/* A core that has just woken runs slower than a busy one. It is kept at work until its clock stays.
 */
#define STEADY_CLOCK_NS (4 * NS_PER_MS)
#define LONGEST_WARMING_NS (40 * NS_PER_MS)
#define CLOCK_STEP 0.02F

#define CHAIN_LENGTH 256
/* The chains have settled after half of these. */
#define PASSES 8

/* The time that one copy of the code takes among many, divided by `parts`, if that is the least
 * yet. */
#define TIME_CHAIN(kind, parts, chain)                                                         \
	do {                                                                                   \
		uint64_t word = UINT32_MAX, other = 1, slot = 0;                               \
		double real = 1.1, factor = 1.0000001;                                         \
		const uint64_t start = clock_now();                                            \
                                                                                               \
		for (int i = 0; i < CHAIN_LENGTH; i++)                                         \
			__asm__ volatile(".rept 8\n" chain "\n.endr"                           \
					 : "+a"(word), "+c"(other), "+x"(real), "+x"(factor),  \
					   "+m"(slot)                                          \
					 :                                                     \
					 : "rdx", "xmm7", "cc");                               \
		ns[kind] = fminf(ns[kind],                                                     \
				 (float)(clock_now() - start) / (8 * CHAIN_LENGTH * (parts))); \
	} while (0)

__attribute__((no_sanitize("address", "thread", "undefined"))) static void time_all(float *ns)
{
	TIME_CHAIN(CYCLE, MULTIPLY_CYCLES, "imul %1, %0");
	TIME_CHAIN(FLOAT_ADD, 1, "addsd %3, %2");
	TIME_CHAIN(FLOAT_MULTIPLY, 1, "mulsd %3, %2");
	TIME_CHAIN(FLOAT_DIVIDE, 1, "divsd %3, %2");
	TIME_CHAIN(DIVIDE, 1, "xor %%edx, %%edx; div %1");
	TIME_CHAIN(LOCKED, 1, "lock xadd %0, %4");
	TIME_CHAIN(RELOAD, 1, "mov %0, %4; mov %4, %0");
	TIME_CHAIN(FLOAT_RELOAD, 1, "movsd %2, %4; movsd %4, %2");
	TIME_CHAIN(INSTRUCTION, 16, ".rept 16; nop; .endr");
	TIME_CHAIN(ACCESS, 6, ".rept 6; movsd %4, %%xmm7; .endr");
	TIME_CHAIN(MANY_DIVISIONS, 1, "movaps %2, %%xmm7; divsd %3, %%xmm7");
	TIME_CHAIN(MANY_ROOTS, 1, "movaps %3, %%xmm7; sqrtsd %3, %%xmm7");
}

void speed_measure(struct core_speeds *speeds)
{
	const uint64_t latest = clock_now() + LONGEST_WARMING_NS;
	float *ns = speeds->ns;

	for (int kind = 0; kind < KINDS; kind++)
		ns[kind] = INFINITY;
	for (uint64_t until = latest; isinf(ns[CYCLE]) || clock_now() < MIN(until, latest);) {
		const float before = ns[CYCLE];

		time_all(ns);
		if (ns[CYCLE] < before * (1 - CLOCK_STEP))
			until = clock_now() + STEADY_CLOCK_NS;
	}
	/* Every core can do this much, unless another thread was sharing it just now. */
	ns[INSTRUCTION] = fminf(ns[INSTRUCTION], ns[CYCLE] / 4);
	ns[ACCESS] = fminf(ns[ACCESS], ns[CYCLE] / 2);
}

static bool is_vector(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetClass(instruction_whole(operand->reg.value)) == ZYDIS_REGCLASS_ZMM;
}

static bool uses_vectors(const struct insn *insn)
{
	return insn->info.operand_count_visible >= 2 &&
	       (is_vector(&insn->operands[0]) || is_vector(&insn->operands[1]));
}

static bool is_locked(const struct insn *insn)
{
	return insn->info.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
	       (insn->info.mnemonic == ZYDIS_MNEMONIC_XCHG && instruction_access(insn));
}

struct cost {
	float ns;	     /* From its inputs to its result. */
	enum core_unit unit; /* That it takes besides the usual ones, or UNITS. */
	float divider_ns;    /* For which it takes that one. */
};

/* There are hundreds of vector instructions, and their names tell their families. */
static struct cost cost_of(const float *ns, const struct insn *insn)
{
	const char *name = ZydisMnemonicGetString(insn->info.mnemonic);
	const bool vector = uses_vectors(insn);

	name += *name == 'v';
	if (strstr(name, "sqrt"))
		return (struct cost){ 1.5F * ns[FLOAT_DIVIDE], DIVIDER, ns[MANY_ROOTS] };
	if (strstr(name, "div"))
		return vector ? (struct cost){ ns[FLOAT_DIVIDE], DIVIDER, ns[MANY_DIVISIONS] }
			      : (struct cost){ ns[DIVIDE], DIVIDER, DIVIDER_BUSY * ns[DIVIDE] };
	if (insn->info.meta.category == ZYDIS_CATEGORY_DATAXFER)
		return (struct cost){ 0, UNITS };
	if (!vector && (strstr(name, "mul") || strstr(name, "crc")))
		return (struct cost){ MULTIPLY_CYCLES * ns[CYCLE], MULTIPLIER };
	if (!vector)
		return (struct cost){ ns[CYCLE],
				      instruction_is_branch(&insn->info) ? UNITS : INTEGERS };
	if (*name == 'f' || strstr(name, "cvt") || strstr(name, "aes") || strstr(name, "sha"))
		return (struct cost){ CONVERT_CYCLES * ns[CYCLE], VECTORS };
	if (strstr(name, "mul"))
		return (struct cost){ ns[FLOAT_MULTIPLY], VECTORS };
	return (struct cost){ !strncmp(name, "add", 3) || !strncmp(name, "sub", 3) ? ns[FLOAT_ADD]
										   : ns[CYCLE],
			      VECTORS };
}

/* An instruction that clears a register by combining it with itself waits for nothing. */
static bool clears(const struct insn *insn)
{
	const int last = insn->info.operand_count_visible - 1;

	return last > 0 && insn->operands[last].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       insn->operands[last - 1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       insn->operands[last].reg.value == insn->operands[last - 1].reg.value &&
	       strstr(ZydisMnemonicGetString(insn->info.mnemonic), "xor");
}

/* When each register's value is ready, and then each word's. */
struct timing {
	const float *ns;
	float *ready;
};

/* The core follows the stack pointer by itself. Flags and the IP count as no register. */
static float *ready_of(const struct timing *timing, ZydisRegister reg)
{
	const bool is_tracked = instruction_whole(reg) && instruction_slot(reg) != RSP;

	timing->ready[ZYDIS_REGISTER_NONE] = 0;
	return &timing->ready[is_tracked ? instruction_whole(reg) : ZYDIS_REGISTER_NONE];
}

static float input_time(const struct timing *timing, const struct insn *insn,
			const ZydisDecodedOperand *operand, term_id word)
{
	float address;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return operand_is_read(operand) && !clears(insn)
			       ? *ready_of(timing, operand->reg.value)
			       : 0;
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return 0;
	address =
		fmaxf(*ready_of(timing, operand->mem.base), *ready_of(timing, operand->mem.index));
	if (!operand_is_read(operand))
		return operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? address : 0;
	return fmaxf(address + LOAD_CYCLES * timing->ns[CYCLE],
		     word ? timing->ready[ZYDIS_REGISTER_MAX_VALUE + word] +
				     timing->ns[uses_vectors(insn) ? FLOAT_RELOAD : RELOAD]
			  : 0);
}

/* Returns when its result is ready. */
static float run(const struct timing *timing, const struct insn *insn, term_id word, float latency)
{
	float time = 0;

	for (int i = 0; i < insn->info.operand_count; i++)
		time = fmaxf(time, input_time(timing, insn, &insn->operands[i], word));
	time += latency;
	for (const ZydisDecodedOperand *operand = insn->operands;
	     operand < insn->operands + insn->info.operand_count; operand++) {
		if (operand_is_written(operand) && operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			*ready_of(timing, operand->reg.value) = time;
		else if (operand_is_written(operand) && word)
			timing->ready[ZYDIS_REGISTER_MAX_VALUE + word] = time;
	}
	return time;
}

static float longest_chain(const float *ns, const struct insn *insns, const term_id *words,
			   const struct cost *costs, size_t count)
{
	AUTO_FREE float *halfway = xcalloc(count, sizeof(*halfway));
	AUTO_FREE float *ready = NULL;
	float longest = 0;
	term_id last = 0;

	for (size_t i = 0; i < count; i++)
		last = MAX(last, words[i]);
	ready = xcalloc(ZYDIS_REGISTER_MAX_VALUE + 1U + last, sizeof(*ready));
	for (int pass = 1; pass <= PASSES; pass++) {
		for (size_t i = 0; i < count; i++) {
			const float time = run(&(struct timing){ ns, ready }, &insns[i], words[i],
					       costs[i].ns);

			if (pass == PASSES / 2)
				halfway[i] = time;
			if (pass == PASSES)
				longest = fmaxf(longest, (time - halfway[i]) * 2 / PASSES);
		}
	}
	return longest;
}

struct loop_cost speed_of_loop(const struct core_speeds *speeds, const struct insn *insns,
			       const term_id *words, size_t count)
{
	const float *ns = speeds->ns;
	AUTO_FREE struct cost *costs = xcalloc(count, sizeof(*costs));
	float busy[UNITS + 1] = { 0 }, chain = 0, branches = 0, total, most, rate = 0;

	for (size_t i = 0; i < count; i++) {
		const ZydisDecodedOperand *access = instruction_access(&insns[i]);
		const struct cost cost = cost_of(ns, &insns[i]);
		const float each[UNITS + 1] = { [INTEGERS] = ns[CYCLE] / INTEGERS_PER_CYCLE,
						[VECTORS] = ns[CYCLE] / VECTORS_PER_CYCLE,
						[MULTIPLIER] = ns[CYCLE],
						[DIVIDER] = cost.divider_ns };
		const uint64_t end = insns[i].address + insns[i].info.length;

		costs[i] = cost;
		busy[FETCH] +=
			FETCH_SLACK * ns[CYCLE] *
			(float)((insns[(i + 1) % count].address != end) +
				(end / FETCH_BYTES != insns[i].address / FETCH_BYTES &&
				 (end % FETCH_BYTES || insns[(i + 1) % count].address == end)));
		busy[costs[i].unit] += each[costs[i].unit];
		/* A conditional jump goes with the comparison before it. */
		if (insns[i].info.meta.category == ZYDIS_CATEGORY_COND_BR)
			branches++;
		else
			busy[ISSUE] += ISSUE_SLACK * ns[INSTRUCTION];
		if (access && access->size > 128)
			busy[MEMORY] +=
				(float)(operand_is_read(access) + operand_is_written(access)) *
				ns[ACCESS] * WIDE_ACCESS_SLACK;
		if (access && access->size <= 128) {
			busy[MEMORY] += (float)operand_is_read(access) * ns[ACCESS];
			busy[STORES] +=
				(float)operand_is_written(access) * ns[CYCLE] / STORES_PER_CYCLE;
		}
		chain += is_locked(&insns[i]) ? ns[LOCKED] : 0;
	}
	for (int unit = 0; unit < UNITS; unit++)
		rate = fmaxf(rate, busy[unit]);
	chain = fmaxf(chain, longest_chain(ns, insns, words, costs, count));
	branches = fmaxf(branches - 1, 0) * ns[CYCLE];
	total = fmaxf(chain, rate) + branches * BRANCH_CYCLES;
	most = fmaxf(chain * (1 + DOUBT_OF_CHAIN), rate * (1 + DOUBT_OF_RATE)) +
	       branches * (BRANCH_CYCLES + DOUBT_OF_BRANCH_CYCLES);
	return (struct loop_cost){ total, most / total - 1 };
}
