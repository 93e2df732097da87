/*
 * The answers that a recording holds, so that it needs neither the programs nor the machine.
 * docs/recordings.md describes their notes.
 */
#pragma once

#include "common/lookup/question.h"
#include "common/perfdata/note_parts.h"

/* Of a name. The question's mapping has its build-id, if there is one. An empty answer is left out.
 */
void archive_write(const struct note_writer *writer, const struct question *question,
		   const struct answer *answer);

/* One thread may add notes while others ask. */
struct archive *archive_new(void);
/* Accepts NULL. */
void archive_free(struct archive *archive);
/* Takes any note into the archive `context`. A later answer replaces an earlier one. */
void archive_add(void *context, json_object *note);
/* Fills a zeroed answer. Returns false if there is none. Accepts a NULL archive. */
bool archive_answer(struct archive *archive, const struct question *question,
		    struct answer *answer);
