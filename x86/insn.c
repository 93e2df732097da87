#include "x86/insn.h"

#include "x86/speed.h"
#include "x86/symbolic.h"
#include "x86/trace.h"

/* Accesses that keep within this of each other are one stream, as in an unrolled loop. */
#define STREAM_WIDTH 1024

struct dissection {
	struct code_path trace;
	struct machine_state state;
	struct recipe recipe;
	VEC(struct marker) markers;
};

static term_id run(struct dissection *work, size_t position)
{
	return symbolic_run(&work->state, &work->trace.list.items[position]);
}

static bool writes(const struct insn *insn)
{
	return instruction_access(insn) && operand_is_written(instruction_access(insn));
}

static void add_stream(struct dissection *work, const struct insn *insn, term_id address)
{
	const struct terms *terms = &work->state.terms;
	const term_id step = symbolic_step(&work->state, address);
	int64_t offset = 0;
	const term_id root = terms_root(terms, address, &offset);

	if (!step || symbolic_is_steady(&work->state, address) ||
	    !op_is_memory(instruction_op(insn)))
		return;
	vec_each(marker, &work->markers) {
		int64_t apart = 0;

		if (terms_root(terms, marker->position, &apart) == root &&
		    (uint64_t)apart - (uint64_t)offset + STREAM_WIDTH < 2UL * STREAM_WIDTH) {
			marker->modifies |= writes(insn);
			marker->accesses++;
			if (insn->address < marker->key)
				*marker = (struct marker){
					insn->address,	      address,		step,
					instruction_op(insn), marker->modifies, marker->accesses
				};
			return;
		}
	}
	vec_add(&work->markers, (struct marker){ insn->address, address, step, instruction_op(insn),
						 writes(insn), 1 });
}

static int compare_markers(const void *a, const void *b)
{
	return COMPARE(((const struct marker *)a)->key, ((const struct marker *)b)->key);
}

/* A counter in memory goes by its offset in the frame. */
static void add_counters(struct dissection *work)
{
	struct machine_state *state = &work->state;

	vec_each(place, &state->places) {
		const term_id step =
			place->carried ? symbolic_step(state, place->at_tick) : NO_TERM;
		int64_t key = place->address ? 0 : place - state->places.items + INT32_MIN;

		terms_root(&state->terms, place->address, &key);
		if (step && !symbolic_is_steady(state, place->at_tick))
			vec_add(&work->markers,
				(struct marker){ (uint64_t)key, place->at_tick, step, OP_OTHER });
	}
}

/* A store that follows a load of its address finds the line there. */
static void add_scattered_stores(struct dissection *work, const struct insn *insns,
				 const term_id *firsts, const term_id *addresses, size_t count)
{
	work->recipe.hides_stores = false;
	for (size_t i = 0; i < count; i++) {
		bool loaded = false;

		work->recipe.hides_stores |=
			insns[i].info.mnemonic == ZYDIS_MNEMONIC_CALL && !insns[i].entered;
		if (instruction_op(&insns[i]) != OP_STORE ||
		    symbolic_is_steady(&work->state, addresses[i]))
			continue;
		for (size_t j = 0; j < count; j++)
			loaded |= addresses[j] == addresses[i] &&
				  instruction_op(&insns[j]) == OP_LOAD;
		if (!loaded && !symbolic_step(&work->state, addresses[i]))
			vec_add(&work->markers,
				(struct marker){ insns[i].address, addresses[i], NO_TERM, OP_STORE,
						 .before = firsts[i] });
		else if (!loaded)
			work->recipe.hides_stores |= work->recipe.movement == MOVES_NOT;
	}
}

/*
 * The first iteration shows how the loop's variables change. Only in the second is every address
 * made of those, and not of what happened to be in a register at the tick.
 */
static void follow_loop(struct dissection *work, struct core_speeds *speeds)
{
	const struct code_path *trace = &work->trace;
	const size_t count = trace->list.count - trace->tick;
	const struct insn *insns = trace->list.items + trace->tick;
	AUTO_FREE term_id *firsts = xcalloc(count, sizeof(*firsts));
	AUTO_FREE term_id *addresses = xcalloc(count, sizeof(*addresses));
	const size_t own = trace->charged < trace->tick ? count - 1 : 0;
	struct recipe *recipe = &work->recipe;

	for (size_t i = 0; i < count; i++)
		firsts[i] = run(work, trace->tick + i);
	*(own ? &recipe->next : &recipe->address) = firsts[own];
	symbolic_end_iteration(&work->state);
	for (size_t i = 0; i < count; i++)
		addresses[i] = run(work, trace->tick + i);
	for (size_t i = 0; i < count; i++) {
		recipe->modifies |= addresses[i] == addresses[own] && writes(&insns[i]);
		add_stream(work, &insns[i], addresses[i]);
	}
	vec_sort(&work->markers, compare_markers);
	add_counters(work);
	recipe->loop = trace->loop;
	if (terms_follows(&work->state.terms, addresses[own], firsts[own]))
		recipe->movement = MOVES_BY_CHASING;
	if (symbolic_step(&work->state, addresses[own]))
		recipe->movement = symbolic_is_steady(&work->state, addresses[own])
					   ? MOVES_NOT
					   : MOVES_BY_STEPS;
	if (!speeds)
		return;
	/* A store that finds the queue full is not begun, so the tick falls just before it. */
	recipe->drains |= writes(insns);
	if (recipe->drains)
		add_scattered_stores(work, insns, firsts, addresses, count);
	if (speeds->ns[0] == 0)
		speed_measure(speeds);
	for (size_t i = 0; i < count; i++)
		if (!symbolic_is_steady(&work->state, addresses[i]))
			addresses[i] = NO_TERM;
	recipe->cost = speed_of_loop(speeds, insns, addresses, count);
}

/* Of all the terms, the recipe keeps those that it needs. */
static void keep_terms(struct dissection *work, struct arena *memory)
{
	const struct terms *terms = &work->state.terms;
	AUTO_FREE term_id *copies = xcalloc(terms->list.count, sizeof(*copies));
	struct recipe *recipe = &work->recipe;
	struct terms kept = { 0 };

	recipe->address = terms_keep(terms, recipe->address, &kept, copies);
	recipe->next = terms_keep(terms, recipe->next, &kept, copies);
	recipe->loaded = terms_keep(terms, recipe->loaded, &kept, copies);
	work->markers.count = MIN(work->markers.count, MOST_MARKERS);
	vec_each(marker, &work->markers) {
		marker->position = terms_keep(terms, marker->position, &kept, copies);
		marker->before = terms_keep(terms, marker->before, &kept, copies);
		marker->step = terms_keep(terms, marker->step, &kept, copies);
	}
	recipe->marker_count = (uint16_t)work->markers.count;
	recipe->markers = arena_copy(memory, work->markers.items,
				     work->markers.count * sizeof(struct marker));
	recipe->term_count = (uint16_t)kept.list.count;
	recipe->terms = arena_copy(memory, kept.list.items, kept.list.count * sizeof(struct term));
	terms_free(&kept);
}

static bool replaced_its_pointer(const struct insn *insn, bool narrow)
{
	const ZydisDecodedOperand *to = &insn->operands[0], *from = &insn->operands[1];

	return insn->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->size == (narrow ? 32 : 64) &&
	       from->type == ZYDIS_OPERAND_TYPE_MEMORY && to->reg.value == from->mem.base;
}

struct recipe insn_decode(const struct code *code, struct core_speeds *speeds, struct arena *memory)
{
	struct dissection work = { 0 };
	const struct code_path *trace = &work.trace;
	struct recipe *recipe = &work.recipe;
	const struct insn *charged;

	if (!trace_find(&work.trace, code))
		return (struct recipe){ code->ip, OP_UNRESOLVED };
	charged = &trace->list.items[trace->charged];
	*recipe = (struct recipe){ charged->address, instruction_op(charged), writes(charged),
				   speeds };
	recipe->drains = recipe->hides_stores =
		writes(charged) || instruction_is_fence(&charged->info);
	symbolic_start(&work.state, code->narrow);
	for (size_t i = 0; i < trace->tick; i++)
		recipe->address = run(&work, i);
	symbolic_mark_tick(&work.state);
	if (trace->charged < trace->tick && replaced_its_pointer(charged, code->narrow))
		recipe->loaded =
			work.state.sampled[instruction_slot(charged->operands[0].reg.value)];
	if (trace->loop)
		follow_loop(&work, speeds);
	else if (trace->charged == trace->tick)
		recipe->address = run(&work, trace->tick);
	symbolic_finish(&work.state);
	keep_terms(&work, memory);
	symbolic_free(&work.state);
	vec_free(&work.trace.list);
	vec_free(&work.markers);
	return *recipe;
}

const struct register_layout insn_registers = {
	.count = SAMPLED_REGS,
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.calls_push = true,
	.sample_mask = INSN_REGS_MASK,
	.in_sample = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 },
};
