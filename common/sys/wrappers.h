/* Finds numactl and taskset in the text of a command or a script. */
#pragma once

#include <stdbool.h>

/* Whether the program at this path can bind memory; or else, CPUs. */
bool wrapper_can_bind(const char *path, bool memory);
/*
 * The last one that binds memory, or else CPUs, with the options that do, as "numactl -m 1"; or
 * NULL. No other argument is kept, since those can be secrets. The caller frees it.
 */
char *wrapper_find(const char *text, bool memory);
