#include "common/symbols/foreign.h"

#include "common/util/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Files there look regular, but reading one can wait or act on hardware. */
static bool is_kernel_interface(const struct statfs *system)
{
	return system->f_type == PROC_SUPER_MAGIC || system->f_type == SYSFS_MAGIC ||
	       system->f_type == DEBUGFS_MAGIC || system->f_type == TRACEFS_MAGIC;
}

/* Takes an O_PATH descriptor, so what is checked is what is opened. */
static bool reopen(struct foreign *file, int handle, uint64_t limit)
{
	struct statfs system;

	file->fd = -1;
	if (handle < 0)
		return false;
	if (fstat(handle, &file->status) == 0 && S_ISREG(file->status.st_mode) &&
	    file->status.st_size > 0 && (uint64_t)file->status.st_size <= limit &&
	    fstatfs(handle, &system) == 0 && !is_kernel_interface(&system)) {
		AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", handle);

		file->layered = system.f_type == OVERLAYFS_SUPER_MAGIC ||
				system.f_type == BTRFS_SUPER_MAGIC;
		/* Without O_NONBLOCK, the owner could hold us up with a lease. */
		file->fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	close(handle);
	return file->fd >= 0;
}

/* For kernels without openat2: follows no link at all, and never climbs. Closes `at`. */
static int descend(int at, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;

	for (const char *part; at >= 0 && (part = strsep(&rest, "/"));) {
		int next = -1;

		if (strcmp(part, "..") != 0)
			next = openat(at, *part ? part : ".", O_PATH | O_CLOEXEC | O_NOFOLLOW);
		close(at);
		at = next;
	}
	return at;
}

bool foreign_open(struct foreign *file, const char *root, const char *path, enum links links,
		  uint64_t limit)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS |
			   (links == LINKS_REFUSED ? RESOLVE_NO_SYMLINKS : 0),
	};
	const int top = open(root, O_PATH | O_CLOEXEC | O_DIRECTORY);
	int handle;

	if (top < 0)
		return false;
	handle = (int)syscall(SYS_openat2, top, path, &how, sizeof(how));
	if (handle < 0 && (errno == ENOSYS || errno == EPERM))
		handle = descend(top, path);
	else
		close(top);
	return reopen(file, handle, limit);
}

bool foreign_open_link(struct foreign *file, const char *link, uint64_t limit)
{
	return reopen(file, open(link, O_PATH | O_CLOEXEC), limit);
}
