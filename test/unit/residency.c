#include "common/sys/residency.h"
#include "common/export/print.h"
#include "common/util/text.h"
#include "test/unit/scene.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define GIB ((size_t)1 << 30)

static char *reserve(size_t size)
{
	char *base = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	ck_assert(base != MAP_FAILED);
	madvise(base, size, MADV_NOHUGEPAGE);
	return base;
}

TEST(a_page_past_four_gibibytes_is_found_and_none_is_faulted_in)
{
	char *base = reserve(5 * GIB);
	const uint64_t start = (uint64_t)base, page = start + 4 * GIB + PAGE;
	struct residency residency;
	unsigned char present;

	base[page - start] = 1;
	residency_read(&residency, "", getpid(), start, start + 5 * GIB, 5 * GIB / PAGE, NULL);
	ck_assert(residency.known && residency.exact);
	ck_assert_uint_eq(residency.runs.count, 3);
	ck_assert_int_eq(residency.runs.items[0].node, NO_NODE);
	ck_assert_uint_eq(residency.runs.items[1].start, page);
	ck_assert_uint_eq(residency.runs.items[2].end, start + 5 * GIB);
	ck_assert_uint_eq(node_bytes_total(&residency.bytes), PAGE);
	ck_assert_int_eq(mincore(base, PAGE, &present), 0);
	ck_assert_int_eq(present & 1, 0);
	residency_free(&residency);
}

TEST(a_spread_of_pages_stands_for_a_large_range)
{
	char *base = reserve(1024 * PAGE);
	struct residency residency;

	memset(base, 1, 256 * PAGE);
	residency_read(&residency, "", getpid(), (uint64_t)base, (uint64_t)base + 1024 * PAGE, 16,
		       NULL);
	ck_assert(residency.known && !residency.exact);
	ck_assert_uint_eq(node_bytes_total(&residency.bytes), 256 * PAGE);
	residency_free(&residency);
	residency_read(&residency, "", 4194304, PAGE, 2 * PAGE, 16, NULL);
	ck_assert(!residency.known);
}

static void assert_runs(struct focus focus, const char *first)
{
	AUTO_FREE char *wanted =
		xasprintf("process(%d)\n%16" PRIX64 "%8s", focus.pid, focus.start, first);
	AUTO_FREE char *text = NULL;
	struct membuf buffer;

	print_dump(membuf_open(&buffer), scene_show(view_area_runs, .focus = focus));
	text = membuf_close(&buffer);
	assert_has(text, wanted);
	assert_figure(0, COL_ACCESS_PCT, 100);
}

TEST(a_child_has_its_own_pages_in_an_inherited_area)
{
	char *base = reserve(16 * PAGE);
	const uint64_t start = (uint64_t)base, end = start + 16 * PAGE;
	const int parent = getpid(), child = fork();
	struct focus focus[2];
	const struct table *table;

	if (!child)
		_exit(raise(SIGSTOP));
	waitpid(child, NULL, WUNTRACED);
	memset(base, 1, 4 * PAGE);
	scene_start(WITH_IBS);
	scene_use_lookups();
	scene_event(EVENT_MAP, .pid = parent, .mapping = { start, end, .name = "" });
	scene_fork(child, parent);
	scene_loads(2, .pid = parent, .addr = start);
	scene_loads(1, .pid = child, .addr = start);
	scene_close();
	table = scene_show(view_areas);
	assert_figure(0, COL_RESIDENT, 4 * PAGE);
	assert_figure(1, COL_RESIDENT, 0);
	for (int i = 0; i < 2; i++)
		focus[i] = (struct focus){ .process = table->rows.items[i]->process->serial,
					   .area = table->rows.items[i]->area->serial,
					   .pid = i ? child : parent,
					   .start = start,
					   .end = end };
	assert_runs(focus[0], "16K");
	assert_runs(focus[1], "64K");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}
