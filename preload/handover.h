/*
 * Hands the library to a program that is about to start, if it is safe there. numatop does this for
 * the command, and the library for whatever that starts. Two variables are added at the end of the
 * environment, and the library takes them out again before any of the program's code runs.
 */
#pragma once

#include "preload/executable.h"

#include <limits.h>

/*
 * It holds "FD:INODE:PID:FOLDER": numatop's descriptor of the journal, the journal's inode,
 * numatop's pid and the folder of the libraries.
 */
#define HANDOVER_VARIABLE "NUMATOP_JOURNAL="
#define HANDOVER_LIBRARY "/libnumatop-objects.so"
#define HANDOVER_OPERATORS_LIBRARY "/libnumatop-operators.so"

struct handover {
	char variable[PATH_MAX + 96];
	char journal_path[48]; /* In /proc. */
	const char *folder;
	int fd;
	ino_t inode;
	struct stat loader;
};

/* From the whole variable. Returns false if that is malformed. */
bool handover_init(struct handover *handover, const char *variable);
/* Takes the two variables out of the environment that a program starts with, if they are there. */
bool handover_accept(struct handover *handover, char **environment);

/* Through /proc. Returns a descriptor or -1. */
int handover_open_journal(const struct handover *handover);
/* Whether this process has the journal under numatop's number for it. */
bool handover_holds_journal(const struct handover *handover);

/* `search` says that the file is looked for in PATH. */
struct fitness handover_judge(const struct handover *handover, const char *file, bool search,
			      char *const *environment);
void handover_note_absence(struct journal *journal, enum absence absence, const char *file);

/* The bytes that handover_extend() needs, which makes the new environment there. */
size_t handover_room(const struct handover *handover, char *const *environment);
char **handover_extend(const struct handover *handover, struct fitness fitness,
		       char *const *environment, void *room);
