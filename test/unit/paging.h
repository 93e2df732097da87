/*
 * Fixture: a move_pages(2) over one range of modelled pages, after mm/migrate.c, and a monotonic
 * clock that advances only in nanosleep(). Unless it is active, these calls are the real ones.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A test may map it, so it is below the shadow memory of the sanitizers. */
#define PAGING_BASE UINT64_C(0x70000000)
#define PAGING_PAGES 2048

struct modelled_page {
	int node;    /* Or -1 if it is not resident. */
	bool shared; /* Another process maps it. */
	bool pinned; /* It cannot be migrated. */
};

struct paging {
	struct modelled_page pages[PAGING_PAGES];
	int query_error, move_error; /* If not 0, such calls fail with it. */
	bool active; /* Only meanwhile, since the test runner reads the clock too. */
	uint64_t now;
	size_t moving_calls, largest_call;
	size_t largest_batch; /* The most pages that were unmapped at one time. */
};

/* All pages are private, and on node 0. The test may change the model at any time. */
struct paging *paging_start(void);
