/* What to do for a lasting fix, in sentences, where there is no command that a test has run. */
#pragma once

#include "common/advice/lasting.h"

/* The settings as shell.c spells them. */
struct start_words {
	const char *nodes, *cpus;
	const char *numactl;
	const char *engine_options;
};

/*
 * One line, which is safe in a shell's comment; it is empty if the keeper's command needs no more.
 * The caller frees it.
 */
char *instructions_for(enum keeper keeper, const struct start_settings *settings,
		       const struct start_words *words);
