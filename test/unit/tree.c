#include "test/unit/tree.h"

#include "test/unit/unit.h"

#include <err.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

static char base[PATH_MAX / 2], root[PATH_MAX];

void trees_begin(void)
{
	const char *folder = getenv("TMPDIR");

	snprintf(base, sizeof(base), "%s/numatop-unit-XXXXXX", folder ? folder : "/tmp");
	if (!mkdtemp(base))
		err(1, "%s", base);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void trees_end(void)
{
	nftw(base, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *tree_new(void)
{
	snprintf(root, sizeof(root), "%s/XXXXXX", base);
	ck_assert_ptr_nonnull(mkdtemp(root));
	return root;
}

void tree_put_bytes(const char *path, const void *data, size_t size)
{
	AUTO_FREE char *full = xasprintf("%s/%s", root, path);
	FILE *file;

	ck_assert_msg(*root, "tree_new() comes first");
	for (char *slash = full + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		mkdir(full, 0700);
		*slash = '/';
	}
	file = fopen(full, "w");
	ck_assert_ptr_nonnull(file);
	ck_assert_uint_eq(fwrite(data, 1, size, file), size);
	ck_assert_int_eq(fclose(file), 0);
}

void tree_put(const char *text, const char *path, ...)
{
	char name[PATH_MAX];
	va_list arguments;

	va_start(arguments, path);
	vsnprintf(name, sizeof(name), path, arguments);
	va_end(arguments);
	tree_put_bytes(name, text, strlen(text));
}

void tree_add_node(int id, const char *cpus, unsigned long kilobytes)
{
	AUTO_FREE char *list = xasprintf("%s\n", cpus);
	AUTO_FREE char *memory =
		xasprintf("Node %d MemTotal: %14lu kB\nNode %d MemFree: %15lu kB\n", id, kilobytes,
			  id, kilobytes / 2);

	tree_put(list, TREE_NODE "/node%d/cpulist", id);
	tree_put(memory, TREE_NODE "/node%d/meminfo", id);
}

void tree_add_cpuinfo(const char *vendor, int family, int model, const char *flags)
{
	AUTO_FREE char *text =
		xasprintf("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\n"
			  "model\t\t: %d\nmodel name\t: Test CPU\nflags\t\t: fpu %s\n\n",
			  vendor, family, model, flags);

	tree_put(text, "proc/cpuinfo");
}
