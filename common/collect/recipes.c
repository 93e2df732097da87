#include "common/collect/recipes.h"

/* Enough for about 16,000 instructions. */
#define MOST_BYTES ((size_t)4 << 20)

struct known_code *recipes_find(const struct recipes *recipes, uint64_t ip)
{
	struct known_code *known = intmap_get(&recipes->by_ip, ip);

	return known && (known->constant || known->read_in == recipes->batch) ? known : NULL;
}

static bool give_one_access(const struct recipe *a, const struct recipe *b)
{
	bool same = a->instruction == b->instruction && a->op == b->op &&
		    a->address == b->address && a->term_count == b->term_count;

	for (size_t i = 0; same && i < a->term_count; i++)
		same = a->terms[i].kind == b->terms[i].kind &&
		       a->terms[i].constant == b->terms[i].constant;
	return same;
}

struct known_code *recipes_read(struct recipes *recipes, struct decoder *decoder,
				struct peeker *peeker, const struct event *tick, bool constant)
{
	uint64_t words[howmany(CODE_BEFORE + CODE_AFTER, sizeof(uint64_t))] = { 0 }, hash = 0;
	struct code code = { tick->sample.ip, .narrow = tick->sample.narrow, peek_cached, peeker };
	struct known_code *known;

	if (recipes->memory.total > MOST_BYTES)
		recipes_clear(recipes);
	known = intmap_get(&recipes->by_ip, code.ip);
	/* The thread may have ended, and so may the leader. */
	if (!peek_code(peeker->task = tick->tid, &code, (uint8_t *)words) &&
	    (tick->tid == tick->pid ||
	     !peek_code(peeker->task = tick->pid, &code, (uint8_t *)words)))
		return known;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = hash_mix(hash, words[i]);
	if (known && known->bytes_hash == hash) {
		known->changed = false;
	} else {
		const struct recipe recipe =
			decoder->platform->decode(&code, &decoder->speeds, &recipes->memory);
		const bool changed = known && !give_one_access(&recipe, &known->recipe);

		if (!known)
			intmap_put(&recipes->by_ip, code.ip,
				   known = arena_alloc(&recipes->memory, sizeof(*known)));
		*known = (struct known_code){ recipe, hash, .changed = changed };
	}
	known->read_in = recipes->batch;
	known->constant = constant && !known->changed;
	return known;
}

void recipes_clear(struct recipes *recipes)
{
	intmap_clear(&recipes->by_ip, NULL);
	arena_free(&recipes->memory);
}
