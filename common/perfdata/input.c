#include "common/perfdata/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

void input_open(struct input *input, int fd, int quit_fd)
{
	*input = (struct input){ .fd = fd, .quit_fd = quit_fd, .end = UINT64_MAX };
	input->buffer = xreallocarray(NULL, INPUT_WINDOW, 1);
}

void input_close(struct input *input)
{
	close(input->fd);
	free(input->buffer);
}

/* Appends what there is. Returns false at the end. */
static bool read_more(struct input *input)
{
	struct pollfd ready[] = { { input->fd, POLLIN, 0 }, { input->quit_fd, POLLIN, 0 } };
	const uint64_t position = input->offset + (input->stop - input->start);
	const size_t room = MIN(INPUT_WINDOW - input->stop, input->end - MIN(position, input->end));
	ssize_t got;

	if (!room || input->error)
		return false;
	poll(ready, ARRAY_SIZE(ready), -1);
	got = ready[1].revents ? -1 : read(input->fd, input->buffer + input->stop, room);
	if (got < 0)
		input->error = ready[1].revents ? EINTR : errno;
	input->stop += (size_t)MAX(got, 0);
	return got > 0;
}

const void *input_refill(struct input *input, size_t size)
{
	memmove(input->buffer, input->buffer + input->start, input->stop - input->start);
	input->stop -= input->start;
	input->start = 0;
	while (input->stop < size)
		if (!read_more(input))
			return NULL;
	return input->buffer;
}

bool input_skip_far(struct input *input, uint64_t size)
{
	while (size && input_peek(input, 1)) {
		const size_t step = MIN(size, input->stop - input->start);

		input->start += step;
		input->offset += step;
		size -= step;
	}
	return !size;
}

static int spool(struct input *input)
{
	const char *folder = getenv("TMPDIR");
	const int copy = open(folder ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (copy < 0)
		return -errno;
	while (input_peek(input, 1)) {
		const ssize_t wrote =
			write(copy, input->buffer + input->start, input->stop - input->start);

		if (wrote < 0) {
			input->error = errno;
			break;
		}
		input_skip(input, (uint64_t)wrote);
	}
	close(input->fd);
	input->fd = copy;
	return -input->error;
}

int input_make_seekable(struct input *input, uint64_t *size)
{
	struct stat status;
	int result;

	if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode)) {
		*size = (uint64_t)status.st_size;
		return 0;
	}
	result = spool(input);
	*size = input->offset;
	return result;
}

bool input_read_at(const struct input *input, uint64_t offset, void *data, size_t size)
{
	return offset <= INT64_MAX && pread(input->fd, data, size, (off_t)offset) == (ssize_t)size;
}

void input_seek(struct input *input, uint64_t offset, uint64_t end)
{
	lseek(input->fd, (off_t)offset, SEEK_SET);
	input->offset = offset;
	input->end = end;
	input->start = input->stop = 0;
}
