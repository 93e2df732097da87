/*
 * Reports what happens to pages without a page fault that numatop can see: the kernel fills them
 * in, moves them or takes them back.
 */
#pragma once

#include "preload/report.h"

/* `frame` is that of the hook. These leave errno as it is. */
void pages_note_mapping(void *start, size_t size, int protection, int flags,
			const uintptr_t *frame);
/* Whether mlockall() has the kernel fill in all new memory. */
bool pages_come_filled(void);
/* After that call has succeeded. */
void pages_note_locking(int flags, const uintptr_t *frame);
