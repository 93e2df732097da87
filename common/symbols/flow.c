#include "common/symbols/flow.h"

#define AMOUNT_LIMIT (INT64_C(1) << 47)
/* The lowest address at which the linker puts a program that is not position-independent. */
#define LEAST_FIXED_ADDRESS 0x400000
/* Of the steps, on average. A function that has not settled by then gives no places. */
#define MOST_VISITS 64
/* Pairs of a step and a variable. */
#define SEEDS_LIMIT ((size_t)16 << 20)

enum content_kind { CONTENT_NUMBER, CONTENT_FRAME, CONTENT_STATIC, CONTENT_OBJECT };

/* What a register holds: `offset` plus any multiple of `stride`, from a start that `kind` gives. */
struct content {
	enum content_kind kind;
	int64_t offset, stride;
	Dwarf_Die type; /* Of an object. */
	/* Numbers with the same origin have the same multiple, as in x + 4 * x. 0 for no such tie.
	 */
	size_t origin;
	const char *name; /* Of the pointer to an object, or NULL. */
	bool alone;	  /* The object is a variable, and so not one of an array. */
};

struct registers {
	struct content of[STEP_REGS];
};

struct step_state {
	struct registers before;
	const struct variable_location *seeds[STEP_REGS];
	bool reached, queued;
};

struct flow_pass {
	const struct flow_input *input;
	struct step_state *states;
	VEC(const struct variable_location *) in_memory;
	VEC(size_t) queue;
	VEC(size_t) orphans; /* The steps that nothing but a jump table can lead to. */
};

static const struct content anything = { CONTENT_NUMBER, 0, 1 };

static int64_t gcd(int64_t a, int64_t b)
{
	while (b) {
		const int64_t rest = a % b;

		a = b;
		b = rest;
	}
	return llabs(a);
}

static bool is_modest(int64_t amount)
{
	return amount > -AMOUNT_LIMIT && amount < AMOUNT_LIMIT;
}

static struct content add(struct content a, struct content b)
{
	struct content sum = a.kind ? a : b;

	sum.offset = a.offset + b.offset;
	if (!a.stride || !b.stride || (a.origin && a.origin == b.origin)) {
		sum.stride = a.stride + b.stride;
		sum.origin = a.stride ? a.origin : b.origin;
	} else {
		sum.stride = gcd(a.stride, b.stride);
		sum.origin = 0;
	}
	return (a.kind && b.kind) || !is_modest(sum.offset) || !is_modest(sum.stride) ? anything
										      : sum;
}

static struct content multiply(struct content a, int64_t factor)
{
	if (factor == 1)
		return a;
	if (a.kind || __builtin_mul_overflow(a.offset, factor, &a.offset) ||
	    __builtin_mul_overflow(a.stride, factor, &a.stride) || !is_modest(a.offset) ||
	    !is_modest(a.stride))
		return anything;
	return a;
}

static struct content join(struct content a, struct content b)
{
	if (a.kind != b.kind || a.type.addr != b.type.addr)
		return anything;
	if (a.name != b.name)
		a.name = NULL;
	a.alone &= b.alone;
	if (a.origin && a.origin == b.origin && a.stride == b.stride && a.offset == b.offset)
		return a;
	a.origin = 0;
	a.stride = gcd(gcd(a.stride, b.stride), a.offset - b.offset);
	return a;
}

static struct content evaluate(const struct flow_pass *pass, const struct registers *registers,
			       const struct sum *sum)
{
	struct content value = { CONTENT_NUMBER, sum->constant };

	if (!is_modest(sum->constant))
		return anything;
	if (sum->is_static ||
	    (pass->input->fixed && sum->constant >= LEAST_FIXED_ADDRESS &&
	     spans_find(pass->input->global_spans, (uint64_t)sum->constant) != NO_SPAN))
		value.kind = CONTENT_STATIC;
	if (sum->base != NO_REGISTER)
		value = add(value, registers->of[sum->base]);
	if (sum->index != NO_REGISTER)
		value = add(value, multiply(registers->of[sum->index], sum->scale));
	return value;
}

/* Where a variable starts, if that is counted from the same point as `address`. */
static bool start_of(const struct variable_location *variable, const struct registers *registers,
		     struct content address, int64_t *start)
{
	const struct content *base = &registers->of[variable->reg];

	*start = variable->offset + (variable->home == HOME_MEMORY ? base->offset : 0);
	if (variable->home == HOME_MEMORY)
		return address.kind == CONTENT_FRAME && base->kind == CONTENT_FRAME &&
		       !base->stride;
	return address.kind == (variable->home == HOME_FRAME ? CONTENT_FRAME : CONTENT_STATIC);
}

static struct typed_place place_in(const struct variable_location *variable, int64_t offset,
				   int64_t stride)
{
	const bool in_transit = variable->of_wrapper && variable->home != HOME_STATIC &&
				type_is_pointer(variable->type);

	return (struct typed_place){ variable->type, variable->piece + offset, stride,
				     .name = in_transit ? NULL : variable_name(variable) };
}

/*
 * Variables whose lives do not overlap share their room in the frame, though DWARF gives it to each
 * for all of its scope. It is that of the innermost one which has been declared. Only a struct that
 * an inlined function builds for its caller is both at once.
 */
static bool takes_room(const struct flow_input *input, const struct step *at,
		       const struct variable_location *variable,
		       const struct variable_location *rival)
{
	if (rival && (!input->naming || variable->depth <= rival->depth ||
		      (variable->type.addr == rival->type.addr && !type_is_pointer(rival->type))))
		return false;
	return !input->naming || variable->home == HOME_STATIC ||
	       lines_is_declared(input->lines, at->address, variable->function, variable->entry);
}

static struct typed_place locate(const struct flow_pass *pass, size_t step)
{
	const struct flow_input *input = pass->input;
	const struct step *at = &input->steps.items[step];
	const struct registers *registers = &pass->states[step].before;
	const struct content address = evaluate(pass, registers, &at->access);
	const size_t global = address.kind == CONTENT_STATIC
				      ? spans_find(input->global_spans, (uint64_t)address.offset)
				      : NO_SPAN;
	/* A variable may be said to be in memory only once it has been stored. */
	const uint64_t when = at->address + (input->naming && at->stores ? at->length : 0);
	const struct variable_location *owner = NULL;
	int64_t start, offset = 0;

	if (address.kind == CONTENT_OBJECT || address.kind == CONTENT_NUMBER)
		return (struct typed_place){ address.type, address.offset, address.stride,
					     !address.alone, address.name };
	if (global != NO_SPAN)
		return place_in(&input->globals->list.items[global],
				address.offset - input->globals->list.items[global].offset,
				address.stride);
	vec_each(each, &pass->in_memory)
		if (when >= (*each)->from && when < (*each)->until &&
		    start_of(*each, registers, address, &start) && address.offset >= start &&
		    (uint64_t)(address.offset - start) < variable_size(*each) &&
		    takes_room(input, at, *each, owner)) {
			owner = *each;
			offset = address.offset - start;
		}
	if (owner)
		return place_in(owner, offset, address.stride);
	if (address.kind == CONTENT_STATIC)
		return (struct typed_place){ .offset = address.offset, .stride = address.stride };
	return (struct typed_place){ 0 };
}

static struct content result_of(const struct flow_pass *pass, size_t index,
				const struct registers *registers)
{
	const struct step *step = &pass->input->steps.items[index];
	struct content value;

	if (step->effect == EFFECT_LOAD) {
		const struct typed_place place = locate(pass, index);

		value = (struct content){ CONTENT_OBJECT, .type = type_pointed_to(place) };
		if (value.type.addr && pass->input->naming)
			value.name = type_holder_word(place);
		return value.type.addr ? value : anything;
	}
	value = evaluate(pass, registers, &step->value);
	if (step->effect == EFFECT_SELECT)
		return join(value, registers->of[step->destination]);
	return step->effect == EFFECT_NARROW && value.kind && value.kind != CONTENT_STATIC
		       ? anything
		       : value;
}

/* The first that starts at or after the address. */
static size_t step_at(const struct flow_input *input, uint64_t address)
{
	return vec_lower_bound(step, &input->steps, step->address < address);
}

size_t flow_step_at(const struct flow_input *input, uint64_t address)
{
	const size_t at = step_at(input, address);

	return at < input->steps.count && input->steps.items[at].address == address ? at : SIZE_MAX;
}

/* "grid.x.values" is a better name than the "values" that a pointer to grid.x would give. */
static bool tells_more(struct content content, const struct variable_location *seed)
{
	if (content.kind != CONTENT_OBJECT)
		return content.kind != CONTENT_NUMBER;
	return content.type.addr != seed->type.addr && !content.stride &&
	       type_size(content.type) > MAX(type_size(seed->type), (uint64_t)content.offset);
}

static void arrive(struct flow_pass *pass, size_t step, const struct registers *registers)
{
	struct step_state *state = step == SIZE_MAX ? NULL : &pass->states[step];
	bool changed;

	if (!state)
		return;
	changed = !state->reached;
	for (int reg = 0; reg < STEP_REGS; reg++) {
		const struct variable_location *seed = state->seeds[reg];
		struct content *known = &state->before.of[reg], now = registers->of[reg];

		if (state->reached)
			now = join(*known, now);
		if (seed && !(pass->input->naming && tells_more(now, seed)))
			now = (struct content){ CONTENT_OBJECT,
						-seed->offset,
						0,
						seed->type,
						.name = pass->input->naming && !seed->in_pieces
								? variable_name(seed)
								: NULL,
						.alone = seed->is_target };
		changed |= now.kind != known->kind || now.stride != known->stride ||
			   now.origin != known->origin || now.name != known->name ||
			   now.alone != known->alone;
		*known = now;
	}
	state->reached = true;
	if (changed && !state->queued) {
		state->queued = true;
		vec_add(&pass->queue, step);
	}
}

/* Gives a number an origin, which its copies then share. */
static void tie(struct registers *registers, int reg, size_t step)
{
	if (reg != NO_REGISTER && !registers->of[reg].kind && !registers->of[reg].origin)
		registers->of[reg].origin = step * STEP_REGS + (size_t)reg + 1;
}

/* Returns how much work that was. */
static size_t visit(struct flow_pass *pass, size_t index)
{
	const struct step *step = &pass->input->steps.items[index];
	struct registers after = pass->states[index].before;
	struct content result = anything;

	pass->states[index].queued = false;
	if (step->effect == EFFECT_SET || step->effect == EFFECT_NARROW) {
		tie(&after, step->value.base, index);
		tie(&after, step->value.index, index);
	}
	if (step->effect)
		result = result_of(pass, index, &after);
	for (int reg = 0; reg < STEP_REGS; reg++)
		if (step->clobbers >> reg & 1)
			after.of[reg] = anything;
	if (step->effect)
		after.of[step->destination] = result;
	if (step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP)
		arrive(pass, flow_step_at(pass->input, step->target), &after);
	if (step->flow <= FLOW_BRANCH)
		arrive(pass, flow_step_at(pass->input, step->address + step->length), &after);
	if (step->flow != FLOW_INDIRECT)
		return 1;
	vec_each(orphan, &pass->orphans)
		arrive(pass, *orphan, &after);
	return 1 + pass->orphans.count / MOST_VISITS;
}

/* Of two variables in one register, the one that points to more is the more telling. */
static void sow(struct flow_pass *pass)
{
	const struct flow_input *input = pass->input;
	size_t sown = 0;

	vec_each(variable, &input->locals->list) {
		const uint64_t size = type_size(variable->type);

		if (variable->home != HOME_REGISTER) {
			vec_add(&pass->in_memory, variable);
			continue;
		}
		if (variable->reg == input->reader->stack_pointer || !variable->type.addr)
			continue;
		for (size_t i = step_at(input, variable->from);
		     i < input->steps.count && input->steps.items[i].address < variable->until &&
		     sown++ < SEEDS_LIMIT;
		     i++) {
			const struct variable_location **seed =
				&pass->states[i].seeds[variable->reg];

			if (!*seed || size > type_size((*seed)->type))
				*seed = variable;
		}
	}
}

static void find_orphans(struct flow_pass *pass)
{
	const struct flow_input *input = pass->input;
	AUTO_FREE bool *targeted = xcalloc(input->steps.count, sizeof(bool));
	bool falls = true;

	vec_each(step, &input->steps)
		if ((step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP) &&
		    flow_step_at(input, step->target) != SIZE_MAX)
			targeted[flow_step_at(input, step->target)] = true;
	for (size_t i = 0; i < input->steps.count; i++) {
		const struct step *step = &input->steps.items[i];

		falls |= targeted[i] || step->address == input->entry;
		if (!falls && step->pads)
			continue;
		if (!falls)
			vec_add(&pass->orphans, i);
		falls = step->flow <= FLOW_BRANCH;
	}
}

static bool settle(struct flow_pass *pass, size_t *work)
{
	while (pass->queue.count && *work < MOST_VISITS * pass->input->steps.count)
		*work += visit(pass, pass->queue.items[--pass->queue.count]);
	return !pass->queue.count;
}

struct typed_place *flow_find_places(const struct flow_input *input)
{
	struct flow_pass pass = { input, xcalloc(input->steps.count, sizeof(*pass.states)) };
	struct typed_place *places = xcalloc(input->steps.count, sizeof(*places));
	struct registers unknown, at_entry;
	size_t work = 0;
	bool settled;

	for (int reg = 0; reg < STEP_REGS; reg++)
		unknown.of[reg] = anything;
	at_entry = unknown;
	at_entry.of[input->reader->stack_pointer] =
		(struct content){ CONTENT_FRAME, -input->reader->pushed_bytes };
	sow(&pass);
	find_orphans(&pass);
	arrive(&pass, flow_step_at(input, input->entry), &at_entry);
	settle(&pass, &work);
	/* Such as the code that handles an exception. */
	vec_each(orphan, &pass.orphans)
		if (!pass.states[*orphan].reached)
			arrive(&pass, *orphan, &unknown);
	settled = settle(&pass, &work);
	for (size_t i = 0; settled && i < input->steps.count; i++)
		if (input->steps.items[i].accesses && pass.states[i].reached)
			places[i] = locate(&pass, i);
	vec_free(&pass.in_memory);
	vec_free(&pass.queue);
	vec_free(&pass.orphans);
	free(pass.states);
	return places;
}
