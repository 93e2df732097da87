#include "common/util/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* Room for the maps of a process with half a million mappings. */
#define FILE_LIMIT ((size_t)64 << 20)

#define FOR_READING (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* A path that is too long becomes empty. */
#define FORMAT_PATH(path, format) (FORMAT_INTO(path, format) >= (int)sizeof(path) ? path[0] = 0 : 0)

void close_indirect(const int *fd)
{
	const int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

/* With `at_once`, a read that leaves room in the buffer has reached the end. */
static char *read_path(const char *path, bool at_once)
{
	AUTO_CLOSE const int fd = open(path, FOR_READING);
	VEC(char) text = { 0 };
	size_t kept;
	ssize_t got;

	if (fd < 0)
		return NULL;
	do {
		vec_reserve(&text, text.count + 4097);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
		text.count += (size_t)MAX(got, 0);
		if (at_once && got > 0 && text.count + 1 < text.capacity)
			got = 0;
	} while (got > 0 && text.count <= FILE_LIMIT);
	if (got) {
		const int code = got < 0 ? errno : EFBIG;

		free(text.items);
		errno = code;
		return NULL;
	}

	kept = strnlen(text.items, text.count);
	for (size_t i = kept; i < text.count; i++)
		if (text.items[i])
			text.items[kept++] = text.items[i];
	if (kept && text.items[kept - 1] == '\n')
		kept--;
	text.items[kept] = 0;
	return text.items;
}

int file_open(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return open(path, FOR_READING);
}

char *file_read(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_path(path, false);
}

char *file_read_record(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_path(path, true);
}

long long file_number(long long otherwise, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	char path[PATH_MAX], *end;
	long long value;

	FORMAT_PATH(path, format);
	text = read_path(path, true);
	if (!text)
		return otherwise;
	value = strtoll(text, &end, 10);
	return end == text ? otherwise : value;
}

bool file_exists(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return access(path, F_OK) == 0;
}

static int compare_longs(const void *a, const void *b)
{
	return COMPARE(*(const long *)a, *(const long *)b);
}

bool numbers_have(const struct numbers *numbers, long number)
{
	return numbers->list.count && bsearch(&number, numbers->list.items, numbers->list.count,
					      sizeof(long), compare_longs);
}

void numbers_sort(struct numbers *numbers)
{
	vec_sort(&numbers->list, compare_longs);
}

int file_list_numbered(struct numbers *found, const char *prefix, const char *format, ...)
{
	const size_t length = strlen(prefix);
	const struct dirent *entry;
	char path[PATH_MAX], *end;
	DIR *folder;

	found->list.count = 0;
	FORMAT_PATH(path, format);
	folder = opendir(path);
	if (!folder)
		return -errno;
	while ((entry = readdir(folder))) {
		long number;

		if (strncmp(entry->d_name, prefix, length) != 0 ||
		    !isdigit((unsigned char)entry->d_name[length]))
			continue;
		number = strtol(entry->d_name + length, &end, 10);
		if (!*end)
			vec_add(&found->list, number);
	}
	closedir(folder);
	numbers_sort(found);
	return 0;
}

void file_read_numbers(struct numbers *found, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	char path[PATH_MAX], *end;

	FORMAT_PATH(path, format);
	text = read_path(path, false);
	for (const char *at = text; at; at = end) {
		const long number = strtol(at, &end, 10);

		if (end == at)
			break;
		vec_add(&found->list, number);
	}
}

const char *file_field(const char *text, const char *key)
{
	for (const char *at = text; at && (at = strstr(at, key)); at++) {
		const char *after = at + strlen(key);

		after += strspn(after, " \t");
		if (*after == ':' && (at == text || isspace((unsigned char)at[-1])))
			return after + 1 + strspn(after + 1, " \t");
	}
	return NULL;
}

uint64_t file_field_number(const char *text, const char *key, int base)
{
	const char *field = file_field(text, key);

	return field ? strtoull(field, NULL, base) : 0;
}

uint64_t file_kilobytes(const char *text, const char *key)
{
	return file_field_number(text, key, 10) * 1024;
}

bool file_is_open_as(const char *path, int fd)
{
	struct stat named, opened;

	return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && !S_ISCHR(named.st_mode) &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

bool file_is_same(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}
