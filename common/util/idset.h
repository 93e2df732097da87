/* A set of CPU or node ids, in the kernel's two notations. A zeroed set is empty. */
#pragma once

#include "common/util/alloc.h"

/* Eight times what any kernel allows; it only stops a damaged file from asking for gigabytes. */
#define IDSET_LIMIT 65535

struct idset {
	VEC(unsigned long) words;
};

void idset_add(struct idset *set, int id);
void idset_merge(struct idset *set, const struct idset *more);
/* Keeps the members that are in the other set; or with `member` false, those that are not. */
void idset_filter(struct idset *set, const struct idset *other, bool member);
bool idset_has(const struct idset *set, int id);
bool idset_intersects(const struct idset *a, const struct idset *b);
bool idset_is_within(const struct idset *set, const struct idset *larger);
bool idset_equal(const struct idset *a, const struct idset *b);
/* The lowest member that is at least `from`, or -1. */
int idset_next(const struct idset *set, int from);
int idset_count(const struct idset *set);
void idset_free(struct idset *set);

/* Add the members of "0-3,8" or of "00000001,0000000f". Return 0 or -EINVAL. */
int idset_parse_list(struct idset *set, const char *text);
int idset_parse_mask(struct idset *set, const char *text);
/* The same for a list that other text follows. Accepts NULL. */
void idset_parse_start(struct idset *set, const char *text);
/* As "0-3,8"; the caller frees it. */
char *idset_format(const struct idset *set);

#define idset_each(id, set) for (int id = idset_next(set, 0); id >= 0; id = idset_next(set, id + 1))
