/* The pattern for the emulated guest: loads from two buffers in a fixed ratio, in assembly. */
#ifndef MGEN_LAB_H
#define MGEN_LAB_H

#include <stdint.h>

#include "options.h"
#include "pattern.h"

/* Runs one round, and adds the loads it made from each buffer to @loads. */
void lab_round(struct pattern_cursor cursors[SIDES], const struct mgen_options *options,
	       uint64_t loads[SIDES]);

#endif
