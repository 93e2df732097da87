/* The running kernel's functions. A zeroed table reads them when it is first asked. */
#pragma once

#include "common/symbols/names.h"

struct kallsyms {
	struct names names;
	uint64_t stale_at;
	uint64_t core_start, core_end; /* The code that never changes, or 0. */
};

/* Cuts up the text, which may be NULL. */
void kallsyms_parse(struct names *names, char *text);
/* NULL if unknown, as it always is while the kernel hides its addresses. */
const char *kallsyms_find(struct kallsyms *kallsyms, uint64_t address);
