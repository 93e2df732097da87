#include "common/migrate/page_call.h"

#include "common/util/pagesize.h"

#include <errno.h>
#include <limits.h>
#include <numaif.h>

/*
 * The kernel unmaps up to 512 pages, copies them, and only then maps them again, and a thread that
 * touches one of them sleeps meanwhile. An address that it cannot move ends such a batch early.
 */
#define BATCH_PAGES 64
#define NO_STATUS INT_MAX

void page_call_add(struct page_call *call, void *page, int target)
{
	const int last = call->in_batch ? *vec_last(&call->targets) : target;

	if (call->in_batch == BATCH_PAGES || target != last) {
		vec_add(&call->pages, PAGE_CALL_BREAK);
		vec_add(&call->targets, last);
		call->in_batch = 0;
	}
	vec_add(&call->pages, page);
	vec_add(&call->targets, target);
	call->in_batch++;
	call->count++;
}

static uintptr_t range_of(const void *page)
{
	return (uintptr_t)page / huge_page_bytes();
}

/*
 * The kernel gives up its call after a batch in which a page could not move, at the last address
 * that has a status. Returns where to go on, which is the next batch. But a failure takes many
 * times as long as a move, so after two batches in a row the rest of a huge page's range is given
 * up.
 */
static size_t resume_at(const struct page_call *call, const int *statuses, size_t first)
{
	void *const *pages = call->pages.items;
	size_t at = call->pages.count;
	uintptr_t range;
	bool again;

	while (at > first && statuses[at - 1] == NO_STATUS)
		at--;
	if (at < first + 2)
		return call->pages.count;
	again = first && at - first <= BATCH_PAGES + 1;
	range = range_of(pages[at - 2]);
	while (at < call->pages.count &&
	       (pages[at] == PAGE_CALL_BREAK ||
		(range_of(pages[at]) == range && (again || pages[at - 1] != PAGE_CALL_BREAK))))
		at++;
	return at;
}

/* Returns the errno for the pages that have no status of their own. */
static int move_all(const struct page_call *call, int task, int *statuses)
{
	int flags = call->shared ? MPOL_MF_MOVE_ALL : MPOL_MF_MOVE;

	for (size_t first = 0; first < call->pages.count;) {
		const long left =
			move_pages(task, call->pages.count - first, call->pages.items + first,
				   call->targets.items + first, statuses + first, flags);

		if (left > 0)
			first = resume_at(call, statuses, first);
		/* Without the privilege, the pages that are not shared can still move. */
		else if (left < 0 && errno == EPERM && flags == MPOL_MF_MOVE_ALL)
			flags = MPOL_MF_MOVE;
		else
			return !left ? EBUSY : errno == EACCES ? EPERM : errno;
	}
	return EBUSY;
}

/* The statuses are partial after a failure, and for the tails of huge pages: so it asks again. */
void page_call_make(const struct page_call *call, int task, int *nodes, int *errors)
{
	const size_t count = call->pages.count;
	int code;

	for (size_t i = 0; i < count; i++)
		errors[i] = NO_STATUS;
	code = move_all(call, task, errors);
	if (code == ESRCH || move_pages(task, count, call->pages.items, NULL, nodes, 0))
		memset(nodes, -1, count * sizeof(*nodes));
	for (size_t i = 0; i < count; i++)
		errors[i] = errors[i] < 0 ? -errors[i] : code;
}

void page_call_free(struct page_call *call)
{
	vec_free(&call->pages);
	vec_free(&call->targets);
	*call = (struct page_call){ 0 };
}
