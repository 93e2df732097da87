/*
 * --migrate: follows the snapshots, has a thread of its own move hot pages to the nodes that use
 * them, and tells what came of it. One thread makes all of these calls.
 */
#pragma once

#include "common/migrate/mover.h"

struct migrator;

/* It works on no process until it is told to. */
struct migrator *migrator_new(const struct migration_settings *settings);
/* It works on these processes and no others, and adds to a journal that its caller has open. */
struct migrator *migrator_new_for_step(const struct migration_settings *settings,
				       struct undo_log *log, uint64_t step,
				       const struct identity *processes, size_t count);
/* Opens the journal now, which is otherwise left until there is something to move. */
int migrator_lock(struct migrator *migrator, struct error *error);
void migrator_include_all(struct migrator *migrator);
/* A process by its serial number, and with it the rest of its service. */
void migrator_include(struct migrator *migrator, uint64_t process, bool included);
bool migrator_includes(const struct migrator *migrator, uint64_t process);

/*
 * Writes a line for each service of which there is news, unless `news` is NULL. With no snapshot it
 * only takes in a round that has ended.
 */
void migrator_take(struct migrator *migrator, const struct snapshot *snapshot, FILE *news);
/* Ends the round that is under way, and all later ones. */
void migrator_halt(struct migrator *migrator);
bool migrator_is_busy(const struct migrator *migrator);
/* Whether the last round had more to move than its time allowed. */
bool migrator_is_behind(const struct migrator *migrator);
/* Replaces `moves` by the totals of all services. Returns whether any round has ended. */
bool migrator_sum(const struct migrator *migrator, struct moves *moves);
/* The totals of a process's service, as an inert line that the caller frees. */
char *migrator_status(const struct migrator *migrator, uint64_t process);
/*
 * Writes a line with the totals of each service, unless `totals` is NULL. Returns false if the
 * kernel is taking too long over a move to wait for it: the thread then still runs, and ends with
 * the program.
 */
bool migrator_free(struct migrator *migrator, FILE *totals);
