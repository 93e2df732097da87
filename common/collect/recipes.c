#include "common/collect/recipes.h"

#include "common/util/pagesize.h"

#include <errno.h>
#include <numaif.h>
#include <sys/uio.h>

#define RECIPES_LIMIT 16384

const struct known_code *recipes_find(const struct recipes *recipes, uint64_t ip)
{
	const struct known_code *known = intmap_get(&recipes->by_ip, ip);

	return known && (known->constant || known->read_in == recipes->batch) ? known : NULL;
}

/* To read such a page would fault it in, and that can wait for a disk or a pager. */
static bool is_absent(int task, uint64_t address)
{
	void *page = (void *)address;
	int node;

	return move_pages(task, 1, &page, NULL, &node, 0) == 0 && node < 0;
}

/* Reads up to the first page that is not there, and returns how much that was. */
static size_t peek(int task, uint64_t address, void *buffer, size_t size)
{
	const size_t first = MIN(size, page_bytes() - address % page_bytes());
	const struct iovec ours = { buffer, size };
	const struct iovec theirs[] = { { (void *)address, first },
					{ (void *)(address + first), size - first } };
	const ssize_t got = process_vm_readv(task, &ours, 1, theirs, ARRAY_SIZE(theirs), 0);

	return (size_t)MAX(got, 0);
}

static bool read_code(struct code *code, uint8_t *buffer, int task)
{
	const uint64_t below = code->ip % page_bytes(), above = page_bytes() - below;
	const size_t after =
		above < CODE_AFTER && is_absent(task, code->ip + above) ? above : CODE_AFTER;
	const size_t first_try =
		below < CODE_BEFORE && is_absent(task, code->ip - below - 1) ? below : CODE_BEFORE;
	/* The page before may be there and not be readable. */
	const size_t tries[] = { first_try, MIN(CODE_BEFORE, below) };

	for (size_t i = 0; i < ARRAY_SIZE(tries); i++) {
		const size_t got = peek(task, code->ip - tries[i], buffer, tries[i] + after);

		if (got > tries[i]) {
			*code = (struct code){ code->ip, buffer + tries[i], tries[i],
					       got - tries[i] };
			return true;
		}
	}
	return false;
}

const struct known_code *recipes_read(struct recipes *recipes, const struct platform *platform,
				      const struct event *tick, bool constant)
{
	uint64_t words[howmany(CODE_BEFORE + CODE_AFTER, sizeof(uint64_t))] = { 0 }, hash = 0;
	struct known_code *known = intmap_get(&recipes->by_ip, tick->sample.ip);
	struct code code = { .ip = tick->sample.ip };
	struct recipe recipe;
	bool changed;

	/* The thread may have ended, and so may the leader. */
	if (!read_code(&code, (uint8_t *)words, tick->tid) &&
	    (tick->tid == tick->pid || !read_code(&code, (uint8_t *)words, tick->pid)))
		return known;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = hash_mix(hash, words[i]);
	recipe = known && known->bytes_hash == hash ? known->recipe : platform->decode(&code);
	changed = known && memcmp(&recipe, &known->recipe, sizeof(recipe)) != 0;
	if (!known) {
		if (recipes->by_ip.count >= RECIPES_LIMIT)
			recipes_clear(recipes);
		known = arena_alloc(&recipes->memory, sizeof(*known));
		intmap_put(&recipes->by_ip, code.ip, known);
	}
	*known = (struct known_code){ recipe, hash, recipes->batch, constant && !changed, changed };
	return known;
}

void recipes_clear(struct recipes *recipes)
{
	intmap_clear(&recipes->by_ip, NULL);
	arena_free(&recipes->memory);
}
