/*
 * tool-regions LAYOUT: runs on node 0, and loads from mappings of kinds that mgen does not make.
 *
 *	split		6 GiB: the first half on node 0 and the second on node 1
 *	hugetlb		128 MiB of 2 MiB pages on node 0 and 2 GiB of 1 GiB pages on node 1, of each
 *			of which only the first half is present
 *	named		4 MiB on node 1, which the kernel knows as "ledger"
 *
 * Prints "pid N", then "NAME 0xSTART" for each mapping, then "ready", and runs until it is killed.
 * Each round takes the mmap lock for writing and makes one page fault, so the fault count in /proc
 * shows its progress. It has no frame pointers.
 */
#ifndef __clang__
#pragma GCC optimize("omit-frame-pointer")
#endif

#include "test/mgen/frame.h"

#include <err.h>
#include <limits.h>
#include <linux/mman.h>
#include <numa.h>
#include <numaif.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define HUGE_PAGE (2 * MIB)
#define HOT_BYTES MIB
#define LOADS 500000

/* Where the loads go. */
struct spots {
	char *at[2];
	size_t count;
};

static char *map(size_t size, int protection, int flags)
{
	char *base = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	if (base == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu bytes", size);
	return base;
}

/* The policy is the thread's, because one of the range's own would split the mapping. */
static void fill(char *start, size_t size, int node)
{
	const unsigned long nodes = 1UL << node;

	if (set_mempolicy(MPOL_BIND, &nodes, CHAR_BIT * sizeof(nodes) + 1) ||
	    madvise(start, size, MADV_POPULATE_WRITE) || set_mempolicy(MPOL_DEFAULT, NULL, 0))
		err(EXIT_FAILURE, "cannot put %zu bytes on node %d", size, node);
}

static struct spots make_split(void)
{
	const size_t size = 6 * GIB;
	char *base = map(size + 2 * HUGE_PAGE, PROT_NONE, MAP_NORESERVE);

	base += HUGE_PAGE - (uintptr_t)base % HUGE_PAGE;
	if (mprotect(base, size, PROT_READ | PROT_WRITE) || madvise(base, size, MADV_HUGEPAGE))
		err(EXIT_FAILURE, "cannot ask for huge pages");
	fill(base, size / 2, 0);
	fill(base + size / 2, size / 2, 1);
	printf("split %p\n", (void *)base);
	/* Cut to 32 bits, the second offset would be the first. */
	return (struct spots){ { base + GIB, base + 5 * GIB }, 2 };
}

static char *make_half_present(const char *name, size_t size, int page_flag, int node)
{
	char *base = map(size, PROT_READ | PROT_WRITE, MAP_HUGETLB | MAP_NORESERVE | page_flag);

	fill(base, size / 2, node);
	printf("%s %p\n", name, (void *)base);
	return base;
}

static struct spots make_hugetlb(void)
{
	char *huge = make_half_present("huge", 128 * MIB, MAP_HUGE_2MB, 0);
	char *gigantic = make_half_present("gigantic", 2 * GIB, MAP_HUGE_1GB, 1);

	return (struct spots){ { huge + 33 * MIB, gigantic + 777 * MIB }, 2 };
}

static struct spots make_named(void)
{
	const size_t size = 4 * MIB;
	char *base = map(size, PROT_READ | PROT_WRITE, 0);

	if (prctl(PR_SET_VMA, PR_SET_VMA_ANON_NAME, base, size, "ledger"))
		err(EXIT_FAILURE, "cannot name a mapping");
	fill(base, size, 1);
	printf("named %p\n", (void *)base);
	return (struct spots){ { base }, 1 };
}

/* QEMU takes interrupts only at branch targets, so the load comes first in its loop. */
static PROFILED void load_spot(const char *spot)
{
	size_t count = LOADS, offset = 0;

	__asm__ volatile(".p2align 6\n"
			 "1: mov (%[spot],%[at]), %%rax\n"
			 "add $8, %[at]; and %[mask], %[at]\n"
			 "dec %[n]; jnz 1b"
			 : [n] "+&r"(count), [at] "+&r"(offset)
			 : [spot] "r"(spot), [mask] "r"(HOT_BYTES - 1)
			 : "rax", "cc", "memory");
}

static PROFILED void run_round(const struct spots *spots)
{
	volatile char *page = map(1, PROT_READ | PROT_WRITE, 0);

	*page = 1;
	for (size_t i = 0; i < spots->count; i++)
		load_spot(spots->at[i]);
	munmap((void *)page, 1);
}

int main(int argc, char **argv)
{
	const char *layout = argc == 2 ? argv[1] : "";
	struct spots spots;

	if (numa_available() < 0 || numa_run_on_node(0))
		errx(EXIT_FAILURE, "cannot run on node 0");
	prctl(PR_SET_NAME, layout);
	printf("pid %d\n", getpid());
	if (strcmp(layout, "split") == 0)
		spots = make_split();
	else if (strcmp(layout, "hugetlb") == 0)
		spots = make_hugetlb();
	else if (strcmp(layout, "named") == 0)
		spots = make_named();
	else
		errx(EXIT_FAILURE, "usage: tool-regions split|hugetlb|named");
	puts("ready");
	fflush(stdout);
	for (;;)
		run_round(&spots);
}
