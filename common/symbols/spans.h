/* Address ranges that may overlap. Where they do, the greatest value wins. */
#pragma once

#include "common/util/alloc.h"

#define NO_SPAN SIZE_MAX

struct span {
	uint64_t start, end;
	size_t value;
};

struct spans {
	VEC(struct span) list;
};

void spans_add(struct spans *spans, uint64_t start, uint64_t end, size_t value);
/* Must come between adding and finding. More may be added afterwards. */
void spans_seal(struct spans *spans);
/* The value at an address, or NO_SPAN. */
size_t spans_find(const struct spans *spans, uint64_t address);
/* The stretch around it that has that value, or NULL. */
const struct span *spans_at(const struct spans *spans, uint64_t address);
size_t spans_bytes(const struct spans *spans);
void spans_free(struct spans *spans);
