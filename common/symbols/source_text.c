#include "common/symbols/source_text.h"

#include "common/symbols/foreign.h"

#include <unistd.h>

#define FILE_LIMIT ((size_t)16 << 20)
#define LINE_LIMIT 200

const char *source_text_read(const char *root, const struct source_line *line, time_t built,
			     struct arena *text)
{
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *whole = NULL;
	struct foreign file;
	char *rest, *found = NULL;

	if (!line->file || (*line->file != '/' && !line->folder))
		return NULL;
	path = xasprintf("%s/%s", *line->file == '/' ? "" : line->folder, line->file);
	if (!foreign_open(&file, root, path, LINKS_INSIDE_ROOT, FILE_LIMIT))
		return NULL;
	whole = xcalloc((size_t)file.status.st_size + 1, 1);
	rest = (file.status.st_uid == geteuid() || file.status.st_mode & S_IROTH) &&
			       file.status.st_mtime <= built &&
			       read(file.fd, whole, (size_t)file.status.st_size) > 0
		       ? whole
		       : NULL;
	close(file.fd);
	for (int number = 0; number < line->line && (found = strsep(&rest, "\n"));)
		number++;
	if (!found)
		return NULL;
	found += strspn(found, " \t");
	return arena_printf(text, "%.*s", (int)MIN(strcspn(found, "\r"), LINE_LIMIT), found);
}
