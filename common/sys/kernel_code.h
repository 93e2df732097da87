/* Where the running kernel's code lies, in the terms in which perf knows it. */
#pragma once

#include "common/model/event.h"

/* An EVENT_MAP of pid -1 for the kernel and each module; none while their addresses are hidden. */
void kernel_code_report(const char *root, const struct sink *sink);
