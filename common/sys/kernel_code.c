#include "common/sys/kernel_code.h"

#include "common/util/file.h"

#include <elf.h>
#include <unistd.h>

/* The whole file takes the kernel a tenth of a second, and this symbol is among its first. */
static uint64_t find_text(const char *root)
{
	AUTO_FREE char *path = xasprintf("%s/proc/kallsyms", root);
	FILE *file = fopen(path, "re");
	uint64_t address = 0;
	char line[1024];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		if (strstr(line, " _text\n")) {
			address = strtoull(line, NULL, 16);
			break;
		}
	}
	fclose(file);
	return address;
}

static struct file_id read_id(const char *root)
{
	const int fd = file_open("%s/sys/kernel/notes", root);
	char notes[4096];
	const ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	const size_t size = (size_t)MAX(got, 0);
	Elf64_Nhdr note;

	if (fd >= 0)
		close(fd);
	for (size_t at = 0; at + sizeof(note) <= size;) {
		const char *name = notes + at + sizeof(note);

		memcpy(&note, notes + at, sizeof(note));
		at += sizeof(note) + roundup((size_t)note.n_namesz, 4) +
		      roundup((size_t)note.n_descsz, 4);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    memcmp(name, "GNU", 4) == 0)
			return file_id_of(name + 4, note.n_descsz);
	}
	return (struct file_id){ 0 };
}

static void report(const struct sink *sink, struct mapping mapping)
{
	mapping.executable = true;
	sink_put(sink, &(struct event){ .type = EVENT_MAP, .pid = -1, .mapping = mapping });
}

void kernel_code_report(const char *root, const struct sink *sink)
{
	const uint64_t text = find_text(root);
	AUTO_FREE char *modules = text ? file_read("%s/proc/modules", root) : NULL;
	uint64_t end = UINT64_MAX;

	/* "name size users dependents state address" */
	for (char *rest = modules, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " 0x");
		const uint64_t start = address ? strtoull(address, NULL, 16) : 0;
		const size_t length = strcspn(line, " ");
		AUTO_FREE char *name = xasprintf("[%.*s]", (int)length, line);

		if (start)
			report(sink,
			       (struct mapping){ start, start + strtoull(line + length, NULL, 10),
						 .name = name });
		if (start > text)
			end = MIN(end, start);
	}
	if (text)
		report(sink, (struct mapping){ text, end, text, .name = "[kernel.kallsyms]_text",
					       .id = read_id(root) });
}
