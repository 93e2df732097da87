#include "common/sys/numa_maps.h"

#include "common/util/file.h"
#include "common/util/pagesize.h"
#include "common/util/text.h"

/* The kernel walks one mapping after another until it has filled the read. */
#define READ_BYTES 48
#define MOST_BYTES 4096
#define FILE_KEY " file="

/* "MODE[=FLAGS][:NODES]", where two of the modes have a space in their names. */
/* The kernel escapes each space and equals sign in a file's name. */
bool numa_maps_parse(struct numa_mapping *mapping, const char *line)
{
	const char *size = strstr(line, " kernelpagesize_kB=");
	const char *file = strstr(line, " file="), *anonymous = strstr(line, " anon=");
	char *at;

	*mapping = (struct numa_mapping){
		.start = strtoull(line, &at, 16),
		.page_bytes = size ? strtoull(strchr(size, '=') + 1, NULL, 10) << 10 : page_bytes(),
		.mapped_twice = strstr(line, " mapmax="),
		.hugetlb = strstr(line, " huge"),
		.file = file ? strchr(file, '=') + 1 : NULL,
	};
	if (anonymous)
		mapping->anonymous_bytes =
			strtoull(strchr(anonymous, '=') + 1, NULL, 10) * mapping->page_bytes;
	if (*at != ' ')
		return false;
	mapping->policy = policy_parse(at + 1, &mapping->nodes);
	node_bytes_parse(&mapping->resident, at, mapping->page_bytes);
	return true;
}

void numa_mapping_free(struct numa_mapping *mapping)
{
	idset_free(&mapping->nodes);
	node_bytes_free(&mapping->resident);
}

char *numa_maps_read(const char *root, int pid)
{
	return file_read("%s/proc/%d/numa_maps", root, pid);
}

char *numa_maps_read_start(const char *root, int pid)
{
	AUTO_CLOSE const int fd = file_open("%s/proc/%d/numa_maps", root, pid);
	char start[48] = "";
	const bool got = read(fd, start, sizeof(start) - 1) > 0;

	start[strcspn(start, "/\n")] = 0;
	return got ? xstrdup(start) : NULL;
}

char *numa_maps_find_policy(const char *numa_maps)
{
	const char *end = numa_maps ? strstr(numa_maps, FILE_KEY) : NULL, *start = end;

	if (!end)
		return NULL;
	while (start > numa_maps && start[-1] != '\n')
		start--;
	start += strcspn(start, " ") + 1;
	return start < end ? xasprintf("%.*s", (int)(end - start), start) : NULL;
}

char *numa_maps_read_policy(const char *root, int pid, int tid)
{
	AUTO_CLOSE const int fd = file_open("%s/proc/%d/task/%d/numa_maps", root, pid, tid);
	char text[MOST_BYTES + 1] = "";
	size_t size = 0;

	while (size + READ_BYTES <= MOST_BYTES && !strstr(text, FILE_KEY)) {
		const ssize_t got = read(fd, text + size, READ_BYTES);

		if (got <= 0)
			break;
		size += (size_t)got;
	}
	return numa_maps_find_policy(text);
}

uint64_t numa_maps_walked_bytes(const struct maps *maps)
{
	uint64_t bytes = 0;

	vec_each(region, &maps->regions) {
		bytes += region->readable ? region->mapping.end - region->mapping.start : 0;
		if (*region->mapping.name == '/')
			break;
	}
	return bytes;
}
