/*
 * tool-forks SEED MIB [SHAPE]: makes a tree of forks whose processes share memory in many ways.
 *
 * There are four buffers of MIB each: private, shared, System V, and a file in the working folder.
 * Each process writes to a stretch of each that the seed chooses, fills a heap of its own, and
 *forks. Some parents then exit. A SHAPE takes the place of chance, and uses only private memory:
 *
 *	workers	the parent stays small, and each of four children fills MIB and forks a helper
 *	preload	the parent fills MIB, and each of four children writes to a tenth of it
 *
 * Prints the pid of each process that stays, and then "ready". They end when the first is killed.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define PAGE 4096
#define DEPTH 3
#define WORKERS 4

enum { PRIVATE, SHARED, SYSV, MAPPED_FILE, BUFFERS };

struct fork_tree {
	char *buffers[BUFFERS];
	size_t pages;
	unsigned int seed;
	int busy[2];  /* Each process holds the writing end until it has settled. */
	int alive[2]; /* Only the first process holds the writing end. */
};

static size_t choose(struct fork_tree *tree, size_t limit)
{
	return (size_t)rand_r(&tree->seed) % limit;
}

static void write_pages(volatile char *buffer, size_t first, size_t count)
{
	for (size_t page = first; page < first + count; page++)
		buffer[page * PAGE]++;
}

static char *map_pages(size_t pages, int flags, int fd)
{
	char *start = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	return start;
}

static void map_buffers(struct fork_tree *tree)
{
	char name[] = "forks.XXXXXX";
	const int fd = mkstemp(name), id = shmget(IPC_PRIVATE, tree->pages * PAGE, 0600);

	tree->buffers[SYSV] = shmat(id, NULL, 0);
	if (shmctl(id, IPC_RMID, NULL) || unlink(name) ||
	    ftruncate(fd, (off_t)(tree->pages * PAGE)))
		err(1, "cannot make the buffers");
	tree->buffers[PRIVATE] = map_pages(tree->pages, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	tree->buffers[SHARED] = map_pages(tree->pages, MAP_SHARED | MAP_ANONYMOUS, -1);
	tree->buffers[MAPPED_FILE] = map_pages(tree->pages, MAP_SHARED, fd);
}

/* Returns true in the child. */
static bool fork_child(struct fork_tree *tree)
{
	const unsigned int seed = (unsigned int)rand_r(&tree->seed);
	const pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		tree->seed = seed;
		close(tree->alive[1]);
		tree->alive[1] = -1;
	}
	return !child;
}

static void write_by_chance(struct fork_tree *tree)
{
	const size_t heap = 1 + choose(tree, tree->pages / 2);

	for (int i = 0; i < BUFFERS; i++) {
		const size_t count = choose(tree, tree->pages);

		write_pages(tree->buffers[i], choose(tree, tree->pages - count), count);
	}
	write_pages(map_pages(heap, MAP_PRIVATE | MAP_ANONYMOUS, -1), 0, heap);
}

/* Returns whether this process is to stay. */
static bool grow_by_chance(struct fork_tree *tree)
{
	int depth = 0;

	write_pages(tree->buffers[PRIVATE], 0, tree->pages);
	for (size_t children = 3; children; children--) {
		if (!fork_child(tree))
			continue;
		if (choose(tree, 4))
			write_by_chance(tree);
		children = ++depth < DEPTH ? 1 + choose(tree, 3) : 1;
	}
	if (!choose(tree, 3))
		write_by_chance(tree);
	return !depth || depth == DEPTH || choose(tree, 4);
}

static void grow_shape(struct fork_tree *tree, bool preload)
{
	char *buffer = tree->buffers[PRIVATE];

	write_pages(buffer, 0, preload ? tree->pages : 1);
	for (int i = 0; i < WORKERS; i++) {
		if (!fork_child(tree))
			continue;
		write_pages(buffer, 0, preload ? tree->pages / 10 : tree->pages);
		if (!preload)
			fork_child(tree);
		return;
	}
}

int main(int argc, char **argv)
{
	struct fork_tree tree = { 0 };
	char byte;

	if (argc < 3 || pipe(tree.busy) || pipe(tree.alive))
		return 2;
	tree.seed = (unsigned int)strtoul(argv[1], NULL, 10);
	tree.pages = (strtoul(argv[2], NULL, 10) << 20) / PAGE;
	map_buffers(&tree);
	if (argc > 3)
		grow_shape(&tree, strcmp(argv[3], "preload") == 0);
	else if (!grow_by_chance(&tree))
		_exit(0);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	close(tree.busy[1]);
	if (tree.alive[1] >= 0 && read(tree.busy[0], &byte, 1) == 0)
		dprintf(STDOUT_FILENO, "ready\n");
	_exit((int)read(tree.alive[0], &byte, 1));
}
