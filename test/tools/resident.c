/*
 * tool-resident [OPTION]... KIND:MIB[:NODE]...: puts memory of each kind on its node, and sleeps.
 *
 * KIND is private, shared, file (in the working folder), huge, or sparse: private, with one page in
 * 64 of a mapping that is so much larger.
 *
 * -c COUNT forks children. The parent then leaves shared memory untouched, and the children touch
 * it in overlapping parts that cover all of it. With -w NODE, each child also writes to the first
 * quarter of the other buffers, and so has copies on that node.
 *
 * -t NODE starts a thread that runs on this node, and is bound to its memory. With -x the first
 * thread then exits.
 *
 * Prints "pid N", "KIND 0xSTART" for each mapping, "tid N" with -t, and "ready".
 */
#include <err.h>
#include <fcntl.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096
#define SPARSENESS 64
#define MOST_BUFFERS 16

struct resident_buffer {
	char *start;
	size_t bytes;
	bool shared;
};

static int done[2];

static void report_done(void)
{
	if (write(done[1], "", 1) != 1)
		err(1, "write");
}

static void await_done(void)
{
	char byte;

	if (read(done[0], &byte, 1) != 1)
		err(1, "read");
}

static _Noreturn void rest(void)
{
	for (;;)
		pause();
}

static void touch(char *start, size_t bytes, size_t step)
{
	for (size_t at = 0; at < bytes; at += step)
		start[at] = 1;
}

/* With no node, the policy is left as it was inherited. */
static void bind_to(int node)
{
	const unsigned long nodes = 1UL << (node & 63);

	if (node >= 0 && set_mempolicy(MPOL_BIND, &nodes, 64))
		err(1, "cannot bind to node %d", node);
}

static char *map(const char *kind, size_t bytes)
{
	int flags = strcmp(kind, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE, fd = -1;
	char name[] = "resident.XXXXXX", *start;

	if (strcmp(kind, "file") == 0) {
		fd = mkstemp(name);
		if (fd < 0 || ftruncate(fd, (off_t)bytes))
			err(1, "cannot make a file");
		flags = MAP_SHARED;
	} else {
		flags |= MAP_ANONYMOUS | (strcmp(kind, "huge") == 0 ? MAP_HUGETLB : MAP_NORESERVE);
	}
	/* The gap keeps the kernel from merging it with the next. */
	start = mmap(NULL, bytes + 4 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start != MAP_FAILED)
		start = mmap(start + 2 * MIB - (size_t)start % (2 * MIB), bytes,
			     PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd, 0);
	if (start == MAP_FAILED)
		err(1, "cannot map %s memory", kind);
	madvise(start, bytes, MADV_NOHUGEPAGE);
	return start;
}

static struct resident_buffer lay_out(char *text, bool has_children)
{
	const char *kind = strsep(&text, ":"), *mib = strsep(&text, ":");
	const int node = text ? (int)strtol(text, NULL, 10) : -1;
	const size_t spread = strcmp(kind, "sparse") == 0 ? SPARSENESS : 1;
	struct resident_buffer buffer = { .bytes =
						  (mib ? strtoul(mib, NULL, 10) : 0) * MIB * spread,
					  .shared = strcmp(kind, "shared") == 0 };

	buffer.start = map(kind, buffer.bytes);
	bind_to(node);
	if (!buffer.shared || !has_children)
		touch(buffer.start, buffer.bytes, PAGE * spread);
	if (node >= 0)
		set_mempolicy(MPOL_DEFAULT, NULL, 0);
	printf("%s %p\n", kind, (void *)buffer.start);
	return buffer;
}

static void start_child(const struct resident_buffer *buffers, size_t index, size_t children,
			int copies_node)
{
	const pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child) {
		await_done();
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	bind_to(copies_node);
	for (const struct resident_buffer *buffer = buffers; buffer->start; buffer++) {
		const size_t part = buffer->bytes / children;

		for (size_t i = index; buffer->shared && i < index + 2; i++)
			touch(buffer->start + i % children * part, part, PAGE);
		if (!buffer->shared && copies_node >= 0)
			touch(buffer->start, buffer->bytes / 4, PAGE);
	}
	report_done();
	rest();
}

static void *run_bound(void *context)
{
	const int node = *(const int *)context;

	if (numa_run_on_node(node))
		err(1, "cannot run on node %d", node);
	bind_to(node);
	printf("tid %d\n", gettid());
	report_done();
	rest();
}

int main(int argc, char **argv)
{
	struct resident_buffer buffers[MOST_BUFFERS + 1] = { 0 };
	size_t children = 0;
	bool leaves = false;
	pthread_t thread;
	int node = -1, copies_node = -1;

	for (int option; (option = getopt(argc, argv, "+c:t:w:x")) != -1;) {
		if (option == 'c')
			children = strtoul(optarg, NULL, 10);
		else if (option == 't')
			node = (int)strtol(optarg, NULL, 10);
		else if (option == 'w')
			copies_node = (int)strtol(optarg, NULL, 10);
		else if (option == 'x')
			leaves = true;
		else
			return 2;
	}
	if (pipe(done) || argc - optind > MOST_BUFFERS)
		return 2;
	printf("pid %d\n", getpid());
	for (int i = optind; i < argc; i++) {
		/* A copy, so that the command line stays as it was given. */
		char text[64];

		snprintf(text, sizeof(text), "%s", argv[i]);
		buffers[i - optind] = lay_out(text, children);
	}
	for (size_t i = 0; i < children; i++)
		start_child(buffers, i, children, copies_node);
	if (node >= 0 && pthread_create(&thread, NULL, run_bound, &node) == 0)
		await_done();
	puts("ready");
	fflush(stdout);
	if (leaves)
		pthread_exit(NULL);
	rest();
}
