/* One move_pages(), laid out so that it pauses its target briefly and one page cannot end it. */
#pragma once

#include "common/util/alloc.h"

/* An address that holds no page. */
#define PAGE_CALL_BREAK ((void *)-4096L)

/* A zeroed one is empty. */
struct page_call {
	VEC(void *) pages; /* With a break between each batch and the next. */
	VEC(int) targets;
	size_t count;	 /* Without the breaks. */
	size_t in_batch; /* Since the last break. */
	bool shared;	 /* Other processes map some of the pages. */
};

void page_call_add(struct page_call *call, void *page, int target);
/*
 * For each of `pages`, sets `nodes` to where it is afterwards, which is negative if it has gone or
 * is a break, and `errors` to the errno that explains it if that is not its target. EACCES is for
 * a page that others map.
 */
void page_call_make(const struct page_call *call, int task, int *nodes, int *errors);
void page_call_free(struct page_call *call);
