/* Tells from a program's file whether the library can safely be loaded into it. */
#pragma once

#include "preload/journal.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct fitness {
	enum absence absence;
	bool operators; /* Its allocator has operators new and delete of its own. */
};

/*
 * A script is judged by its interpreter. `loader` is the only dynamic loader that will do, since
 * the library was built for that C library. `folders` is searched as by execvp(), unless NULL.
 */
struct fitness executable_judge(const char *file, const char *folders, const struct stat *loader);
/* By the names of the libraries and symbols that a program is going to have. */
struct fitness executable_judge_names(const char *names, size_t size);
