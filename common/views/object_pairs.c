/*
 * Which objects of two runs are the same. An edit above a function's allocations moves their lines,
 * so an object's counterpart is at the distance by which most of that function's objects of like
 * size have moved.
 */
#include "common/views/objects.h"

#include <math.h>

struct allocation {
	uint64_t function; /* With its file and its owner; 0 if that is unknown. */
	uint64_t identity;
	int line;
	double size;
	uint64_t variable; /* It decides among the arrays of one line. */
};

struct pairing {
	/* The rows that are shown, of the earlier run and of the later. */
	VEC(struct allocation) sides[2];
	struct intmap
		votes; /* By function and shift: how many pairs of those are that far apart. */
};

static struct allocation allocation_of(const struct table *table, const struct row *row)
{
	const struct object_row *object = row->payload;
	const struct site *site = &object->allocated;
	/* After an edit, an object's line may be that of another function's object. */
	struct allocation allocation = { 0,
					 hash_text(row_identity(table, row), site->function ?: ""),
					 site->line, object->size,
					 hash_text(0, object->variable ?: "") };

	if (site->file && site->function)
		allocation.function =
			hash_text(hash_text(hash_text(0, site->function), basename(site->file)),
				  row->group ?: row->process->name);
	return allocation;
}

static bool are_of_one_size(const struct allocation *a, const struct allocation *b)
{
	return fabs(a->size - b->size) <= fmax(a->size, b->size) / 4;
}

static size_t votes_for(const struct pairing *pairing, uint64_t function, int shift)
{
	const size_t votes = intmap_get_index(&pairing->votes, hash_mix(function, (uint32_t)shift));

	return votes == SIZE_MAX ? 0 : votes;
}

static void count_votes(struct pairing *pairing)
{
	vec_each(a, &pairing->sides[0])
		vec_each(b, &pairing->sides[1])
			if (a->function && a->function == b->function && are_of_one_size(a, b))
				intmap_put_index(
					&pairing->votes,
					hash_mix(a->function, (uint32_t)(b->line - a->line)),
					votes_for(pairing, a->function, b->line - a->line) + 1);
}

static const struct allocation *find_counterpart(const struct pairing *pairing,
						 const struct allocation *own, bool in_later)
{
	const struct allocation *best = NULL;
	double most = 0;

	vec_each(other, &pairing->sides[in_later]) {
		const int shift = in_later ? other->line - own->line : own->line - other->line;
		double votes;

		if (!own->function || own->function != other->function ||
		    (shift && !are_of_one_size(own, other)))
			continue;
		votes = (double)votes_for(pairing, own->function, shift) + 1.0 / (2 + abs(shift));
		if (votes > most || (votes == most && own->variable == other->variable)) {
			most = votes;
			best = other;
		}
	}
	return best;
}

/* Two objects are a pair only if each is the other's counterpart. */
static uint64_t later_identity(const struct pairing *pairing, const struct allocation *old)
{
	const struct allocation *moved = find_counterpart(pairing, old, true);
	const struct allocation *back = moved ? find_counterpart(pairing, moved, false) : NULL;

	if (back && back->identity == old->identity)
		return moved->identity;
	return back ? hash_mix(old->identity, 1) : old->identity;
}

void objects_identify(const struct table *before, const struct table *after, uint64_t *earlier,
		      uint64_t *later)
{
	struct pairing pairing = { 0 };

	vec_each(row, &before->rows)
		vec_add(&pairing.sides[0], allocation_of(before, *row));
	vec_each(row, &after->rows)
		vec_add(&pairing.sides[1], allocation_of(after, *row));
	count_votes(&pairing);
	vec_each(row, &after->all)
		*later++ = allocation_of(after, row).identity;
	vec_each(row, &before->all) {
		const struct allocation old = allocation_of(before, row);

		*earlier++ = later_identity(&pairing, &old);
	}
	vec_free(&pairing.sides[0]);
	vec_free(&pairing.sides[1]);
	intmap_clear(&pairing.votes, NULL);
}
