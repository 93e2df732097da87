/* Which processes the user asked for. A zeroed scope is the whole machine. */
#pragma once

#include "common/util/error.h"
#include "common/util/file.h"

struct scope {
	VEC(int) pids;
	VEC(char *) names;
	char *cgroup; /* Its folder; or NULL. Those below it count too. */
	int command;  /* The pid of our own child, whose descendants count too; or 0. */
};

/* Adds the "PID|NAME[,...]" of -p. */
int scope_parse(struct scope *scope, const char *list, struct error *error);
/* A folder, or a path from the root of the unified hierarchy as /proc/PID/cgroup gives it. */
int scope_set_cgroup(struct scope *scope, const char *path, struct error *error);
void scope_free(struct scope *scope);

bool scope_is_narrow(const struct scope *scope);

/*
 * The rules for who is in scope, which live runs and replays share. Each process has a set of
 * reasons, and its forks and changes of name turn one set into the next.
 */
enum scope_reason {
	SCOPE_BY_PID = 1 << 0,
	SCOPE_BY_NAME = 1 << 1,
	SCOPE_BY_COMMAND = 1 << 2, /* It is the command, or a descendant. */
	SCOPE_BY_CGROUP = 1 << 3,
};

bool scope_admits(const struct scope *scope, unsigned int reasons);
unsigned int scope_reasons_of_pid(const struct scope *scope, int pid);
unsigned int scope_reasons_of_child(unsigned int parents);
unsigned int scope_reasons_after_rename(const struct scope *scope, unsigned int reasons,
					const char *name);

/* Does a wanted name denote this one, which the kernel may have cut short? */
bool scope_name_matches(const char *wanted, const char *name);
/* Replaces `pids` by the processes that are in the cgroup now, ascending. */
void scope_read_cgroup(const struct scope *scope, struct numbers *pids);
