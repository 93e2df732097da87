/* What the kinds of lever in levers.h have in common. */
#pragma once

#include "common/migrate/levers.h"

/* A record, decoded. Each word can hold any bytes, or none. The first names the kind. */
struct lever_words {
	VEC(char *) list;
};

struct lever_kind {
	const char *name;
	size_t least_words;
	int (*apply)(const struct lever_words *words, struct error *error);
	/* Returns 1, or 0 if there is nothing to do; -EBUSY if someone else has changed it since.
	 */
	int (*restore)(const struct lever_words *words, bool dry_run, struct error *error);
	/* As "the affinity of process 812". The caller frees it. */
	char *(*describe)(const struct lever_words *words);
};

extern const struct lever_kind lever_affinity, lever_cpuset, lever_unit, lever_setting;

void lever_words_add(struct lever_words *words, const char *format, ...) PRINTF(2, 3);
void lever_words_add_ids(struct lever_words *words, const struct idset *ids);
/* The record, for the caller to free. */
char *lever_words_encode(const struct lever_words *words);
void lever_words_free(struct lever_words *words);

/* Replaces a file's text in one write. `flags` may add O_CREAT. */
int lever_write(const char *path, const char *text, int flags, struct error *error);
