/* The log of -f and -l: lines of "<whole seconds since start>: <text>". Any thread may write. */
#pragma once

#include "common/util/alloc.h"

enum log_level { LOG_NOTHING, LOG_NOTABLE, LOG_EVERYTHING };

struct log {
	int fd;
	enum log_level level;
	uint64_t start;
};

void log_write(const struct log *log, enum log_level level, const char *format, ...) PRINTF(3, 4);
