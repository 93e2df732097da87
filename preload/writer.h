/*
 * This process's end of the journal. Once the program has started, writing to it takes no lock, no
 * descriptor and no system call.
 */
#pragma once

#include "preload/handover.h"

/* NULL if this process was not started by --objects. */
const struct handover *writer_handover(void);
/* Whether the program has put itself under seccomp, where any system call may be its end. */
bool writer_is_confined(void);
int64_t writer_now_ns(void);

/*
 * Returns this process's private table, or NULL if it does not report. The table and the journal
 * then stay mapped until writer_end().
 */
void *writer_begin(void);
void writer_end(void);
/* Between those two. `frame` is that of the hook, or NULL for no excerpt of the stack. */
void writer_add(enum journal_kind kind, const void *start, size_t size, int64_t weight,
		const uintptr_t *frame);
void writer_add_move(const void *from, const void *to, size_t size);

bool writer_wants_reads(void);
void writer_note_absence(enum absence absence, const char *file);

void writer_confine(void);
/* Keeps a descriptor of the journal, for a user who cannot open numatop's. */
void writer_hold_journal(void);
/* Takes our memory out of the program's count of locked memory. */
void writer_unlock(void);
/* Unmaps it, and reports no more. */
void writer_leave(void);
