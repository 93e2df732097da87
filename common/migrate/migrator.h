/*
 * --migrate: follows the snapshots, has a thread of its own move hot pages to the nodes that use
 * them, and tells what came of it. One thread makes all of these calls.
 */
#pragma once

#include "common/migrate/mover.h"

struct migrator;

/* It works on no process until it is told to. */
struct migrator *migrator_new(const struct migration_settings *settings);
void migrator_include_all(struct migrator *migrator);
/* A process by its serial number, and with it the rest of its service. */
void migrator_include(struct migrator *migrator, uint64_t process, bool included);
bool migrator_includes(const struct migrator *migrator, uint64_t process);

/* Writes a line for each service of which there is news. */
void migrator_take(struct migrator *migrator, const struct snapshot *snapshot, FILE *news);
/* The totals of a process's service, as an inert line that the caller frees. */
char *migrator_status(const struct migrator *migrator, uint64_t process);
/*
 * Writes a line with the totals of each service. Returns false if the kernel is taking too long
 * over a move to wait for it: the thread then still runs, and ends with the program.
 */
bool migrator_free(struct migrator *migrator, FILE *totals);
