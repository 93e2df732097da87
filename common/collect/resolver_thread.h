/* Resolves programs on a thread that can be left behind if one of them blocks it. */
#pragma once

#include "common/collect/program.h"

struct resolver_thread;

struct resolver_thread *resolver_thread_new(const struct platform *platform,
					    const struct topology *topology, bool follows_mappings);
/* One that is still blocked is not waited for, and ends with the program. */
void resolver_thread_free(struct resolver_thread *thread);
/* For the caller to use while the thread does nothing. */
struct program_tools *resolver_thread_tools(struct resolver_thread *thread);

/*
 * Resolves the programs in order, and returns how many are done. If that is not all, and only if
 * `may_give_up`, the next one has blocked the thread. That program is then the thread's to free,
 * and the thread takes no more work.
 */
size_t resolver_thread_run(struct resolver_thread *thread, struct program *const *programs,
			   size_t count, bool may_give_up);
/* Whether a thread that was given up on has come to its end. */
bool resolver_thread_has_ended(struct resolver_thread *thread);
