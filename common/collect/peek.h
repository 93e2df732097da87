/* Reads another process's memory. Pages that are not there are left alone, and read as missing. */
#pragma once

#include "common/symbols/recipe.h"

/* For one batch of ticks. It starts zeroed, but for the task. */
struct peeker {
	int task;
	struct intmap pages; /* Those that have been read. */
	struct arena memory;
};

void peeker_free(struct peeker *peeker);

/* Each returns how many bytes it has read. The first takes a peeker, and reads a page only once. */
size_t peek_cached(void *context, uint64_t address, void *buffer, size_t size);
size_t peek_now(const struct peeker *peeker, uint64_t address, void *buffer, size_t size);
/* Whether the kernel's shared page of zeroes is mapped there. */
bool peek_is_zero_page(const struct peeker *peeker, uint64_t address);
/* Fills in the bytes around `code->ip`, which has just run. Sets errno if it fails. */
bool peek_code(int task, struct code *code, uint8_t buffer[static CODE_BEFORE + CODE_AFTER]);
