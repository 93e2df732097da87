/* A window on a file or a pipe, read from front to back. */
#pragma once

#include "common/util/error.h"

/* The most that can be looked at in one piece. */
#define INPUT_WINDOW ((size_t)128 << 10)

struct input {
	int fd;
	int quit_fd;	 /* Reading stops with EINTR when it is readable; or -1. */
	uint64_t offset; /* Of the first byte that has not been consumed. */
	uint64_t end;	 /* Nothing is read past this offset. */
	int error;	 /* The errno of a read that failed. */
	char *buffer;
	size_t start, stop;
};

void input_open(struct input *input, int fd, int quit_fd);
void input_close(struct input *input);

const void *input_refill(struct input *input, size_t size);

/* The next `size` bytes, valid until the next call; NULL if there are fewer. */
static inline const void *input_peek(struct input *input, size_t size)
{
	return input->stop - input->start >= size ? input->buffer + input->start
						  : input_refill(input, size);
}

bool input_skip_far(struct input *input, uint64_t size);

/* Returns whether there were that many. */
static inline bool input_skip(struct input *input, uint64_t size)
{
	if (size > input->stop - input->start)
		return input_skip_far(input, size);
	input->start += size;
	input->offset += size;
	return true;
}

/* Makes input_read_at() possible: a pipe is copied to a temporary file. Only before any skip. */
int input_make_seekable(struct input *input, uint64_t *size);
bool input_read_at(const struct input *input, uint64_t offset, void *data, size_t size);
/* Goes on from `offset`, up to `end`. */
void input_seek(struct input *input, uint64_t offset, uint64_t end);
