#include "common/symbols/terms.h"

#define MOST_TERMS 8192
/* A product with a larger factor is likely to have overflowed, as in a hash. */
#define LARGEST_UNDONE_FACTOR 65536

void terms_free(struct terms *terms)
{
	vec_free(&terms->list);
	intmap_clear(&terms->index, NULL);
}

static term_id append(struct terms *terms, struct term term, size_t most)
{
	vec_extend(&terms->list, 1);
	if (terms->list.count >= most)
		return NO_TERM;
	vec_add(&terms->list, term);
	return (term_id)(terms->list.count - 1);
}

static term_id find_or_add(struct terms *terms, struct term term)
{
	const uint64_t key =
		hash_mix(hash_mix(0, term.constant),
			 (uint64_t)term.kind << 32 | (uint64_t)term.left << 16 | term.right);
	size_t id = intmap_get_index(&terms->index, key);

	if (id == SIZE_MAX)
		intmap_put_index(&terms->index, key, id = append(terms, term, MOST_TERMS));
	return (term_id)id;
}

static uint64_t compute(const struct term *term, uint64_t left, uint64_t right)
{
	const unsigned int spare = -(unsigned int)term->constant % 64;

	switch (term->kind) {
	case TERM_ZERO_EXTEND:
		return left << spare >> spare;
	case TERM_SIGN_EXTEND:
		return (uint64_t)((int64_t)(left << spare) >> spare);
	case TERM_ADD:
		return left + right;
	case TERM_MULTIPLY:
		return left * right;
	case TERM_DIVIDE:
		return (int64_t)right > 0 ? (uint64_t)((int64_t)left / (int64_t)right) : 0;
	case TERM_REMAINDER:
		return right ? left % right : 0;
	case TERM_AND:
		return left & right;
	case TERM_OR:
		return left | right;
	case TERM_XOR:
		return left ^ right;
	case TERM_SHIFT_LEFT:
		return left << right % 64;
	case TERM_SHIFT_RIGHT:
		return left >> right % 64;
	default:
		return (uint64_t)((int64_t)left >> right % 64);
	}
}

term_id terms_unknown(struct terms *terms)
{
	return append(terms, (struct term){ 0 }, MOST_TERMS);
}

term_id terms_constant(struct terms *terms, uint64_t constant)
{
	return find_or_add(terms, (struct term){ constant, .kind = TERM_CONSTANT });
}

term_id terms_unary(struct terms *terms, enum term_kind kind, term_id operand, unsigned int bits)
{
	const struct term term = { bits, operand, .kind = kind },
			  inner = terms->list.items[operand];
	const bool fits = (inner.kind == TERM_LOAD || inner.kind == TERM_ZERO_EXTEND) &&
			  inner.constant + (kind == TERM_SIGN_EXTEND) <= bits;

	if (kind != TERM_LOAD && (bits >= 64 || fits))
		return operand;
	if (kind != TERM_LOAD && inner.kind == TERM_CONSTANT)
		return terms_constant(terms, compute(&term, inner.constant, 0));
	return find_or_add(terms, term);
}

/* Takes off the constant that was added last. A constant leaves NO_TERM. */
static uint64_t split(const struct terms *terms, term_id *id)
{
	const struct term *term = &terms->list.items[*id], *right = &terms->list.items[term->right];

	if (term->kind != TERM_CONSTANT && (term->kind != TERM_ADD || right->kind != TERM_CONSTANT))
		return 0;
	*id = term->left;
	return term->constant + right->constant;
}

static term_id combine(struct terms *terms, enum term_kind kind, term_id left, term_id right)
{
	return find_or_add(terms, (struct term){ 0, left, right, kind });
}

static term_id plus(struct terms *terms, term_id id, uint64_t offset)
{
	if (!id)
		return terms_constant(terms, offset);
	return offset ? combine(terms, TERM_ADD, id, terms_constant(terms, offset)) : id;
}

static term_id scale(struct terms *terms, term_id id, uint64_t offset, uint64_t factor)
{
	return plus(terms,
		    factor == 1 ? id
				: combine(terms, TERM_MULTIPLY, id, terms_constant(terms, factor)),
		    offset * factor);
}

term_id terms_binary(struct terms *terms, enum term_kind kind, term_id left, term_id right)
{
	term_id a = left, b = right;
	const uint64_t x = split(terms, &a), y = split(terms, &b);

	if (!left || !right)
		return NO_TERM;
	if (!a && !b)
		return terms_constant(terms, compute(&(struct term){ .kind = kind }, x, y));
	if (kind == TERM_SHIFT_LEFT && !b)
		return scale(terms, a, x, UINT64_C(1) << y % 64);
	if (kind == TERM_MULTIPLY && (!a || !b))
		return a ? scale(terms, a, x, y) : scale(terms, b, y, x);
	if (kind == TERM_ADD)
		return plus(terms, a && b ? combine(terms, kind, MIN(a, b), MAX(a, b)) : a | b,
			    x + y);
	return combine(terms, kind, left, right);
}

term_id terms_offset(struct terms *terms, term_id id, int64_t offset)
{
	return terms_binary(terms, TERM_ADD, id, terms_constant(terms, (uint64_t)offset));
}

term_id terms_root(const struct terms *terms, term_id id, int64_t *offset)
{
	for (;; id = terms->list.items[id].left) {
		enum term_kind kind;

		*offset = (int64_t)((uint64_t)*offset + split(terms, &id));
		kind = terms->list.items[id].kind;
		if (kind != TERM_ZERO_EXTEND && kind != TERM_SIGN_EXTEND)
			return id;
	}
}

/* A term comes after those that it is made from. */
bool terms_follows(const struct terms *terms, term_id id, term_id address)
{
	AUTO_FREE bool *follows = xcalloc(id + 1UL, sizeof(*follows));

	for (size_t i = 1; i <= id; i++) {
		const struct term *term = &terms->list.items[i];

		follows[i] = follows[term->left] || follows[term->right] ||
			     (term->kind == TERM_LOAD && term->left == address);
	}
	return follows[id];
}

/* How the left operand of a term follows from its value; or else an unknown term. */
static struct term invert(struct terms *terms, term_id id)
{
	const struct term term = terms->list.items[id], left = terms->list.items[term.left],
			  right = terms->list.items[term.right];

	if (term.kind == TERM_ADD && right.kind == TERM_CONSTANT)
		return (struct term){ 0, id, terms_constant(terms, -right.constant), TERM_ADD };
	if (term.kind == TERM_MULTIPLY && right.kind == TERM_CONSTANT &&
	    right.constant - 1 < LARGEST_UNDONE_FACTOR)
		return (struct term){ 0, id, term.right, TERM_DIVIDE };
	if (term.kind == TERM_SIGN_EXTEND && left.kind == TERM_LOAD &&
	    left.constant == term.constant)
		return (struct term){ term.constant, id, .kind = TERM_ZERO_EXTEND };
	return (struct term){ 0 };
}

void terms_bind(struct terms *terms, term_id id, unsigned int reg)
{
	struct term known = { reg, .kind = TERM_REGISTER };

	while (id && known.kind != TERM_UNKNOWN && terms->list.items[id].kind != TERM_CONSTANT &&
	       !terms->list.items[id].bound) {
		const term_id operand = terms->list.items[id].left;
		const struct term inverse = invert(terms, id);

		known.bound = true;
		terms->list.items[id] = known;
		known = inverse;
		id = operand;
	}
}

/* NOLINTBEGIN(misc-no-recursion): these go no deeper than MOST_KEPT_TERMS. */
term_id terms_keep(const struct terms *terms, term_id id, struct terms *kept, term_id *copies)
{
	struct term term = terms->list.items[id];

	vec_extend(&kept->list, 1);
	if (term.kind == TERM_UNKNOWN || copies[id])
		return copies[id];
	/* Its place is taken first, since a value in memory can be a part of its own address. */
	copies[id] = append(kept, (struct term){ 0 }, MOST_KEPT_TERMS);
	if (!copies[id])
		return NO_TERM;
	term.left = terms_keep(terms, term.left, kept, copies);
	term.right = terms_keep(terms, term.right, kept, copies);
	kept->list.items[copies[id]] = term;
	return copies[id];
}

/* What is known of a sum may be its base, unless it looks like an index. */
static struct evaluated base_of_sum(const struct term *known, struct evaluated outcome)
{
	const bool is_index = known->kind == TERM_MULTIPLY || known->kind == TERM_SIGN_EXTEND;

	return (struct evaluated){ outcome.value,
				   is_index ? CERTAIN_OF_NOTHING
					    : MIN(outcome.certainty, CERTAIN_OF_BASE) };
}

static struct evaluated work_out(struct evaluation *evaluation, const struct term *term)
{
	struct evaluated left, right = { 0, CERTAIN };

	if (term->kind == TERM_CONSTANT)
		return (struct evaluated){ term->constant, CERTAIN };
	if (term->kind == TERM_REGISTER)
		return (struct evaluated){ evaluation->regs[term->constant], CERTAIN };
	left = terms_evaluate(evaluation, term->left);
	if (term->kind >= TERM_ADD)
		right = terms_evaluate(evaluation, term->right);
	if (term->kind == TERM_ADD && !right.certainty)
		return base_of_sum(&evaluation->terms[term->left], left);
	if (term->kind == TERM_ADD && !left.certainty)
		return base_of_sum(&evaluation->terms[term->right], right);
	left.certainty = MIN(left.certainty, right.certainty);
	if (left.certainty < CERTAIN_OF_LATER && term->kind != TERM_ADD &&
	    term->kind != TERM_ZERO_EXTEND)
		return (struct evaluated){ 0 };
	if (term->kind != TERM_LOAD)
		return (struct evaluated){ compute(term, left.value, right.value), left.certainty };
	right = evaluation->load(evaluation->context, left.value, (unsigned int)term->constant,
				 term->steady);
	return (struct evaluated){ right.value, MIN(left.certainty, right.certainty) };
}

struct evaluated terms_evaluate(struct evaluation *evaluation, term_id id)
{
	if (id && !evaluation->states[id]) {
		struct evaluated outcome;

		evaluation->states[id] = 1 + CERTAIN_OF_NOTHING;
		outcome = work_out(evaluation, &evaluation->terms[id]);
		evaluation->states[id] = (uint8_t)(1 + outcome.certainty);
		evaluation->values[id] = outcome.value;
	}
	return (struct evaluated){ evaluation->values[id], id ? evaluation->states[id] - 1 : 0 };
}
/* NOLINTEND(misc-no-recursion) */
