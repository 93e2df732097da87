/* Hands the cells of exited threads to the merged threads that stand for them. */
#pragma once

#include "common/model/aggregates.h"

/*
 * `into` has, by slot, the merged thread that gets a thread's cells, or NULL where they stay. Of
 * the unmapped areas that are alike, those cells then refer to only one, and their addresses, call
 * chains and objects move with them. They keep their sums, but for BY_TOUCH, which drops them.
 */
void merge_cells(struct aggregates *aggregates, const struct tasks *tasks,
		 struct thread *const *into);
