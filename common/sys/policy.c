#include "common/sys/policy.h"

#include <fcntl.h>
#include <unistd.h>

/* The kernel walks one mapping after another until it has filled the read. */
#define READ_BYTES 48
#define MOST_BYTES 4096
#define FILE_KEY " file="

char *policy_parse(const char *numa_maps)
{
	const char *end = numa_maps ? strstr(numa_maps, FILE_KEY) : NULL, *start = end;

	if (!end)
		return NULL;
	while (start > numa_maps && start[-1] != '\n')
		start--;
	start += strcspn(start, " ") + 1;
	return start < end ? xasprintf("%.*s", (int)(end - start), start) : NULL;
}

char *policy_read(const char *root, int pid, int tid)
{
	AUTO_FREE char *path = xasprintf("%s/proc/%d/task/%d/numa_maps", root, pid, tid);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MOST_BYTES + 1] = "";
	size_t size = 0;

	if (fd < 0)
		return NULL;
	while (size + READ_BYTES <= MOST_BYTES && !strstr(text, FILE_KEY)) {
		const ssize_t got = read(fd, text + size, READ_BYTES);

		if (got <= 0)
			break;
		size += (size_t)got;
	}
	close(fd);
	return policy_parse(text);
}

uint64_t policy_walked_bytes(const struct maps *maps)
{
	uint64_t bytes = 0;

	vec_each(region, &maps->regions) {
		bytes += region->readable ? region->mapping.end - region->mapping.start : 0;
		if (*region->mapping.name == '/')
			break;
	}
	return bytes;
}
