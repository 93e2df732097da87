#include "common/probe/chase.h"

#include "common/util/clock.h"
#include "common/util/intmap.h"
#include "common/util/pagesize.h"

#include <numaif.h>
#include <sys/mman.h>

#define LINE 64
#define STREAM_BYTES (512 << 10)
#define MOST_NODES 4096
/* A page with no access at each end keeps it a mapping of its own. */
#define MAPPED_BYTES ((CHASE_LINES + 2) * page_bytes())

bool chase_build(struct chase *chase, int node, bool check)
{
	unsigned long nodes[MOST_NODES / 8 / sizeof(long)] = { 0 };
	char *mapped = mmap(NULL, MAPPED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapped == MAP_FAILED)
		return false;
	chase->pages = mapped + page_bytes();
	if (mprotect(chase->pages, CHASE_LINES * page_bytes(), PROT_READ | PROT_WRITE)) {
		chase_free(chase);
		return false;
	}
	/* Preferred, not bound: a full node must not start reclaim for our sake. */
	nodes[node / 64] = 1UL << node % 64;
	mbind(chase->pages, CHASE_LINES * page_bytes(), MPOL_PREFERRED, nodes,
	      (unsigned long)node + 2, 0);

	for (size_t i = 0; i < CHASE_LINES; i++) {
		const uint64_t random = hash_mix(hash_mix(0, i), i);
		const size_t other = (random >> 8) % (i + 1);

		chase->lines[i] = chase->lines[other];
		chase->lines[other] =
			chase->pages + i * page_bytes() + random % (page_bytes() / LINE) * LINE;
	}
	for (size_t i = 0; i < CHASE_LINES; i++)
		*(void **)chase->lines[i] = chase->lines[(i + 1) % CHASE_LINES];
	if (check && !chase_is_on(chase, node))
		chase_free(chase);
	return chase->pages;
}

bool chase_is_on(struct chase *chase, int node)
{
	int found[CHASE_LINES];

	if (move_pages(0, CHASE_LINES, chase->lines, NULL, found, 0))
		return false;
	for (size_t i = 0; i < CHASE_LINES; i++)
		if (found[i] != node)
			return false;
	return true;
}

void chase_free(struct chase *chase)
{
	if (chase->pages)
		munmap(chase->pages - page_bytes(), MAPPED_BYTES);
	chase->pages = NULL;
}

/* Left uninstrumented, so that a sanitizer's own loads are not timed. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
follow_pointers(void *line)
{
	for (size_t i = 0; i < CHASE_LINES; i++)
		line = *(void *volatile *)line;
}

double chase_run(const struct chase *chase, const struct platform *platform)
{
	uint64_t start;

	platform->flush(chase->lines, CHASE_LINES);
	start = clock_now();
	follow_pointers(chase->lines[0]);
	return (double)(clock_now() - start) / CHASE_LINES;
}

__attribute__((no_sanitize("address", "thread", "undefined"))) static void
read_through(const volatile char *start, size_t size)
{
	for (size_t at = 0; at < size; at += LINE)
		(void)start[at];
}

double chase_stream(const struct chase *chase, const struct platform *platform)
{
	void *lines[LINE];
	uint64_t start;

	for (size_t at = 0; at < STREAM_BYTES; at += LINE) {
		lines[at / LINE % LINE] = chase->pages + at;
		if (at / LINE % LINE == LINE - 1)
			platform->flush(lines, LINE);
	}
	start = clock_now();
	read_through(chase->pages, STREAM_BYTES);
	return STREAM_BYTES / (double)(clock_now() - start);
}
