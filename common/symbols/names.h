/* Named address ranges. Where they overlap, the one added last wins. A zeroed table is empty. */
#pragma once

#include "common/symbols/spans.h"

/* Longer names are cut. */
#define NAME_LIMIT 4096

struct names {
	struct spans spans; /* To be sealed after adding. The values are positions in `text`. */
	VEC(char) text;
};

void names_add(struct names *names, uint64_t start, uint64_t size, const char *name);
const char *names_find(const struct names *names, uint64_t address);
size_t names_bytes(const struct names *names);
void names_free(struct names *names);
