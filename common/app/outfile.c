#include "common/app/outfile.h"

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

static int write_failure(const struct outfile *outfile, struct error *error)
{
	if (!outfile->path)
		return error_set(error, errno, "Cannot write to stdout. %s.", strerror(errno));
	return error_set(error, errno, "Cannot write to '%s'. %s.", outfile->path, strerror(errno));
}

int outfile_open(struct outfile *outfile, const char *path, const char *purpose,
		 struct error *error)
{
	const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY;

	*outfile = (struct outfile){ .fd = -1, .path = path };
	if (!path)
		return 0;
	outfile->fd = open(path, flags | O_EXCL, 0666);
	outfile->created = outfile->fd >= 0;
	if (outfile->fd < 0 && errno == EEXIST)
		outfile->fd = open(path, flags, 0666);
	if (outfile->fd < 0)
		return error_set(error, errno, "Cannot open '%s' for %s. %s.", path, purpose,
				 strerror(errno));
	return 0;
}

int outfile_open_private(struct outfile *outfile, const char *path, const char *purpose,
			 struct error *error)
{
	const mode_t mask = umask(S_IRWXG | S_IRWXO);
	const int status = outfile_open(outfile, path, purpose, error);

	umask(mask);
	return status;
}

bool outfile_same_file(const struct outfile *a, const struct outfile *b)
{
	struct stat first, second;

	return fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int outfile_begin(struct outfile *outfile, struct error *error)
{
	outfile->created = false;
	return is_regular(outfile->fd) && ftruncate(outfile->fd, 0) ? write_failure(outfile, error)
								    : 0;
}

int outfile_send(const struct outfile *outfile, struct membuf *buffer, int quit_fd,
		 struct error *error)
{
	AUTO_FREE char *text = membuf_close(buffer);
	/* A pipe that polls writable takes this much without blocking. */
	const size_t most = is_regular(outfile->fd) ? SIZE_MAX : PIPE_BUF;

	for (size_t sent = 0; sent < buffer->size;) {
		struct pollfd ready[] = { { outfile->fd, POLLOUT, 0 }, { quit_fd, POLLIN, 0 } };
		ssize_t wrote;

		poll(ready, ARRAY_SIZE(ready), -1);
		if (!ready[0].revents && ready[1].revents)
			return -EINTR;
		wrote = write(outfile->fd, text + sent, MIN(buffer->size - sent, most));
		if (wrote < 0 && errno != EAGAIN && errno != EINTR)
			return write_failure(outfile, error);
		sent += (size_t)MAX(wrote, 0);
	}
	return 0;
}

int outfile_close(struct outfile *outfile, struct error *error)
{
	if (outfile->created)
		unlink(outfile->path);
	return outfile->fd >= 0 && close(outfile->fd) ? write_failure(outfile, error) : 0;
}
