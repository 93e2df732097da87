/* The access patterns that -k names. */
#ifndef MGEN_PATTERN_H
#define MGEN_PATTERN_H

#include <stddef.h>
#include <stdint.h>

#include "place.h"

/* One thread's progress through one buffer. */
struct pattern_cursor {
	char *base;
	size_t size;
	size_t offset;
	uint64_t random;
	uint64_t result; /* stored so that the compiler cannot drop the work */
};

enum pattern_kind {
	PATTERN_LAB,   /* splits its loads between the buffers: see lab.h */
	PATTERN_TIMED, /* has its time split between the buffers */
	PATTERN_SLEEP,
};

struct pattern {
	const char *name;
	enum pattern_kind kind;
	/* Lays out a buffer's contents, if they matter. */
	void (*prepare)(const struct buffer *buffer);
	/* PATTERN_TIMED: a fixed amount of work, some tens of microseconds of it. */
	void (*round)(struct pattern_cursor *cursor);
};

/* NULL if there is no such pattern. */
const struct pattern *pattern_find(const char *name);

/* Different seeds give different starting points and random sequences. */
struct pattern_cursor pattern_cursor(const struct buffer *buffer, uint64_t seed);

#endif
