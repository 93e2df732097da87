/* What is not the user's own: the languages' libraries, allocators, and Python with its packages.
 */
#pragma once

#include <stdbool.h>

/* Each takes a path. A source file may be NULL. */
bool system_has_module(const char *module);
bool system_has_source(const char *file);
/* The interpreter, or one of the modules that come with it or with numpy. */
bool system_is_python(const char *module);
