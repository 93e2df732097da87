#include "common/os/course.h"

#include "common/util/clock.h"
#include "common/util/intmap.h"

#include <numaif.h>
#include <sys/mman.h>

#define PAGE ((size_t)4096)
#define LINE 64
/* A page with no access at each end keeps it a mapping of its own. */
#define MAPPED_BYTES ((COURSE_LINES + 2) * PAGE)

bool course_lay(struct course *course, int node, bool check)
{
	unsigned long nodes[4096 / 8 / sizeof(long)] = { 0 };
	char *mapped = mmap(NULL, MAPPED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapped == MAP_FAILED)
		return false;
	course->pages = mapped + PAGE;
	if (mprotect(course->pages, COURSE_LINES * PAGE, PROT_READ | PROT_WRITE)) {
		course_free(course);
		return false;
	}
	/* Preferred, not bound: a full node must not start reclaim for our sake. */
	nodes[node / 64] = 1UL << node % 64;
	mbind(course->pages, COURSE_LINES * PAGE, MPOL_PREFERRED, nodes, (unsigned long)node + 2,
	      0);

	for (size_t i = 0; i < COURSE_LINES; i++) {
		const uint64_t random = hash_mix(hash_mix(0, i), i);
		const size_t other = (random >> 8) % (i + 1);

		course->lines[i] = course->lines[other];
		course->lines[other] = course->pages + i * PAGE + random % (PAGE / LINE) * LINE;
	}
	for (size_t i = 0; i < COURSE_LINES; i++)
		*(void **)course->lines[i] = course->lines[(i + 1) % COURSE_LINES];
	if (check && !course_is_on(course, node))
		course_free(course);
	return course->pages;
}

bool course_is_on(struct course *course, int node)
{
	int found[COURSE_LINES];

	if (move_pages(0, COURSE_LINES, course->lines, NULL, found, 0))
		return false;
	for (size_t i = 0; i < COURSE_LINES; i++)
		if (found[i] != node)
			return false;
	return true;
}

void course_free(struct course *course)
{
	if (course->pages)
		munmap(course->pages - PAGE, MAPPED_BYTES);
	course->pages = NULL;
}

/* Left uninstrumented, so that a sanitizer's own loads are not timed. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void chase(void *line)
{
	for (size_t i = 0; i < COURSE_LINES; i++)
		line = *(void *volatile *)line;
}

double course_run(const struct course *course, const struct platform *platform)
{
	uint64_t start;

	platform->flush(course->lines, COURSE_LINES);
	start = clock_now();
	chase(course->lines[0]);
	return (double)(clock_now() - start) / COURSE_LINES;
}
