#include "common/symbols/variables.h"

#include "common/util/text.h"

#include <dwarf.h>

#define NESTING_LIMIT 64
#define LOCATIONS_LIMIT 262144
#define OFFSET_LIMIT (INT64_C(1) << 47)
#define POINTER_BYTES 8
#define MEMBERS_LIMIT 4096

struct variable_walk {
	struct variable_locations *found;
	const char *reached; /* Damaged sibling links could lead over the same entries again. */
	bool in_function;
	bool of_user;
	int stack_pointer;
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
		return place->type.addr || walk->of_user;
	}
	if (count != 1 || (at && !walk->of_user))
		return false;
	/* Such as an argument in Fortran. */
	if (walk->of_user && is_breg(ops) && !ops->number && !place->in_pieces &&
	    ops->atom - DW_OP_breg0 != walk->stack_pointer) {
		place->home = HOME_REGISTER;
		place->reg = ops->atom - DW_OP_breg0;
		place->is_target = true;
		return true;
	}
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
		piece.in_pieces = end < count;
		piece.piece = at;
		/* Of a variable in pieces, only the pointers are of use. */
		if (end > first &&
		    read_piece(walk, attribute, ops + first, end - first, at, &piece) &&
		    (end == count || ((piece.home == HOME_REGISTER || walk->of_user) &&
				      ops[end].number == POINTER_BYTES)) &&
		    (walk->in_function || piece.home == HOME_STATIC))
			add_location(walk, piece, scope);
		at += end < count ? MAX(operand_of(&ops[end]), 0) : 0;
	}
}

static void add_variable(struct variable_walk *walk, Dwarf_Die *variable, Dwarf_Die *scope,
			 Dwarf_Die function, int depth)
{
	struct variable_location place = {
		.entry = *variable,
		.function = function,
		.depth = depth,
		.of_wrapper = dwarf_tag(&function) == DW_TAG_inlined_subroutine &&
			      type_is_pointer(type_of(&function)),
	};
	Dwarf_Attribute attribute;
	Dwarf_Addr base;
	Dwarf_Op *ops;
	size_t count;

	if (walk->of_user && walk->found->list.count < LOCATIONS_LIMIT)
		vec_add(&walk->found->list, place);
	place.type = type_of(variable);
	if (!place.type.addr || !dwarf_attr(variable, DW_AT_location, &attribute))
		return;
	for (ptrdiff_t at = 0; walk->found->list.count < LOCATIONS_LIMIT &&
			       (at = dwarf_getlocations(&attribute, at, &base, &place.from,
							&place.until, &ops, &count)) > 0;)
		add_pieces(walk, &attribute, ops, count, place, scope);
}

/* Fortran declares its COMMON blocks in the functions that use them. */
static bool has_variables(const struct variable_walk *walk, Dwarf_Die *entry, bool fortran)
{
	const int tag = dwarf_tag(entry);

	if (walk->in_function)
		return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_common_block ||
	       (fortran && tag == DW_TAG_subprogram);
}

static void walk_scope(struct variable_walk *walk, Dwarf_Die top)
{
	Dwarf_Die path[NESTING_LIMIT] = { top };
	int functions[NESTING_LIMIT] = { 0 }; /* For each depth, that of the function around it. */
	const bool fortran = entry_is_fortran(&top);
	int depth = dwarf_child(&top, &path[1]) == 0;

	walk->reached = top.addr;
	while (depth && (const char *)path[depth].addr > walk->reached) {
		const int tag = dwarf_tag(&path[depth]);
		Dwarf_Die *function = &path[functions[depth]];

		walk->reached = path[depth].addr;
		if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
		    !(walk->of_user && entry_is_of_system(function)))
			add_variable(walk, &path[depth], &path[depth - 1], *function, depth);
		if (tag == DW_TAG_common_block && !walk->in_function)
			vec_add(&walk->found->commons, path[depth]);
		if (has_variables(walk, &path[depth], fortran) && depth + 1 < NESTING_LIMIT &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			functions[depth + 1] =
				tag == DW_TAG_inlined_subroutine ? depth : functions[depth];
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
}

static void walk_function(struct variable_walk walk, Dwarf_Die function)
{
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

void variables_of_function(struct variable_locations *found, Dwarf_Die function)
{
	walk_function((struct variable_walk){ found, .in_function = true }, function);
}

void variables_of_user(struct variable_locations *found, Dwarf_Die function, int stack_pointer)
{
	walk_function((struct variable_walk){ found, .in_function = true, .of_user = true,
					      .stack_pointer = stack_pointer },
		      function);
}

uint64_t variable_size(const struct variable_location *variable)
{
	return variable->in_pieces ? POINTER_BYTES : type_size(variable->type) ?: POINTER_BYTES;
}

const char *variable_name(const struct variable_location *variable)
{
	Dwarf_Die entry = variable->entry;
	const char *name = dwarf_diename(&entry);

	/* Compilers give their own such names as "__for_range" and ".omp_data_i". */
	return name && !text_starts(name, "__") && !strchr(name, '.') ? name : NULL;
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

/* A function may declare only the start of a block, so that counts only if the members fill it. */
static struct variable_location find_in_block(Dwarf_Die block, uint64_t size, uint64_t offset)
{
	struct variable_location found = { 0 };
	Dwarf_Die member;
	int more = dwarf_child(&block, &member);
	uint64_t end = 0;

	for (int i = 0; more == 0 && i < MEMBERS_LIMIT;
	     i++, more = dwarf_siblingof(&member, &member)) {
		Dwarf_Die type = type_of(&member);
		const uint64_t bytes = type_size(type);
		const uint64_t unit = bytes ? type_size(type_of(&type)) ?: bytes : 0;

		if (!unit)
			return (struct variable_location){ 0 };
		end = roundup(end, MIN(unit & -unit, POINTER_BYTES));
		if (offset - end < bytes)
			found = (struct variable_location){ .home = HOME_STATIC,
							    .offset = (int64_t)end,
							    .type = type,
							    .entry = member };
		end += bytes;
	}
	return size - end < POINTER_BYTES ? found : (struct variable_location){ 0 };
}

struct variable_location variables_in_common(const struct variable_locations *globals,
					     const char *symbol, uint64_t size, uint64_t offset)
{
	struct variable_location found = { 0 };

	vec_each(block, &globals->commons) {
		Dwarf_Attribute attribute;
		const char *name = dwarf_formstring(
			dwarf_attr_integrate(block, DW_AT_linkage_name, &attribute));

		if (!found.type.addr && name && strcmp(name, symbol) == 0)
			found = find_in_block(*block, size, offset);
	}
	return found;
}
