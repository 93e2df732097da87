#include "common/symbols/calls.h"

#include "common/symbols/system.h"

#include <dwarf.h>

/* A result is followed through this many instructions. It is mostly put away within five. */
#define MOST_FOLLOWED 128
#define MOST_ARGUMENT_STEPS 8
/* Pairs of a step and a variable, for one function. */
#define WORK_LIMIT ((size_t)64 << 20)
/* Reading a declaration counts as this many. */
#define DECLARATION_WORK 8

/* Where the copies of a call's result are, before a step. */
struct copies {
	size_t step;
	uint32_t registers;
	uint32_t offspring; /* The registers that have the result plus something. */
	bool late; /* It has passed another call, so a variable that gets it now is only an alias.
		    */
	const struct sum *slot; /* The last place in memory that it was stored to, or NULL. */
	bool lent; /* The slot was given to the call to fill, and so may be to the next. */
};

/* The last search that came to a step, and the registers that it had copies in. */
struct step_arrival {
	size_t search;
	uint32_t registers;
};

struct call_search {
	const struct flow_input *input;
	const struct typed_place *places;
	Dwarf_Die function;
	struct arena *text;
	struct step_arrival *arrivals; /* By step. */
	size_t searches, work;

	/* Of the call in hand. */
	struct call_site *site;
	const char *name;
	bool returned;
	bool settled; /* A name from an inlined function gives way to a later one from outside. */
};

static bool has_copy(const struct copies *copies, int reg)
{
	return reg != NO_REGISTER && copies->registers >> reg & 1;
}

static bool points_into(const struct copies *copies, int reg)
{
	return reg != NO_REGISTER && (copies->registers | copies->offspring) >> reg & 1;
}

static void offer(struct call_search *search, const char *name, bool inlined)
{
	if (!name || search->settled || (inlined && search->name))
		return;
	search->name = name;
	search->settled = !inlined;
}

/* A wrapper's variables name nothing, nor do those that do not exist at the call. */
static void offer_variable(struct call_search *search, const struct variable_location *variable)
{
	Dwarf_Die function = variable->function, entry = variable->entry;
	const bool inlined = function.addr != search->function.addr;
	const struct typed_place place = { type_of(&entry), variable->piece,
					   .name = variable_name(variable) };
	bool in_container;

	if (!place.name || variable->of_wrapper ||
	    !lines_is_declared(search->input->lines, search->site->start, function, entry))
		return;
	offer(search,
	      variable->is_target ? place.name
				  : type_name_holder(place, search->text, &in_container),
	      inlined);
}

static void find_holders(struct call_search *search, const struct copies *copies)
{
	const struct step *step = &search->input->steps.items[copies->step];
	bool in_container;
	const char *name;

	search->work += search->input->locals->list.count;
	vec_each(variable, &search->input->locals->list)
		if (!copies->late && variable->home == HOME_REGISTER && !variable->offset &&
		    has_copy(copies, variable->reg) && step->address >= variable->from &&
		    step->address < variable->until)
			offer_variable(search, variable);
	if (!step->stores || !points_into(copies, step->stored))
		return;
	/* A vector's start often goes through a register that is not followed, and its end does
	 * not. */
	name = type_name_holder(search->places[copies->step], search->text, &in_container);
	if (name && (in_container || has_copy(copies, step->stored)))
		offer(search, name, false);
}

static uint32_t written_by(const struct step *step)
{
	return step->clobbers | (step->effect ? 1U << step->destination : 0);
}

static bool is_slot(const struct sum *access, const struct sum *slot)
{
	return slot && access->base == slot->base && access->constant == slot->constant &&
	       access->index == NO_REGISTER;
}

static bool makes_copy(const struct step *step, const struct copies *copies)
{
	if (step->effect == EFFECT_LOAD)
		return is_slot(&step->access, copies->slot);
	if (step->effect == EFFECT_SELECT && has_copy(copies, step->destination))
		return true;
	return (step->effect == EFFECT_SET || step->effect == EFFECT_SELECT) &&
	       has_copy(copies, step->value.base) && step->value.index == NO_REGISTER &&
	       !step->value.constant;
}

static struct copies pass_step(const struct step *step, const struct copies *before, int argument)
{
	const uint32_t written = step->effect ? 1U << step->destination : 0;
	const uint32_t changed = written_by(step);
	struct copies after = *before;

	after.registers = (before->registers & ~changed) | (makes_copy(step, before) ? written : 0);
	after.late |= step->calls;
	after.offspring &= ~changed;
	if (step->effect == EFFECT_SET &&
	    (points_into(before, step->value.base) ||
	     (step->value.scale == 1 && points_into(before, step->value.index))))
		after.offspring |= written;
	if (step->stores && has_copy(before, step->stored) && step->access.index == NO_REGISTER) {
		after.slot = &step->access;
		after.lent = false;
	} else if (after.slot &&
		   ((step->stores && is_slot(&step->access, after.slot)) ||
		    (step->calls && after.lent && !points_into(before, argument)) ||
		    (after.slot->base != NO_REGISTER && changed >> after.slot->base & 1))) {
		after.slot = NULL;
	}
	return after;
}

/* The way of a failed allocation may come first, without the copies. */
static bool brings_news(struct call_search *search, const struct copies *copies)
{
	struct step_arrival *arrival = &search->arrivals[copies->step];

	if (arrival->search != search->searches)
		*arrival = (struct step_arrival){ search->searches };
	else if (!(copies->registers & ~arrival->registers))
		return false;
	arrival->registers |= copies->registers;
	return true;
}

/* From the end of the call in hand. Returns the name that it finds. */
static const char *follow(struct call_search *search, struct copies first)
{
	const struct flow_input *input = search->input;
	const bool returns_pointer = type_is_pointer(type_of(&search->function));
	struct copies queue[2 * MOST_FOLLOWED + 1] = { first };
	size_t count = 1;

	queue[0].step = flow_step_at(input, search->site->end);
	search->searches++;
	search->name = NULL;
	search->settled = search->returned = false;
	for (size_t next = 0; next < MIN(count, MOST_FOLLOWED) && search->work < WORK_LIMIT;
	     next++) {
		const struct copies *copies = &queue[next];
		const struct step *step;
		struct copies after;

		if (copies->step == SIZE_MAX ||
		    (!copies->registers && !copies->offspring && !copies->slot) ||
		    !brings_news(search, copies))
			continue;
		step = &input->steps.items[copies->step];
		if (!search->settled)
			find_holders(search, copies);
		if (step->flow == FLOW_END && returns_pointer &&
		    has_copy(copies, input->reader->result))
			search->returned = true;
		after = pass_step(step, copies, input->reader->first_argument);
		after.step = flow_step_at(input, step->address + step->length);
		if (step->flow <= FLOW_BRANCH)
			queue[count++] = after;
		after.step = flow_step_at(input, step->target);
		if (step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP)
			queue[count++] = after;
	}
	return search->name;
}

/* The place in the frame whose address is a call's first argument, or NULL. */
static const struct sum *find_lent_slot(const struct call_search *search, size_t call)
{
	const struct step *steps = search->input->steps.items;
	const struct typed_place *place = &search->places[call];
	int argument = search->input->reader->first_argument;

	for (size_t i = call; i-- > 0 && call - i <= MOST_ARGUMENT_STEPS && !steps[i].calls &&
			      steps[i].flow == FLOW_ON;) {
		const struct sum *value = &steps[i].value;

		if (!(written_by(&steps[i]) >> argument & 1))
			continue;
		if (steps[i].effect != EFFECT_SET || value->index != NO_REGISTER ||
		    value->base == NO_REGISTER)
			break;
		if (value->base == search->input->reader->stack_pointer)
			return value;
		if (value->constant)
			return type_is_pointer(place->type) && !place->repeats ? value : NULL;
		argument = value->base;
	}
	return NULL;
}

/* posix_memalign() takes the address of a pointer. So may realloc(), but only at a block's start.
 */
static const char *name_receiver(struct call_search *search, size_t call)
{
	const struct typed_place place = search->places[call];
	bool in_container = false;
	const char *name = type_name_holder(place, search->text, &in_container), *copy;
	const struct sum *slot = find_lent_slot(search, call);

	if (place.type.addr && !(slot && type_is_pointer(place.type)))
		return in_container || !place.repeats || place.offset || place.stride ? name : NULL;
	if (!slot)
		return NULL;
	/* The pointer may be the compiler's or a wrapper's, which only passes the block on. */
	copy = follow(search, (struct copies){ .slot = slot, .lent = true });
	search->site->names.returned = search->returned;
	return search->returned ? NULL : name ?: copy;
}

/*
 * An optimiser often leaves no trace of where a variable gets its value. The one that is declared
 * on the call's line will do, if it is a container whose inlined code makes the call, or if it
 * has a value from just after it.
 */
static const char *name_by_declaration(struct call_search *search)
{
	struct source_line found[DEEPEST_INLINING];
	bool complete, in_container;
	const size_t count = lines_find(search->input->lines, search->site->start, found,
					ARRAY_SIZE(found), &complete);
	const char *only = NULL;
	size_t own = 0;

	while (own < count && system_has_source(found[own].file))
		own++;
	if (own == count || !found[own].file || search->work >= WORK_LIMIT)
		return NULL;
	search->work += DECLARATION_WORK * search->input->locals->list.count;
	vec_each(variable, &search->input->locals->list) {
		Dwarf_Die entry = variable->entry;
		Dwarf_Attribute attribute;
		Dwarf_Word line;
		const char *name;

		if (dwarf_tag(&entry) != DW_TAG_variable ||
		    dwarf_formudata(dwarf_attr_integrate(&entry, DW_AT_decl_line, &attribute),
				    &line) ||
		    line != (Dwarf_Word)found[own].line ||
		    strcmp(entry_file(&entry) ?: "", found[own].file) != 0 || variable->of_wrapper)
			continue;
		name = type_name_holder(
			(struct typed_place){ type_of(&entry), .name = variable_name(variable) },
			search->text, &in_container);
		if (!name || strcmp(name, variable_name(variable) ?: "") != 0 ||
		    (!(in_container && own) && variable->from != search->site->end))
			continue;
		if (only && strcmp(only, name) != 0)
			return NULL;
		only = name;
	}
	return only;
}

void calls_find(struct call_sites *sites, struct flow_input *input, struct lines *lines,
		Dwarf_Die function, struct arena *text)
{
	AUTO_FREE struct variable_locations locals = { 0 };
	AUTO_FREE struct step_arrival *arrivals = xcalloc(input->steps.count, sizeof(*arrivals));
	AUTO_FREE struct typed_place *places = NULL;
	struct call_search search = { input, .function = function, .text = text,
				      .arrivals = arrivals };

	/* A call is taken to access what its first argument points to. */
	vec_each(step, &input->steps)
		if (step->calls) {
			step->accesses = true;
			step->access = (struct sum){ input->reader->first_argument, NO_REGISTER };
		}
	variables_of_user(&locals, function, input->reader->stack_pointer);
	input->locals = &locals;
	input->naming = true;
	input->lines = lines;
	search.places = places = flow_find_places(input);
	for (size_t i = 0; i < input->steps.count; i++) {
		const struct step *step = &input->steps.items[i];
		struct call_site *site;

		if (!step->calls)
			continue;
		vec_add(&sites->list,
			(struct call_site){ step->address, step->address + step->length });
		search.site = site = vec_last(&sites->list);
		if (!places[i].type.addr && !places[i].stride)
			site->constant = (uint64_t)places[i].offset;
		site->names.receiver = name_receiver(&search, i);
		site->names.result = follow(
			&search, (struct copies){ .registers = 1U << input->reader->result });
		site->names.returned |= search.returned;
		if (!site->names.result)
			site->names.result = name_by_declaration(&search);
	}
	input->locals = NULL;
}
