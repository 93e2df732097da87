/* --undo: takes back what the journal holds, in the scope if there is one. */
#pragma once

#include "common/app/options.h"

/* Prints a line on each thing. Fails if anything has to stay in the journal. */
int undo_main(const struct options *options, struct error *error);
