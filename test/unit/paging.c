#include "test/unit/paging.h"

#include "common/util/clock.h"
#include "common/util/pagesize.h"
#include "test/unit/unit.h"

#include <dlfcn.h>
#include <errno.h>
#include <numaif.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct paging model;

struct paging *paging_start(void)
{
	model = (struct paging){ .now = 1000 * NS_PER_S };
	return &model;
}

static struct modelled_page *page_at(const void *address)
{
	const uint64_t index = ((uintptr_t)address - PAGING_BASE) / page_bytes();
	static struct modelled_page unmapped = { -1 };

	if ((intptr_t)address < 0)
		return &unmapped;
	ck_assert_uint_lt(index, PAGING_PAGES);
	return &model.pages[index];
}

/*
 * Pages are queued up to one that has another target or is not to move, and then migrated together.
 * If any of those fails, the call ends there, and neither they nor the rest get a status.
 */
static long migrate(size_t count, void **pages, const int *nodes, int *status, int flags)
{
	for (size_t first = 0, end; first < count; first = end) {
		long failed = 0;
		size_t queued = 0;

		for (end = first; end < count && nodes[end] == nodes[first]; end++) {
			struct modelled_page *page = page_at(pages[end]);

			if (page->node < 0 || (page->shared && !(flags & MPOL_MF_MOVE_ALL))) {
				status[end++] = page->node < 0 ? -ENOENT : -EACCES;
				break;
			}
			queued++;
			if (page->pinned)
				failed++;
			else
				page->node = nodes[end];
		}
		model.largest_batch = MAX(model.largest_batch, queued);
		if (failed)
			return failed + (long)(count - end);
		for (size_t i = first; i < end; i++)
			if (page_at(pages[i])->node == nodes[i])
				status[i] = nodes[i];
	}
	return 0;
}

/* These three take the place of the libraries' in the test program. */

long move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *status,
		int flags)
{
	if (!model.active)
		return syscall(SYS_move_pages, pid, count, pages, nodes, status, flags);
	/* A caller that asks whether it may move shared pages is told that it may not. */
	errno = !count && flags ? EPERM : nodes ? model.move_error : model.query_error;
	if (errno)
		return -1;
	if (nodes) {
		size_t mapped = 0;

		for (size_t i = 0; i < count; i++)
			mapped += (intptr_t)pages[i] >= 0;
		model.moving_calls++;
		model.largest_call = MAX(model.largest_call, mapped);
		return migrate(count, pages, nodes, status, flags);
	}
	for (size_t i = 0; i < count; i++)
		status[i] = page_at(pages[i])->node < 0 ? -ENOENT : page_at(pages[i])->node;
	return 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	static int (*real)(clockid_t, struct timespec *);

	if (model.active) {
		*tp = ns_timespec(clock_id == CLOCK_MONOTONIC ? model.now : 0);
		return 0;
	}
	if (!real)
		real = dlsym(RTLD_NEXT, "clock_gettime");
	return real(clock_id, tp);
}

int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
	if (!model.active)
		return (int)syscall(SYS_nanosleep, requested_time, remaining);
	model.now += timespec_ns(*requested_time);
	return 0;
}
