/*
 * Answers for the views, found on other threads and kept. A view notes its questions as it reads
 * the answers, and the loop has them looked up. One thread makes all of these calls.
 */
#pragma once

#include "common/lookup/question.h"

struct lookups;

struct lookups *lookups_new(void);
/* Before any question about a field. */
void lookups_use_steps(struct lookups *lookups, const struct step_reader *steps);
/* Before any question: the processes are in a recording. `symfs` and `archive` may be NULL. */
void lookups_use_recording(struct lookups *lookups, const char *symfs, struct archive *archive);
/*
 * Before any question, for a run that must stay small and cheap: code gets no source lines, and
 * policies are read again only when their state has changed, or after a long time.
 */
void lookups_stay_on(struct lookups *lookups);
/* A wait is given up soon after `quit_fd` is readable, or after so long with no answer. */
void lookups_limit_waits(struct lookups *lookups, int quit_fd, uint64_t patience_ns);
/* Returns false if a look-up is taking too long to wait for, and its thread still runs. */
bool lookups_free(struct lookups *lookups);

/*
 * `key` stands for the question within its subject. Returns the answer, an outdated one while it
 * is being renewed, or NULL. An answer lasts until lookups_collect() or lookups_advance().
 */
const struct answer *lookups_ask(struct lookups *lookups, uint64_t key,
				 const struct question *question);

/* Starts on the questions that have been noted. */
void lookups_fetch(struct lookups *lookups);
/* The same, and collects every answer as it comes. Returns false if it gave up. */
bool lookups_await(struct lookups *lookups);
bool lookups_gave_up(const struct lookups *lookups);
/* Takes in the answers that lookups_fd() has announced. */
void lookups_collect(struct lookups *lookups);
/* For each new snapshot: lets answers age, and forgets those that nobody asks for. */
void lookups_advance(struct lookups *lookups);

int lookups_fd(const struct lookups *lookups);
bool lookups_are_pending(const struct lookups *lookups);
/* Gives up the resctrl group, if there is one. */
void lookups_release_cache(struct lookups *lookups);
