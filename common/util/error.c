#include "common/util/error.h"

#include "common/util/text.h"

#include <stdarg.h>

int error_set(struct error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	return -code;
}

void error_print(const char *message)
{
	AUTO_FREE char *line = text_escape(message);

	fprintf(stderr, "numatop: %s\n", line);
}
