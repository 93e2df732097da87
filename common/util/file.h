/* Small kernel files, named by a printf format. Each call fails with errno set. */
#pragma once

#include "common/util/alloc.h"

/* The whole text less its last newline and any NUL bytes, or NULL. The caller frees it. */
char *file_read(const char *format, ...) PRINTF(1, 2);
/* The same in one system call fewer, for a file that the kernel writes in one piece. */
char *file_read_record(const char *format, ...) PRINTF(1, 2);
/* The number that the file starts with, or `otherwise`. */
long long file_number(long long otherwise, const char *format, ...) PRINTF(2, 3);
/* For a descriptor, or -1: closes it at the end of its block, and leaves errno alone. */
void close_indirect(const int *fd);
#define AUTO_CLOSE AUTO(close_indirect)
/* A descriptor for reading, or -1. */
int file_open(const char *format, ...) PRINTF(1, 2);
bool file_exists(const char *format, ...) PRINTF(1, 2);
/* Whether the path names the file or pipe that is open as `fd`. A device never counts. */
bool file_is_open_as(const char *path, int fd);
bool file_is_same(const char *path, const char *other);

struct numbers {
	VEC(long) list;
};

/* In a list that ascends. */
bool numbers_have(const struct numbers *numbers, long number);
void numbers_sort(struct numbers *numbers);

/* The N of each entry named PREFIX<N> in a folder, ascending. Returns 0 or a negative errno. */
int file_list_numbered(struct numbers *found, const char *prefix, const char *format, ...)
	PRINTF(3, 4);
/* Appends the numbers in a file that has one on each line. */
void file_read_numbers(struct numbers *found, const char *format, ...) PRINTF(2, 3);

/* The text after "KEY:" or "KEY<tabs>:" where KEY starts a word, or NULL. */
const char *file_field(const char *text, const char *key);
/* The number that such a field starts with; 0 if there is none. */
uint64_t file_field_number(const char *text, const char *key, int base);
/* Such a field that is in kB, as bytes; 0 if there is none. */
uint64_t file_kilobytes(const char *text, const char *key);
