#include "x86/trace.h"

/* Decoding has all but surely fallen into step after this many bytes. */
#define VOTING_BYTES 48
/* The instructions in so many bytes at the start of that may still be out of step. */
#define UNSURE_BYTES 16
/* A loop is looked for within so many bytes on either side, and among so many instructions. */
#define LOOP_REACH 4096
#define MOST_SEARCHED 512
#define LONGEST_TRACE 768
/* Of the functions that are followed into: unoptimised C++ reaches an element through several. */
#define DEEPEST_CALL 4
#define LONGEST_CALL 96

/*
 * x86 cannot be decoded backwards, but decoding from a wrong offset soon falls into step. So
 * each earlier offset from which decoding reaches `address` votes for the last instruction on its
 * way, with more weight the further it came. Returns that instruction's length, or 0. `start`
 * becomes the furthest address that agrees.
 */
static size_t vote_on_predecessor(const struct code *code, uint64_t address, size_t reach,
				  uint64_t *start)
{
	size_t last[CODE_BEFORE + 1] = { 0 }, votes[ZYDIS_MAX_INSTRUCTION_LENGTH + 1] = { 0 };
	size_t furthest[ARRAY_SIZE(votes)] = { 0 }, winner = 0;

	for (size_t back = 1; back <= MIN(address - (code->ip - code->before), reach); back++) {
		ZydisDecodedInstruction info;

		if (!instruction_skim(code, address - back, &info) || info.length > back)
			continue;
		last[back] = info.length == back ? back : last[back - info.length];
		if (!last[back])
			continue;
		furthest[last[back]] = back;
		votes[last[back]] += back;
		if (votes[last[back]] > votes[winner])
			winner = last[back];
	}
	*start = address - furthest[winner];
	return winner;
}

/* The last address in (from, to] that a branch jumps to, among those from `at` to a return. */
static uint64_t last_label(const struct code *code, uint64_t at, uint64_t from, uint64_t to)
{
	ZydisDecodedInstruction info;
	uint64_t label = from;

	for (; at < code->ip + code->after && instruction_skim(code, at, &info);
	     at += info.length) {
		const uint64_t target = instruction_target(&info, at);

		if (at >= to && info.meta.category == ZYDIS_CATEGORY_RET)
			break;
		if (target > label && target <= to && info.meta.category != ZYDIS_CATEGORY_CALL)
			label = target;
	}
	return label;
}

/* Intel's cores run such a load and the conditional jump after it as one operation. */
static bool fuses_with_jump(const struct insn *insn)
{
	const ZydisMnemonic name = insn->info.mnemonic;
	const ZydisDecodedOperand *operand = instruction_access(insn);

	return (name == ZYDIS_MNEMONIC_CMP || name == ZYDIS_MNEMONIC_TEST ||
		name == ZYDIS_MNEMONIC_ADD || name == ZYDIS_MNEMONIC_SUB ||
		name == ZYDIS_MNEMONIC_AND) &&
	       operand && !operand_is_written(operand) && operand->mem.base != ZYDIS_REGISTER_RIP &&
	       !insn->info.raw.imm[0].size;
}

/* Whether a conditional jump that leads to the IP starts at `at`, and has a load fused with it. */
static bool find_fused_at(const struct code *code, uint64_t at, struct insn *load)
{
	const uint8_t first = code->at[(int64_t)(at - code->ip)];
	ZydisDecodedInstruction info;
	uint64_t start;
	size_t back;

	if ((first != 0x0f && first >> 4 != 7) || !instruction_skim(code, at, &info) ||
	    info.meta.category != ZYDIS_CATEGORY_COND_BR ||
	    (at + info.length != code->ip && instruction_target(&info, at) != code->ip))
		return false;
	back = vote_on_predecessor(code, at, VOTING_BYTES, &start);
	return back && instruction_decode(code, at - back, load) && fuses_with_jump(load);
}

/*
 * A tick that waited for a fused load falls on either side of its jump. `back` is the length of the
 * instruction before the IP. The nearest pair that leads to the IP is taken.
 */
static bool find_fused(const struct code *code, size_t back, struct insn *load)
{
	for (size_t far = 1; back && far < MAX(code->before, code->after); far++)
		if ((far >= back && far < code->before &&
		     find_fused_at(code, code->ip - far, load)) ||
		    (far < code->after && find_fused_at(code, code->ip + far, load)))
			return true;
	return false;
}

/* Returns whether the tick waited for an instruction that has run, and then gives that. */
static bool find_retired(const struct code *code, const struct insn *here, struct insn *previous)
{
	uint64_t start;
	const size_t back = vote_on_predecessor(code, code->ip, VOTING_BYTES, &start);

	/* A string instruction is interrupted in the middle. */
	if (instruction_is_repeated(&here->info))
		return false;
	/* At the top of a loop the last instruction to run was the branch, not the one above. */
	if (back && instruction_decode(code, code->ip - back, previous) &&
	    !instruction_is_branch(&previous->info) &&
	    (instruction_access(previous) || instruction_is_fence(&previous->info)) &&
	    last_label(code, code->ip, code->ip - 1, code->ip) != code->ip)
		return true;
	/* A loop's limit on the stack is cached, and a load at the IP is then likelier to be slow.
	 */
	return find_fused(code, back, previous) &&
	       (!instruction_access(here) ||
		instruction_slot(instruction_access(previous)->mem.base) != RSP);
}

static struct insn *append(struct code_path *trace, const struct code *code, uint64_t address)
{
	vec_reserve(&trace->list, trace->list.count + 1);
	if (trace->list.count >= LONGEST_TRACE ||
	    !instruction_decode(code, address, &trace->list.items[trace->list.count]))
		return NULL;
	return &trace->list.items[trace->list.count++];
}

/* If the last instruction calls a short function that has only one path, adds that path. */
/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEEPEST_CALL. */
static void enter_call(struct code_path *trace, const struct code *code, int depth)
{
	const size_t call = trace->list.count - 1;
	const struct insn *insn = &trace->list.items[call];
	uint64_t at = instruction_target(&insn->info, insn->address);

	if (insn->info.meta.category != ZYDIS_CATEGORY_CALL || !at || depth == DEEPEST_CALL)
		return;
	while (trace->list.count - call < LONGEST_CALL && (insn = append(trace, code, at))) {
		const ZydisInstructionCategory category = insn->info.meta.category;

		if (category == ZYDIS_CATEGORY_RET) {
			trace->list.items[call].entered = true;
			return;
		}
		at = category == ZYDIS_CATEGORY_UNCOND_BR ? instruction_target(&insn->info, at)
							  : at + insn->info.length;
		if (category == ZYDIS_CATEGORY_COND_BR || !at)
			break;
		enter_call(trace, code, depth + 1);
	}
	trace->list.count = call + 1;
}

struct visit {
	uint64_t address;
	size_t from;
};

struct path_search {
	VEC(struct visit) visits;
	uint64_t seen[2 * LOOP_REACH / 64];
};

static void visit(struct path_search *search, uint64_t address, size_t from)
{
	const uint64_t offset = address - search->visits.items[0].address + LOOP_REACH;

	if (offset >= 2UL * LOOP_REACH || search->seen[offset / 64] >> offset % 64 & 1)
		return;
	search->seen[offset / 64] |= UINT64_C(1) << offset % 64;
	vec_add(&search->visits, (struct visit){ address, from });
}

/* The shortest path from an instruction back to itself, from last to first; or else nothing. */
static void find_cycle(const struct code *code, uint64_t start, struct path_search *cycle)
{
	struct path_search search = { 0 };

	vec_add(&search.visits, (struct visit){ start });
	for (size_t i = 0; i < MIN(search.visits.count, MOST_SEARCHED); i++) {
		const uint64_t at = search.visits.items[i].address;
		ZydisDecodedInstruction info;

		if (i && at == start) {
			while (i)
				vec_add(&cycle->visits,
					search.visits.items[i = search.visits.items[i].from]);
			break;
		}
		if (!instruction_skim(code, at, &info) ||
		    info.meta.category == ZYDIS_CATEGORY_RET ||
		    info.mnemonic == ZYDIS_MNEMONIC_UD2 || info.mnemonic == ZYDIS_MNEMONIC_INT3)
			continue;
		if (info.meta.category != ZYDIS_CATEGORY_CALL)
			visit(&search, instruction_target(&info, at), i);
		if (info.meta.category != ZYDIS_CATEGORY_UNCOND_BR)
			visit(&search, at + info.length, i);
	}
	vec_free(&search.visits);
}

/* Where the code starts that must have run, in this order, to get to `end`. */
static uint64_t find_approach(const struct code *code, uint64_t end,
			      const struct path_search *cycle)
{
	const uint64_t sure = code->ip - CODE_BEFORE + UNSURE_BYTES;
	ZydisDecodedInstruction info;
	uint64_t first, start;

	vote_on_predecessor(code, end, CODE_BEFORE, &first);
	while (first < MIN(sure, end) && instruction_skim(code, first, &info))
		first += info.length;
	start = last_label(code, first, first, end);
	for (uint64_t at = start; at < end && instruction_skim(code, at, &info); at += info.length)
		if (info.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
		    info.meta.category == ZYDIS_CATEGORY_RET ||
		    info.meta.category == ZYDIS_CATEGORY_WIDENOP)
			start = at + info.length;
	/* The loop's own jumps can come from further away. */
	for (size_t i = 0; i < cycle->visits.count; i++) {
		const uint64_t to = cycle->visits.items[i].address;
		const uint64_t from = cycle->visits.items[(i + 1) % cycle->visits.count].address;

		if (to > start && to <= end && to - from > ZYDIS_MAX_INSTRUCTION_LENGTH)
			start = to;
	}
	return start;
}

static bool add(struct code_path *trace, const struct code *code, uint64_t address)
{
	if (!append(trace, code, address))
		return false;
	enter_call(trace, code, 0);
	return true;
}

/* The cycle starts with the charged instruction, which comes last if it has run. */
static void add_loop(struct code_path *trace, const struct code *code,
		     const struct path_search *cycle)
{
	const size_t count = cycle->visits.count, retired = trace->tick - trace->charged;

	for (size_t i = 0; i < count; i++) {
		const uint64_t at = cycle->visits.items[count - 1 - (i + retired) % count].address;

		trace->loop = i ? MIN(trace->loop, at) : at;
		if (!add(trace, code, at)) {
			trace->list.count = trace->tick;
			trace->loop = 0;
			return;
		}
	}
}

bool trace_find(struct code_path *trace, const struct code *code)
{
	struct path_search cycle = { 0 };
	struct insn here, previous;
	const struct insn *charged;

	*trace = (struct code_path){ 0 };
	if (!instruction_decode(code, code->ip, &here))
		return false;
	charged = find_retired(code, &here, &previous) ? &previous : &here;
	find_cycle(code, charged->address, &cycle);
	for (uint64_t at = find_approach(code, charged->address, &cycle); at < charged->address;) {
		const size_t position = trace->list.count;

		if (!add(trace, code, at))
			break;
		at += trace->list.items[position].info.length;
	}
	trace->charged = trace->list.count;
	if (charged == &previous)
		vec_add(&trace->list, previous);
	trace->tick = trace->list.count;
	add_loop(trace, code, &cycle);
	if (trace->list.count == trace->charged)
		vec_add(&trace->list, here);
	vec_free(&cycle.visits);
	return true;
}
