#include "common/app/outfile.h"

#include "common/util/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#define WRITING (O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
#define PRIVATE 0600

static bool is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

int outfile_failure(const struct outfile *outfile, struct error *error)
{
	if (!outfile->path)
		return error_set(error, errno, "Cannot write to stdout. %m.");
	return error_set(error, errno, "Cannot write to '%s'. %m.", outfile->path);
}

bool outfile_is_stdout(const char *path)
{
	return path && (strcmp(path, "-") == 0 || file_is_open_as(path, STDOUT_FILENO));
}

/* Whether a file could be made at the path. */
static bool stat_folder(const char *path, struct stat *folder)
{
	AUTO_FREE char *copy = xstrdup(path);
	const char *name = dirname(copy);

	return path[strlen(path) - 1] != '/' && stat(name, folder) == 0 &&
	       faccessat(AT_FDCWD, name, W_OK | X_OK, AT_EACCESS) == 0;
}

static const char *last_part(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool open_named(struct outfile *outfile)
{
	const char *path = outfile->path;
	struct stat status;
	const bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);

	outfile->fd = open(path, WRITING);
	if (outfile->fd < 0 && (errno != ENOENT || is_link || !stat_folder(path, &status)))
		return false;
	if (outfile->fd >= 0 && !is_regular(outfile->fd))
		return true;
	outfile->place = is_link ? realpath(path, NULL) : xstrdup(path);
	/* The kernel has vetted the links that open() followed, and no others. */
	return outfile->place && (!is_link || file_is_open_as(outfile->place, outfile->fd));
}

int outfile_open(struct outfile *outfile, const char *path, const char *purpose,
		 struct error *error)
{
	const bool is_stdout = outfile_is_stdout(path);

	*outfile = (struct outfile){ .fd = -1, .path = is_stdout ? NULL : path, .wanted = path };
	if (!path)
		return 0;
	if (is_stdout || file_is_open_as(path, STDERR_FILENO)) {
		outfile->fd = fcntl(is_stdout ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
		if (outfile->fd >= 0)
			return 0;
	} else if (open_named(outfile)) {
		return 0;
	}
	return error_set(error, errno, "Cannot open '%s' for %s. %m.", path, purpose);
}

bool outfile_is_at(const struct outfile *outfile, const char *path)
{
	struct stat ours, theirs;

	if (outfile->fd >= 0)
		return file_is_open_as(path, outfile->fd);
	return outfile->place && strcmp(last_part(outfile->place), last_part(path)) == 0 &&
	       stat_folder(outfile->place, &ours) && stat_folder(path, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* Gives the file at `place` an unused name beside it, and returns that; or NULL. */
static char *move_aside(const char *place, const char *kind)
{
	char *name = xasprintf("%s.%s-XXXXXX", place, kind);
	const int fd = mkostemp(name, O_CLOEXEC);

	if (fd >= 0 && close(fd) == 0 && rename(place, name) == 0)
		return name;
	if (fd >= 0)
		unlink(name);
	free(name);
	return NULL;
}

/* For a file that cannot be renamed: a mount point, or one in a folder that is not ours. */
static int begin_in_place(struct outfile *outfile, struct error *error)
{
	if (errno == ENOSPC || errno == EDQUOT || outfile->fd < 0 || fchmod(outfile->fd, PRIVATE) ||
	    ftruncate(outfile->fd, 0))
		return outfile_failure(outfile, error);
	return 0;
}

/* A new file, and not the old one emptied: whoever has that open could read on. */
int outfile_begin(struct outfile *outfile, struct error *error)
{
	struct stat old;

	if (outfile->begun || !outfile->place)
		return 0;
	outfile->begun = true;
	if (lstat(outfile->place, &old) == 0) {
		outfile->aside = move_aside(outfile->place, "old");
		if (!outfile->aside)
			return begin_in_place(outfile, error);
	}
	if (outfile->fd >= 0)
		close(outfile->fd);
	outfile->fd = open(outfile->place, WRITING | O_CREAT | O_EXCL, PRIVATE);
	return outfile->fd < 0 ? outfile_failure(outfile, error) : 0;
}

int outfile_send(struct outfile *outfile, struct membuf *buffer, int quit_fd, struct error *error)
{
	AUTO_FREE char *text = membuf_close(buffer);
	const int status = outfile_begin(outfile, error);
	/* A pipe that polls writable takes this much without blocking. */
	const size_t most = is_regular(outfile->fd) ? SIZE_MAX : PIPE_BUF;

	for (size_t sent = 0; !status && sent < buffer->size;) {
		struct pollfd ready[] = { { outfile->fd, POLLOUT, 0 }, { quit_fd, POLLIN, 0 } };
		ssize_t wrote;

		poll(ready, ARRAY_SIZE(ready), -1);
		if (!ready[0].revents && ready[1].revents)
			return -EINTR;
		wrote = write(outfile->fd, text + sent, MIN(buffer->size - sent, most));
		if (wrote < 0 && errno != EAGAIN && errno != EINTR)
			return outfile_failure(outfile, error);
		sent += (size_t)MAX(wrote, 0);
	}
	return status;
}

int outfile_close(struct outfile *outfile, struct error *error)
{
	return outfile->fd >= 0 && close(outfile->fd) ? outfile_failure(outfile, error) : 0;
}

static void bring_back(const struct outfile *outfile)
{
	struct stat status;
	const bool has_data = stat(outfile->place, &status) == 0 && status.st_size;
	AUTO_FREE char *partial = has_data ? move_aside(outfile->place, "part") : NULL;
	AUTO_FREE char *line =
		partial ? xasprintf("The old '%s' is kept. What this run wrote is in '%s'.",
				    outfile->path, partial)
			: NULL;

	rename(outfile->aside, outfile->place);
	if (line)
		error_print(line);
}

void outfile_settle(struct outfile *outfile, bool succeeded)
{
	if (outfile->aside && succeeded)
		unlink(outfile->aside);
	else if (outfile->aside)
		bring_back(outfile);
	free(outfile->aside);
	free(outfile->place);
}
