/*
 * Terms say how values, such as addresses, follow from the registers and memory at a tick. They are
 * built once from the code, and evaluated for each tick.
 */
#pragma once

#include "common/util/alloc.h"
#include "common/util/intmap.h"

#include <stdbool.h>

/* A position in a list of terms. The first of every list is unknown. */
typedef uint16_t term_id;
#define NO_TERM 0
/* Of a list that is evaluated. */
#define MOST_KEPT_TERMS 256

enum term_kind {
	TERM_UNKNOWN,
	TERM_CONSTANT,
	TERM_REGISTER, /* `constant` is its position among the sampled ones. */
	/* These take `left`, and `constant` is a number of bits. */
	TERM_LOAD,
	TERM_ZERO_EXTEND,
	TERM_SIGN_EXTEND,
	/* These take both. */
	TERM_ADD,
	TERM_MULTIPLY,
	TERM_DIVIDE, /* Signed. */
	TERM_REMAINDER,
	TERM_AND,
	TERM_OR,
	TERM_XOR,
	TERM_SHIFT_LEFT,
	TERM_SHIFT_RIGHT,
	TERM_SHIFT_SIGNED,
};

struct term {
	uint64_t constant;
	term_id left, right;
	uint8_t kind; /* enum term_kind */
	bool steady;  /* A load of something that its loop does not change. */
	bool bound;   /* It follows from a sampled register alone. */
};

/* A zeroed list is ready. Equal terms have one id, and a full list gives NO_TERM for new ones. */
struct terms {
	VEC(struct term) list;
	struct intmap index;
};

void terms_free(struct terms *terms);

/* Each call gives a term of its own. */
term_id terms_unknown(struct terms *terms);
term_id terms_constant(struct terms *terms, uint64_t constant);
term_id terms_unary(struct terms *terms, enum term_kind kind, term_id operand, unsigned int bits);
/* A constant that is added ends up outermost, so that equal addresses come out as one term. */
term_id terms_binary(struct terms *terms, enum term_kind kind, term_id left, term_id right);
term_id terms_offset(struct terms *terms, term_id id, int64_t offset);
/* What is left without added constants and changes of width. The constants go to `offset`. */
term_id terms_root(const struct terms *terms, term_id id, int64_t *offset);
/* Whether a value is made from what was loaded at that address. */
bool terms_follows(const struct terms *terms, term_id id, term_id address);

/*
 * Learns that a sampled register holds this value, and so those that it was reversibly made from.
 * It rewrites their terms, so it comes after all building.
 */
void terms_bind(struct terms *terms, term_id id, unsigned int reg);
/*
 * Copies a term and those that it needs into `kept`, and returns its position there. `copies` is
 * beside the list, and starts zeroed.
 */
term_id terms_keep(const struct terms *terms, term_id id, struct terms *kept, term_id *copies);

/* From least to most. */
enum certainty {
	CERTAIN_OF_NOTHING,
	CERTAIN_OF_BASE,  /* An index that was to be added is unknown. */
	CERTAIN_OF_LATER, /* It rests on memory that was read later, and may have changed. */
	CERTAIN,
};

struct evaluated {
	uint64_t value;
	enum certainty certainty;
};

/* It starts zeroed, but for the members up to `context`. */
struct evaluation {
	const struct term *terms;
	const uint64_t *regs;
	/* Gives so many bits at an address. */
	struct evaluated (*load)(void *context, uint64_t address, unsigned int bits, bool steady);
	void *context;
	uint8_t states[MOST_KEPT_TERMS]; /* One more than the certainty, once it is begun. */
	uint64_t values[MOST_KEPT_TERMS];
};

struct evaluated terms_evaluate(struct evaluation *evaluation, term_id id);
