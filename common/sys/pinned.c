#include "common/sys/pinned.h"

#include "common/util/file.h"

#include <fnmatch.h>
#include <unistd.h>

/* /dev/vfio/vfio alone is no sign of a device: DPDK opens it wherever it exists. */
static bool holds_vfio_group(const char *root, int task)
{
	AUTO_FREE struct numbers files = { 0 };

	file_list_numbered(&files, "", "%s/proc/%d/fd", root, task);
	vec_each(file, &files.list) {
		AUTO_FREE char *link = xasprintf("%s/proc/%d/fd/%ld", root, task, *file);
		char target[32] = "";

		if (readlink(link, target, sizeof(target) - 1) > 0 &&
		    fnmatch("/dev/vfio/[0-9]*", target, 0) == 0)
			return true;
	}
	return false;
}

/* VFIO counts what it pins as locked. So does mlock(), whose pages are free to move. */
uint64_t pinned_bytes(const char *root, int task, const struct task_status *status)
{
	return status->pinned_bytes +
	       (status->locked_bytes && holds_vfio_group(root, task) ? status->locked_bytes : 0);
}
