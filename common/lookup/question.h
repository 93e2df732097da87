/* One thing that a view wants to know and a snapshot does not hold, and the finding of it. */
#pragma once

#include "common/symbols/symbols.h"
#include "common/sys/constraints.h"
#include "common/sys/page.h"
#include "common/sys/resctrl.h"
#include "common/sys/residency.h"
#include "common/util/intmap.h"

enum subject {
	ABOUT_CODE,
	ABOUT_SOURCE_TEXT,
	ABOUT_FIELD,
	ABOUT_LAYOUT,
	ABOUT_CALL,
	ABOUT_VARIABLE,
	ABOUT_PLACEMENT, /* From a spread of an area's pages. */
	ABOUT_RUNS,	 /* From all of them. */
	ABOUT_PAGE,
	ABOUT_MAPPINGS,
	ABOUT_CONSTRAINTS,
	ABOUT_SMALL_CONSTRAINTS, /* Unknown for a process that would take long. */
	ABOUT_CACHE_USE,	 /* With pid 0: it is no longer wanted. */
};

struct question {
	enum subject subject;
	int pid, tid;
	uint64_t address;
	struct mapping mapping; /* Its name is NULL if there is none. */
	/* For constraints: a service's processes, the busiest first. `pid` is their root. */
	const int *pids;
	size_t pid_count;
	uint64_t state; /* See struct service_policies. */
};

/* The member that belongs to the subject is set. */
struct answer {
	VEC(struct source_line) lines; /* Innermost first. */
	uint64_t function_start;       /* Where it has no lines: in its file, or 0. */
	const char *text;
	VEC(struct data_field) fields; /* The one that is reached, or the members of its struct. */
	struct call_names call;
	struct data_variable variable;
	struct residency residency;
	struct page_info page;
	struct maps maps;
	struct constraints *constraints; /* NULL if they cannot be read. */
	struct cache_use *cache_use;
};

/* What is kept between questions. Each member is used by one thread. */
struct lookup_state {
	bool recorded; /* Nothing is asked of this machine's processes then. */
	bool stays_on; /* See lookups_stay_on(). */
	const char *symfs;
	struct archive
		*archive; /* The recording's own answers, or NULL. Every thread may use it. */
	const struct step_reader *steps; /* Without it, no field is known. */
	struct symbols *symbols;
	size_t name_bytes; /* What those took up at the last look. */
	struct physmap physmap;
	struct resctrl resctrl;
};

void question_answer(struct lookup_state *state, const struct question *question,
		     struct answer *answer);
void answer_free(struct answer *answer);
