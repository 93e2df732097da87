/* Finding the definition that a hook hides. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))

/* NULL if there is none; and within dlsym(), which may ask for memory and can do without. */
void *find_next(const char *name);
