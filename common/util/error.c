#include "common/util/error.h"

#include "common/util/text.h"

int error_set(struct error *error, int code, const char *format, ...)
{
	FORMAT_INTO(error->text, format);
	error->cause = NULL;
	error->remedy = 0;
	return -code;
}

int error_blame(int status, struct error *error, const char *cause, const char *remedy)
{
	const size_t used = strlen(error->text);

	error->cause = cause;
	if (remedy && used + 2 < sizeof(error->text)) {
		snprintf(error->text + used, sizeof(error->text) - used, ": %s", remedy);
		error->remedy = used + 2;
	}
	return status;
}

void error_print(const char *message)
{
	AUTO_FREE char *line = text_escape(message);

	fprintf(stderr, "numatop: %s\n", line);
}
