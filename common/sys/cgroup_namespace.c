#include "common/sys/cgroup_namespace.h"

#include "common/util/file.h"
#include "common/util/text.h"

#include <glob.h>
#include <pthread.h>
#include <unistd.h>

#define TOP "/sys/fs/cgroup"
#define PROCESSES "/cgroup.procs"

static bool goes_up(const char *path)
{
	return text_starts(path, "/../") || strcmp(path, "/..") == 0;
}

/* The kernel gives the root of a mount as seen from the namespace. The last mount hides the rest.
 */
static int read_depth(const char *root)
{
	AUTO_FREE char *mounts = file_read("%s/proc/self/mountinfo", root);
	int depth = 0;

	for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
		char *end = strstr(line, " " TOP " ");

		if (!end)
			continue;
		*end = 0;
		depth = 0;
		for (const char *at = strchrnul(line, '/'); goes_up(at); at += strlen("/.."))
			depth++;
	}
	return depth;
}

/* The namespace begins at the cgroup of that depth which has this process. Otherwise NULL. */
static char *find_base(const char *root)
{
	const int depth = read_depth(root);
	const size_t top = strlen(root) + strlen(TOP);
	AUTO(globfree) glob_t found = { 0 };
	AUTO_FREE char *pattern = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fprintf(out, "%s" TOP, root);
	for (int i = 0; i < depth; i++)
		fputs("/*", out);
	fputs(PROCESSES, out);
	pattern = membuf_close(&buffer);
	if (!depth || glob(pattern, GLOB_NOSORT, NULL, &found))
		return NULL;
	for (char **file = found.gl_pathv; *file; file++) {
		AUTO_FREE struct numbers pids = { 0 };

		file_read_numbers(&pids, "%s", *file);
		if (vec_find(pid, &pids.list, *pid == getpid()))
			return xasprintf("%.*s", (int)(strlen(*file) - top - strlen(PROCESSES)),
					 *file + top);
	}
	return NULL;
}

/* It is set once: a namespace cannot move, and its cgroup cannot be renamed. */
static const char *own_base;

static void find_own_base(void)
{
	own_base = find_base("");
}

char *cgroup_namespace_resolve(const char *root, const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	AUTO_FREE char *base = NULL;

	pthread_once(&once, find_own_base);
	base = *root ? find_base(root) : xstrdup(own_base);
	if (!base)
		return xstrdup(path);
	for (; *base && goes_up(path); path += strlen("/.."))
		*strrchr(base, '/') = 0;
	if (strcmp(path, "/") == 0)
		path = "";
	return *base || *path ? xasprintf("%s%s", base, path) : xstrdup("/");
}
