#include "common/collect/recipes.h"

#include "common/util/pagesize.h"

#include <sys/uio.h>

#define RECIPES_LIMIT 16384

const struct recipe *recipes_cached(const struct recipes *recipes, uint64_t ip)
{
	return intmap_get(&recipes->by_ip, ip);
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
	/* The page before may not be mapped. */
	const size_t tries[] = { CODE_BEFORE, MIN(CODE_BEFORE, code->ip % page_bytes()) };

	for (size_t i = 0; i < ARRAY_SIZE(tries); i++) {
		const size_t got = peek(task, code->ip - tries[i], buffer, tries[i] + CODE_AFTER);

		if (got > tries[i]) {
			*code = (struct code){ code->ip, buffer + tries[i], tries[i],
					       got - tries[i] };
			return true;
		}
	}
	return false;
}

const struct recipe *recipes_learn(struct recipes *recipes, const struct platform *platform,
				   const struct event *tick)
{
	uint8_t buffer[CODE_BEFORE + CODE_AFTER];
	struct code code = { .ip = tick->sample.ip };
	struct recipe recipe, *kept;

	/* The thread may have ended, and so may the leader. */
	if (!read_code(&code, buffer, tick->tid) &&
	    (tick->tid == tick->pid || !read_code(&code, buffer, tick->pid)))
		return NULL;
	if (recipes->by_ip.count >= RECIPES_LIMIT)
		recipes_clear(recipes);
	recipe = platform->decode(&code);
	kept = arena_copy(&recipes->memory, &recipe, sizeof(recipe));
	intmap_put(&recipes->by_ip, code.ip, kept);
	return kept;
}

void recipes_clear(struct recipes *recipes)
{
	intmap_clear(&recipes->by_ip, NULL);
	arena_free(&recipes->memory);
}
