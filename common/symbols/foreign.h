/* Opens files that other users control, without waiting on them or touching a device. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct foreign {
	int fd;
	struct stat status;
	bool layered; /* On a file system whose st_dev is not the device in a maps file. */
};

enum links { LINKS_REFUSED, LINKS_INSIDE_ROOT };

/* Both succeed only for a stored, regular file of 1 to `limit` bytes. The caller closes `fd`. */
bool foreign_open(struct foreign *file, const char *root, const char *path, enum links links,
		  uint64_t limit);
/* For the kernel's own links, such as /proc/PID/exe. */
bool foreign_open_link(struct foreign *file, const char *link, uint64_t limit);
