/* A symbol as its programmer would write it: demangled, and without the toolchain's suffixes. */
#pragma once

#include "common/util/arena.h"

const char *readable_name(struct arena *arena, const char *symbol);
/* The same for a variable, without gfortran's module and without the number of a static one. */
const char *readable_variable(struct arena *arena, const char *symbol);
