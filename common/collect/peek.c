#include "common/collect/peek.h"

#include "common/util/pagesize.h"

#include <errno.h>
#include <numaif.h>
#include <sys/uio.h>

#define MOST_PAGES 512

void peeker_free(struct peeker *peeker)
{
	intmap_clear(&peeker->pages, NULL);
	arena_free(&peeker->memory);
}

/* To read such a page would fault it in, and that can wait for a disk or a pager. */
static bool is_absent(int task, uint64_t address)
{
	void *page = (void *)address;
	int node;

	return move_pages(task, 1, &page, NULL, &node, 0) == 0 && node < 0;
}

/* Reads up to the first page that is not mapped, and returns how much that was. */
static size_t peek(int task, uint64_t address, void *buffer, size_t size)
{
	const size_t first = MIN(size, page_bytes() - address % page_bytes());
	const struct iovec ours = { buffer, size };
	const struct iovec theirs[] = { { (void *)address, first },
					{ (void *)(address + first), size - first } };
	const ssize_t got = process_vm_readv(task, &ours, 1, theirs, ARRAY_SIZE(theirs), 0);

	return (size_t)MAX(got, 0);
}

size_t peek_now(const struct peeker *peeker, uint64_t address, void *buffer, size_t size)
{
	return address < page_bytes() || is_absent(peeker->task, address)
		       ? 0
		       : peek(peeker->task, address, buffer,
			      MIN(size, page_bytes() - address % page_bytes()));
}

/* The kernel gives the same error for an address that is not mapped. */
bool peek_is_zero_page(const struct peeker *peeker, uint64_t address)
{
	void *page = (void *)address;
	int status;
	char byte;

	return move_pages(peeker->task, 1, &page, NULL, &status, 0) == 0 && status == -EFAULT &&
	       peek(peeker->task, address, &byte, 1) && !byte;
}

/* NULL if it cannot be read. */
static const char *page_at(struct peeker *peeker, uint64_t start)
{
	char *page = intmap_get(&peeker->pages, start);

	if (!page && peeker->pages.count < MOST_PAGES) {
		/* The byte after the page says whether it could be read. */
		page = arena_alloc(&peeker->memory, page_bytes() + 1);
		page[page_bytes()] = (char)!!peek_now(peeker, start, page, page_bytes());
		intmap_put(&peeker->pages, start, page);
	}
	return page && page[page_bytes()] ? page : NULL;
}

size_t peek_cached(void *context, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;

	for (const char *page;
	     done < size && (page = page_at(context, (address + done) & -page_bytes()));) {
		const size_t offset = (address + done) % page_bytes(),
			     part = MIN(size - done, page_bytes() - offset);

		memcpy((char *)buffer + done, page + offset, part);
		done += part;
	}
	return done;
}

bool peek_code(int task, struct code *code, uint8_t buffer[static CODE_BEFORE + CODE_AFTER])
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
			code->at = buffer + tries[i];
			code->before = tries[i];
			code->after = got - tries[i];
			return true;
		}
	}
	return false;
}
