#include "common/app/textfile.h"

#include "common/app/outfile.h"

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

/* Beside the file, for rename(); and not ending in .prom, which node_exporter would read. */
#define DRAFT "%s.XXXXXX"

int textfile_check(const char *path, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(path);
	struct stat status;

	/* A rename would put a file in the place of /dev/null, or of the link /dev/stdout. */
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(error, EINVAL, "Cannot replace '%s'. It is not a regular file.",
				 path);
	return faccessat(AT_FDCWD, dirname(copy), W_OK | X_OK, AT_EACCESS)
		       ? outfile_failure(&(struct outfile){ -1, path }, error)
		       : 0;
}

int textfile_replace(const char *path, struct membuf *buffer, struct error *error)
{
	AUTO_FREE char *draft = xasprintf(DRAFT, path);
	struct outfile outfile = { mkostemp(draft, O_CLOEXEC), path };
	int status;

	if (outfile.fd < 0) {
		status = outfile_failure(&outfile, error);
		free(membuf_close(buffer));
		return status;
	}
	status = outfile_send(&outfile, buffer, -1, error);
	if (status == 0 && fchmod(outfile.fd, 0644))
		status = outfile_failure(&outfile, error);
	if ((close(outfile.fd) && status == 0) || (status == 0 && rename(draft, path)))
		status = outfile_failure(&outfile, error);
	if (status)
		unlink(draft);
	return status;
}
