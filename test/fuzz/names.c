/* libFuzzer: any bytes as a perf map, and as kallsyms. A name has to come from those bytes. */
#include "common/symbols/kallsyms.h"
#include "common/symbols/perfmap.h"
#include "test/fuzz/fuzz.h"

#include <unistd.h>

static void check(const char *name, const uint8_t *data, size_t size)
{
	if (name && (strchr(name, '\n') || !memmem(data, size, name, strlen(name))))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", getpid());
	AUTO_FREE char *text = xasprintf("%.*s", (int)size, size ? (const char *)data : "");
	AUTO_FREE char *copy = xstrdup(text);
	FILE *file = xcheck(fopen(path, "wx"));
	struct perfmaps maps = { 0 };
	struct names kernel = { 0 };

	fwrite(data, 1, size, file);
	fclose(file);
	perfmaps_find(&maps, getpid(), 0);
	unlink(path);
	kallsyms_parse(&kernel, copy);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const uint64_t start = strtoull(line, NULL, 16);

		for (uint64_t address = start - 1; address != start + 2; address++) {
			check(perfmaps_find(&maps, getpid(), address), data, size);
			check(names_find(&kernel, address), data, size);
		}
	}
	names_free(&kernel);
	perfmaps_free(&maps);
	return 0;
}
