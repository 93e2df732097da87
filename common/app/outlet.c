#include "common/app/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static int write_failure(const struct outlet *outlet, struct error *error)
{
	if (!outlet->path)
		return error_set(error, errno, "Cannot write to stdout. %s.", strerror(errno));
	return error_set(error, errno, "Cannot write to '%s'. %s.", outlet->path, strerror(errno));
}

int outlet_open(struct outlet *outlet, const char *path, const char *purpose, struct error *error)
{
	const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY;

	*outlet = (struct outlet){ .fd = -1, .path = path };
	if (!path)
		return 0;
	outlet->fd = open(path, flags | O_EXCL, 0666);
	outlet->created = outlet->fd >= 0;
	if (outlet->fd < 0 && errno == EEXIST)
		outlet->fd = open(path, flags, 0666);
	if (outlet->fd < 0)
		return error_set(error, errno, "Cannot open '%s' for %s. %s.", path, purpose,
				 strerror(errno));
	return 0;
}

int outlet_open_private(struct outlet *outlet, const char *path, const char *purpose,
			struct error *error)
{
	const mode_t mask = umask(S_IRWXG | S_IRWXO);
	const int status = outlet_open(outlet, path, purpose, error);

	umask(mask);
	return status;
}

bool outlet_same_file(const struct outlet *a, const struct outlet *b)
{
	struct stat first, second;

	return fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int outlet_begin(struct outlet *outlet, struct error *error)
{
	outlet->created = false;
	return is_regular(outlet->fd) && ftruncate(outlet->fd, 0) ? write_failure(outlet, error)
								  : 0;
}

int outlet_send(const struct outlet *outlet, struct membuf *buffer, int quit_fd,
		struct error *error)
{
	AUTO_FREE char *text = membuf_close(buffer);
	/* A pipe that polls writable takes this much without blocking. */
	const size_t most = is_regular(outlet->fd) ? SIZE_MAX : PIPE_BUF;

	for (size_t sent = 0; sent < buffer->size;) {
		struct pollfd ready[] = { { outlet->fd, POLLOUT, 0 }, { quit_fd, POLLIN, 0 } };
		ssize_t wrote;

		poll(ready, ARRAY_SIZE(ready), -1);
		if (!ready[0].revents && ready[1].revents)
			return -EINTR;
		wrote = write(outlet->fd, text + sent, MIN(buffer->size - sent, most));
		if (wrote < 0 && errno != EAGAIN && errno != EINTR)
			return write_failure(outlet, error);
		sent += (size_t)MAX(wrote, 0);
	}
	return 0;
}

int outlet_close(struct outlet *outlet, struct error *error)
{
	if (outlet->created)
		unlink(outlet->path);
	return outlet->fd >= 0 && close(outlet->fd) ? write_failure(outlet, error) : 0;
}
