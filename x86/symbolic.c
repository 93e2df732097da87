#include "x86/symbolic.h"

#define MOST_PLACES 192

void symbolic_start(struct machine_state *state, bool narrow)
{
	*state = (struct machine_state){ .narrow = narrow };
	for (int slot = 0; slot < SAMPLED_REGS; slot++) {
		const term_id value = terms_unknown(&state->terms);

		vec_add(&state->places, (struct place){ .value = value, .at_tick = value });
	}
}

void symbolic_free(struct machine_state *state)
{
	terms_free(&state->terms);
	vec_free(&state->places);
	vec_free(&state->overwritten);
	vec_free(&state->steps);
}

static term_id root_of(const struct machine_state *state, term_id id)
{
	int64_t offset = 0;

	return terms_root(&state->terms, id, &offset);
}

static void set_step(struct machine_state *state, term_id id, term_id step)
{
	vec_extend(&state->steps, (size_t)id + 1);
	state->steps.items[id] = (term_id)(step + 1);
}

/* The result of an instruction that is not followed. In a loop it can be anything. */
static term_id opaque(struct machine_state *state)
{
	const term_id id = terms_unknown(&state->terms);

	if (state->after_tick)
		set_step(state, id, NO_TERM);
	return id;
}

static term_id get(struct place *place)
{
	place->carried |= !place->written;
	return place->value;
}

static void set(struct place *place, term_id value)
{
	place->value = value;
	place->written = true;
}

static struct place *find_word(struct machine_state *state, term_id address, unsigned int bits)
{
	term_id value;

	if (!address || bits > 64)
		return NULL;
	vec_each(place, &state->places)
		if (place->address == address && place->bits == bits)
			return place;
	if (state->places.count == MOST_PLACES)
		return NULL;
	value = terms_unary(&state->terms, TERM_LOAD, address, bits);
	vec_add(&state->places, (struct place){ address, (uint16_t)bits, value, value });
	return vec_last(&state->places);
}

static term_id load(struct machine_state *state, term_id address, unsigned int bits)
{
	struct place *place = find_word(state, address, bits);

	return place ? get(place) : opaque(state);
}

static void store(struct machine_state *state, term_id address, unsigned int bits, term_id value)
{
	struct place *place = find_word(state, address, bits);

	if (!place)
		return;
	/* A counter that has been stepped is still near enough. */
	if (!state->after_tick && root_of(state, value) != place->at_tick) {
		vec_add(&state->overwritten, place->at_tick);
		/* What was made from the old value can only be read back. */
		if (terms_follows(&state->terms, value, address))
			value = opaque(state);
	}
	set(place, state->narrow && bits == 32
			   ? value
			   : terms_unary(&state->terms, TERM_ZERO_EXTEND, value, bits));
}

static term_id get_register(struct machine_state *state, ZydisRegister reg)
{
	const int slot = instruction_slot(reg);
	const bool is_high_byte = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;

	return slot == NO_REG || is_high_byte ? opaque(state) : get(&state->places.items[slot]);
}

static void move_register(struct machine_state *state, int slot, int64_t by)
{
	struct place *place = &state->places.items[slot];

	set(place, terms_offset(&state->terms, get(place), by));
}

static term_id address_of(struct machine_state *state, const struct insn *insn,
			  const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	const bool relative =
		memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
	struct terms *terms = &state->terms;
	uint64_t constant = (uint64_t)memory->disp.value;
	term_id sum;

	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)
		return NO_TERM;
	if (relative)
		constant += insn->address + insn->info.length;
	/* A push makes room first. */
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand_is_written(operand) &&
	    instruction_slot(memory->base) == RSP)
		constant -= operand->size / 8;
	sum = terms_constant(terms, constant);
	if (memory->base && !relative)
		sum = terms_binary(terms, TERM_ADD, sum, get_register(state, memory->base));
	if (memory->index)
		sum = terms_binary(terms, TERM_ADD, sum,
				   terms_binary(terms, TERM_MULTIPLY,
						get_register(state, memory->index),
						terms_constant(terms, MAX(memory->scale, 1))));
	return terms_unary(terms, TERM_ZERO_EXTEND, sum, insn->info.address_width);
}

/* A register comes whole, with whatever is above the operand's own bits. */
static term_id read_operand(struct machine_state *state, const struct insn *insn, int position)
{
	const ZydisDecodedOperand *operand = &insn->operands[position];

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return terms_constant(&state->terms, operand->imm.value.u);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return load(state, address_of(state, insn, operand), operand->size);
	return get_register(state, operand->reg.value);
}

static term_id read_extended(struct machine_state *state, const struct insn *insn, int position,
			     enum term_kind kind)
{
	return terms_unary(&state->terms, kind, read_operand(state, insn, position),
			   insn->operands[position].size);
}

static void set_register(struct machine_state *state, int slot, unsigned int bits, term_id value)
{
	if (bits < 32)
		value = opaque(state);
	else if (!state->narrow)
		value = terms_unary(&state->terms, TERM_ZERO_EXTEND, value, bits);
	set(&state->places.items[slot], value);
}

static const struct operation {
	ZydisMnemonic mnemonic;
	enum term_kind kind;
	enum term_kind widening; /* Of the left operand, if its upper bits matter. */
} operations[] = {
	{ ZYDIS_MNEMONIC_ADD, TERM_ADD },
	{ ZYDIS_MNEMONIC_SUB, TERM_ADD },
	{ ZYDIS_MNEMONIC_IMUL, TERM_MULTIPLY },
	{ ZYDIS_MNEMONIC_AND, TERM_AND },
	{ ZYDIS_MNEMONIC_OR, TERM_OR },
	{ ZYDIS_MNEMONIC_XOR, TERM_XOR },
	{ ZYDIS_MNEMONIC_SHL, TERM_SHIFT_LEFT },
	{ ZYDIS_MNEMONIC_SHLX, TERM_SHIFT_LEFT },
	{ ZYDIS_MNEMONIC_SHR, TERM_SHIFT_RIGHT, TERM_ZERO_EXTEND },
	{ ZYDIS_MNEMONIC_SHRX, TERM_SHIFT_RIGHT, TERM_ZERO_EXTEND },
	{ ZYDIS_MNEMONIC_SAR, TERM_SHIFT_SIGNED, TERM_SIGN_EXTEND },
	{ ZYDIS_MNEMONIC_SARX, TERM_SHIFT_SIGNED, TERM_SIGN_EXTEND },
};

static term_id negated(struct machine_state *state, term_id id)
{
	return terms_binary(&state->terms, TERM_MULTIPLY, id,
			    terms_constant(&state->terms, UINT64_MAX));
}

/* It takes the last two operands. */
static term_id operate(struct machine_state *state, const struct insn *insn)
{
	const int last = insn->info.operand_count_visible - 1;

	for (const struct operation *op = operations;
	     last > 0 && op < operations + ARRAY_SIZE(operations); op++) {
		term_id left, right;

		if (op->mnemonic != insn->info.mnemonic)
			continue;
		left = op->widening ? read_extended(state, insn, last - 1, op->widening)
				    : read_operand(state, insn, last - 1);
		right = read_operand(state, insn, last);
		if (op->kind == TERM_XOR && left == right)
			return terms_constant(&state->terms, 0);
		return terms_binary(&state->terms, op->kind, left,
				    op->mnemonic == ZYDIS_MNEMONIC_SUB ? negated(state, right)
								       : right);
	}
	return NO_TERM;
}

/* What it puts into its first operand, or NO_TERM. */
static term_id result_of(struct machine_state *state, const struct insn *insn)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return read_operand(state, insn, 1);
	case ZYDIS_MNEMONIC_MOVZX:
		return read_extended(state, insn, 1, TERM_ZERO_EXTEND);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return read_extended(state, insn, 1, TERM_SIGN_EXTEND);
	case ZYDIS_MNEMONIC_LEA:
		return address_of(state, insn, &insn->operands[1]);
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		return terms_offset(&state->terms, read_operand(state, insn, 0),
				    insn->info.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
	case ZYDIS_MNEMONIC_NEG:
		return negated(state, read_operand(state, insn, 0));
	case ZYDIS_MNEMONIC_POP:
		return load(state, address_of(state, insn, instruction_access(insn)),
			    insn->info.operand_width);
	default:
		return operate(state, insn);
	}
}

/* A function that is not followed may change the registers that the convention lets it. */
static void pass_call(struct machine_state *state)
{
	for (int slot = RAX; slot <= R11; slot++)
		if (slot == RAX || slot == RCX || slot == RDX ||
		    (!state->narrow && (slot == RSI || slot == RDI || slot >= R8)))
			set(&state->places.items[slot], opaque(state));
}

/* Returns whether that was all that the instruction does. */
static bool use_stack(struct machine_state *state, const struct insn *insn)
{
	const unsigned int bits = state->narrow ? 32 : 64;
	const bool is_call = insn->info.mnemonic == ZYDIS_MNEMONIC_CALL;
	struct place *places = state->places.items;
	term_id value;

	if (is_call && !insn->entered) {
		pass_call(state);
	} else if (is_call || insn->info.mnemonic == ZYDIS_MNEMONIC_PUSH) {
		value = is_call ? terms_constant(&state->terms, insn->address + insn->info.length)
				: read_operand(state, insn, 0);
		move_register(state, RSP, -(int64_t)bits / 8);
		store(state,
		      terms_unary(&state->terms, TERM_ZERO_EXTEND, state->places.items[RSP].value,
				  bits),
		      bits, value);
	} else if (insn->info.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		set(&places[RSP], get(&places[RBP]));
		value = load(state,
			     terms_unary(&state->terms, TERM_ZERO_EXTEND, places[RSP].value, bits),
			     bits);
		set(&state->places.items[RBP], value);
		move_register(state, RSP, bits / 8);
	} else if (insn->info.mnemonic == ZYDIS_MNEMONIC_RET) {
		move_register(state, RSP, bits / 8);
	} else {
		return false;
	}
	return true;
}

/* Any operand but the first. */
static term_id side_effect(struct machine_state *state, const struct insn *insn, int slot)
{
	const ZydisMnemonic name = insn->info.mnemonic;
	const bool steps = insn->info.meta.category == ZYDIS_CATEGORY_STRINGOP &&
			   !instruction_is_repeated(&insn->info) && (slot == RSI || slot == RDI);

	if (steps || (name == ZYDIS_MNEMONIC_POP && slot == RSP))
		return terms_offset(&state->terms, get(&state->places.items[slot]),
				    insn->info.operand_width / 8);
	/* A hash is reduced to an index. The dividend's upper half is taken to be 0. */
	if ((name == ZYDIS_MNEMONIC_DIV || name == ZYDIS_MNEMONIC_IDIV) && slot == RDX)
		return terms_binary(&state->terms, TERM_REMAINDER,
				    read_extended(state, insn, 1, TERM_ZERO_EXTEND),
				    read_extended(state, insn, 0, TERM_ZERO_EXTEND));
	return NO_TERM;
}

term_id symbolic_run(struct machine_state *state, const struct insn *insn)
{
	const ZydisDecodedOperand *access = instruction_access(insn);
	const term_id accessed = access ? address_of(state, insn, access) : NO_TERM;
	term_id values[ZYDIS_MAX_OPERAND_COUNT], addresses[ZYDIS_MAX_OPERAND_COUNT];
	int slots[ZYDIS_MAX_OPERAND_COUNT];

	if (use_stack(state, insn))
		return accessed;
	/* All is read before anything is written. */
	for (int i = 0; i < insn->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];
		const bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;

		slots[i] = is_register ? instruction_slot(operand->reg.value) : NO_REG;
		values[i] = addresses[i] = NO_TERM;
		if (!operand_is_written(operand) || (is_register && slots[i] == NO_REG))
			continue;
		addresses[i] = is_register ? NO_TERM : address_of(state, insn, operand);
		values[i] = i ? side_effect(state, insn, slots[i]) : result_of(state, insn);
		if (!values[i])
			values[i] = opaque(state);
	}
	for (int i = 0; i < insn->info.operand_count; i++) {
		if (addresses[i])
			store(state, addresses[i], insn->operands[i].size, values[i]);
		else if (values[i] && slots[i] != NO_REG)
			set_register(state, slots[i], insn->operands[i].size, values[i]);
	}
	return accessed;
}

void symbolic_mark_tick(struct machine_state *state)
{
	for (int slot = 0; slot < SAMPLED_REGS; slot++) {
		struct place *place = &state->places.items[slot];

		/* What comes after the tick must not depend on the way to it, which is a guess. */
		state->sampled[slot] = place->value;
		if (root_of(state, place->value) != place->at_tick)
			place->value = terms_unknown(&state->terms);
	}
	vec_each(place, &state->places)
		*place = (struct place){ place->address, place->bits, place->value, place->value };
	state->after_tick = true;
}

/* Its operands have theirs. */
static term_id work_out_step(struct machine_state *state, term_id id)
{
	const struct term term = state->terms.list.items[id];
	const term_id none = terms_constant(&state->terms, 0);
	const term_id left = term.kind >= TERM_LOAD ? state->steps.items[term.left] - 1 : none;
	const term_id right = term.kind >= TERM_ADD ? state->steps.items[term.right] - 1 : none;

	if (left == none && right == none)
		return id ? none : NO_TERM;
	if (term.kind == TERM_ADD)
		return terms_binary(&state->terms, TERM_ADD, left, right);
	if (term.kind == TERM_ZERO_EXTEND || term.kind == TERM_SIGN_EXTEND)
		return term.constant >= 32 ? left : NO_TERM;
	if (term.kind == TERM_MULTIPLY && (left == none || right == none))
		return terms_binary(&state->terms, TERM_MULTIPLY, left == none ? term.left : left,
				    right == none ? term.right : right);
	return NO_TERM;
}

static bool has_step(const struct machine_state *state, term_id id)
{
	return id < state->steps.count && state->steps.items[id];
}

term_id symbolic_step(struct machine_state *state, term_id id)
{
	AUTO_FREE VEC(term_id) pending = { 0 };

	if (!has_step(state, id))
		vec_add(&pending, id);
	while (pending.count) {
		const term_id last = *vec_last(&pending);
		const struct term term = state->terms.list.items[last];

		if (term.kind >= TERM_LOAD && !has_step(state, term.left))
			vec_add(&pending, term.left);
		else if (term.kind >= TERM_ADD && !has_step(state, term.right))
			vec_add(&pending, term.right);
		else
			set_step(state, pending.items[--pending.count], work_out_step(state, last));
	}
	return state->steps.items[id] - 1;
}

bool symbolic_is_steady(struct machine_state *state, term_id id)
{
	return symbolic_step(state, id) == terms_constant(&state->terms, 0);
}

/* A variable that has only been added to has that as its step, if the loop does not change it. */
static term_id step_of_variable(struct machine_state *state, const struct place *place)
{
	int64_t before = 0, after = 0;
	const term_id variable = terms_root(&state->terms, place->at_tick, &before);
	const term_id root = terms_root(&state->terms, place->value, &after);
	const struct term sum = state->terms.list.items[root];
	const term_id constant = terms_constant(&state->terms, (uint64_t)after - (uint64_t)before);
	const term_id added = root_of(state, sum.left) == variable ? sum.right : sum.left;

	if (root == variable)
		return constant;
	if (sum.kind != TERM_ADD || root_of(state, sum.left ^ sum.right ^ added) != variable ||
	    !symbolic_is_steady(state, added))
		return NO_TERM;
	return terms_binary(&state->terms, TERM_ADD, added, constant);
}

void symbolic_end_iteration(struct machine_state *state)
{
	state->loops = true;
	vec_each(place, &state->places)
		if (place->carried && place->value != place->at_tick)
			set_step(state, root_of(state, place->at_tick), NO_TERM);
	vec_each(place, &state->places)
		if (place->carried && place->value != place->at_tick)
			set_step(state, root_of(state, place->at_tick),
				 step_of_variable(state, place));
}

void symbolic_finish(struct machine_state *state)
{
	struct terms *terms = &state->terms;

	for (size_t id = 0; state->loops && id < terms->list.count; id++)
		if (terms->list.items[id].kind == TERM_LOAD) {
			const bool steady = symbolic_is_steady(state, (term_id)id);

			terms->list.items[id].steady = steady;
		}
	vec_each(id, &state->overwritten)
		terms->list.items[*id] = (struct term){ 0 };
	for (unsigned int slot = 0; slot < SAMPLED_REGS; slot++) {
		terms_bind(terms, state->places.items[slot].at_tick, slot);
		terms_bind(terms, state->sampled[slot], slot);
	}
	/* What was stored before the tick can be read back, wherever it came from. */
	vec_each(place, &state->places) {
		const struct term *value = &terms->list.items[place->at_tick];
		const term_id id = value->kind == TERM_ZERO_EXTEND ? value->left : place->at_tick;

		if (place->address && id && terms->list.items[id].kind == TERM_UNKNOWN)
			terms->list.items[id] =
				(struct term){ place->bits, place->address, .kind = TERM_LOAD };
	}
}
