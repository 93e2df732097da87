#include "common/symbols/variables.h"

#include <dwarf.h>

#define NESTING_LIMIT 64
#define LOCATIONS_LIMIT 262144
#define OFFSET_LIMIT (INT64_C(1) << 47)
#define POINTER_BYTES 8

struct variable_walk {
	struct variable_locations *found;
	const char *reached; /* Damaged sibling links could lead over the same entries again. */
	bool in_function;
	bool has_base;
	struct variable_location base; /* What DW_OP_fbreg counts from. */
};

static bool is_breg(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_breg0 && op->atom < DW_OP_breg0 + STEP_REGS;
}

static bool is_reg(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_reg0 && op->atom < DW_OP_reg0 + STEP_REGS;
}

static int64_t operand_of(const Dwarf_Op *op)
{
	return CLAMP((int64_t)op->number, -OFFSET_LIMIT, OFFSET_LIMIT);
}

/* One piece of a variable, which starts `at` so many bytes into it. */
static bool read_piece(const struct variable_walk *walk, Dwarf_Attribute *attribute,
		       const Dwarf_Op *ops, size_t count, int64_t at,
		       struct variable_location *place)
{
	const bool computed = count == 2 && is_breg(ops) && ops[1].atom == DW_OP_stack_value;
	Dwarf_Attribute indexed;
	Dwarf_Addr address;

	if (computed || (count == 1 && is_reg(ops))) {
		place->home = HOME_REGISTER;
		place->reg = ops->atom - (computed ? DW_OP_breg0 : DW_OP_reg0);
		place->offset = computed ? operand_of(ops) : 0;
		place->type = type_pointed_to((struct typed_place){ place->type, at });
		return place->type.addr;
	}
	if (count != 1 || at)
		return false;
	if (is_breg(ops)) {
		place->home = HOME_MEMORY;
		place->reg = ops->atom - DW_OP_breg0;
		place->offset = operand_of(ops);
		return true;
	}
	if (ops->atom == DW_OP_fbreg) {
		place->home = walk->base.home;
		place->reg = walk->base.reg;
		place->offset = walk->base.offset + operand_of(ops);
		return walk->has_base;
	}
	address = ops->number;
	place->home = HOME_STATIC;
	if (ops->atom != DW_OP_addr &&
	    (ops->atom != DW_OP_addrx || dwarf_getlocation_attr(attribute, ops, &indexed) ||
	     dwarf_formaddr(&indexed, &address)))
		return false;
	place->offset = (int64_t)(address % OFFSET_LIMIT);
	return address;
}

/* A location with no range of its own holds in all of its scope. */
static void add_location(struct variable_walk *walk, struct variable_location place,
			 Dwarf_Die *scope)
{
	Dwarf_Addr base;

	if (place.until != UINT64_MAX || place.home == HOME_STATIC) {
		vec_add(&walk->found->list, place);
		return;
	}
	for (ptrdiff_t at = 0;
	     walk->found->list.count < LOCATIONS_LIMIT &&
	     (at = dwarf_ranges(scope, at, &base, &place.from, &place.until)) > 0;)
		vec_add(&walk->found->list, place);
}

static void add_pieces(struct variable_walk *walk, Dwarf_Attribute *attribute, const Dwarf_Op *ops,
		       size_t count, struct variable_location whole, Dwarf_Die *scope)
{
	int64_t at = 0;

	for (size_t first = 0, end = 0; first < count && at < OFFSET_LIMIT; first = ++end) {
		struct variable_location piece = whole;

		while (end < count && ops[end].atom != DW_OP_piece)
			end++;
		/* Of a variable in pieces, only the pointers in registers are of use. */
		if (end > first &&
		    read_piece(walk, attribute, ops + first, end - first, at, &piece) &&
		    (end == count ||
		     (piece.home == HOME_REGISTER && ops[end].number == POINTER_BYTES)) &&
		    (walk->in_function || piece.home == HOME_STATIC))
			add_location(walk, piece, scope);
		at += end < count ? MAX(operand_of(&ops[end]), 0) : 0;
	}
}

static void add_variable(struct variable_walk *walk, Dwarf_Die *variable, Dwarf_Die *scope)
{
	struct variable_location place = { .type = type_of(variable) };
	Dwarf_Attribute attribute;
	Dwarf_Addr base;
	Dwarf_Op *ops;
	size_t count;

	if (!place.type.addr || !dwarf_attr(variable, DW_AT_location, &attribute))
		return;
	for (ptrdiff_t at = 0; walk->found->list.count < LOCATIONS_LIMIT &&
			       (at = dwarf_getlocations(&attribute, at, &base, &place.from,
							&place.until, &ops, &count)) > 0;)
		add_pieces(walk, &attribute, ops, count, place, scope);
}

static void walk_scope(struct variable_walk *walk, Dwarf_Die top)
{
	Dwarf_Die path[NESTING_LIMIT] = { top };
	int depth = dwarf_child(&top, &path[1]) == 0;

	walk->reached = top.addr;
	while (depth && (const char *)path[depth].addr > walk->reached) {
		const int tag = dwarf_tag(&path[depth]);
		const bool has_variables =
			walk->in_function
				? tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine
				: tag == DW_TAG_namespace || tag == DW_TAG_module;

		walk->reached = path[depth].addr;
		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_variable(walk, &path[depth], &path[depth - 1]);
		if (has_variables && depth + 1 < NESTING_LIMIT &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
}

void variables_of_function(struct variable_locations *found, Dwarf_Die function)
{
	struct variable_walk walk = { found, .in_function = true };
	Dwarf_Attribute attribute;
	Dwarf_Op *op;
	size_t count;

	if (dwarf_attr(&function, DW_AT_frame_base, &attribute) &&
	    dwarf_getlocation(&attribute, &op, &count) == 0 && count == 1) {
		walk.has_base = op->atom == DW_OP_call_frame_cfa || is_reg(op);
		walk.base.home = is_reg(op) ? HOME_MEMORY : HOME_FRAME;
		walk.base.reg = is_reg(op) ? op->atom - DW_OP_reg0 : 0;
	}
	walk_scope(&walk, function);
}

void variables_of_file(struct variable_locations *found, Dwarf *dwarf)
{
	struct variable_walk walk = { found };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		if (die.cu)
			walk_scope(&walk, die);
}
