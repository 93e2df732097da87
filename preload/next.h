/* Finding the definition that a hook hides. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))

/* NULL if there is none. Only for while the program starts. */
void *find_next(const char *name);
