#include "common/util/log.h"

#include "common/util/clock.h"
#include "common/util/text.h"

#include <inttypes.h>

void log_write(const struct log *log, enum log_level level, const char *format, ...)
{
	AUTO_FREE char *line = NULL;
	char text[1024];

	if (log->fd < 0 || level > log->level)
		return;
	FORMAT_INTO(text, format);
	line = text_escape(text);
	dprintf(log->fd, "%" PRIu64 ": %s\n", (clock_now() - log->start) / NS_PER_S, line);
}
