/* How much of a process's memory drivers hold on to, so that it cannot move. */
#pragma once

#include "common/sys/status.h"

/* `status` is that of the task. */
uint64_t pinned_bytes(const char *root, int task, const struct task_status *status);
