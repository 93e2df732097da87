/* Runs instructions on terms instead of values, and so learns what their addresses are made of. */
#pragma once

#include "x86/instruction.h"

/* A register, or a word of memory that the code has used. */
struct place {
	term_id address; /* NO_TERM for a register. */
	uint16_t bits;
	term_id value;
	term_id at_tick; /* Its value then, as far as the code has shown. */
	bool written;	 /* Since the tick; before it, since the start. */
	bool carried;	 /* It was read after the tick before it was written. */
};

struct machine_state {
	struct terms terms;
	VEC(struct place) places; /* The sampled registers come first. */
	bool narrow;
	bool after_tick, loops;
	VEC(term_id) overwritten;      /* Loads whose memory had changed by the tick. */
	term_id sampled[SAMPLED_REGS]; /* What the code before the tick left in each register. */
	VEC(term_id) steps;	       /* Beside the terms, each plus one: see symbolic_step(). */
};

/* Call these in this order, and run instructions between the first three. */
void symbolic_start(struct machine_state *state, bool narrow);
void symbolic_mark_tick(struct machine_state *state);
/* After one iteration of the loop: notes how each variable has changed. */
void symbolic_end_iteration(struct machine_state *state);
/* Ties the terms to the sampled registers and to memory, so that they can be evaluated. */
void symbolic_finish(struct machine_state *state);
void symbolic_free(struct machine_state *state);

/* Returns the address of its access, if it has one. */
term_id symbolic_run(struct machine_state *state, const struct insn *insn);
/* By how much a value changes in each iteration, or NO_TERM if that varies. */
term_id symbolic_step(struct machine_state *state, term_id id);
bool symbolic_is_steady(struct machine_state *state, term_id id);
