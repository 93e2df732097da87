/*
 * Allocation that cannot fail, and growable arrays.
 *
 * Figures from a half-built table would be wrong, so running out of memory ends the program:
 * one line on stderr and status 1, after the terminal has been restored.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
/* In a function that takes a printf format as `format`: fills an array, and gives the length. */
#define FORMAT_INTO(array, format)                                             \
	({                                                                     \
		va_list arguments_;                                            \
		int length_;                                                   \
		va_start(arguments_, format);                                  \
		length_ = vsnprintf(array, sizeof(array), format, arguments_); \
		va_end(arguments_);                                            \
		length_;                                                       \
	})
/* A loop over samples takes in all that it calls, but for what is seldom called or big. */
#define HOT_LOOP __attribute__((flatten))
#define OUT_OF_LOOP __attribute__((noinline))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Once, at the start: keeps one interval's memory for the next, which then faults none of it in. */
void alloc_tune(void);
/* For a run that stays on: freed memory soon goes back to the kernel. */
void alloc_stay_small(void);

/* Passes on what a library allocated, or ends the program if that is NULL. */
void *xcheck(void *pointer) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((returns_nonnull));
/* NULL for NULL. */
char *xstrdup(const char *text);
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* For qsort() and bsearch(), of such numbers or of structs that start with one. */
int compare_ints(const void *a, const void *b);
int compare_u64s(const void *a, const void *b);

/* A stream that collects text. The caller frees `text` after membuf_close(). */
struct membuf {
	FILE *stream;
	char *text;
	size_t size;
};
FILE *membuf_open(struct membuf *buffer);
char *membuf_close(struct membuf *buffer);

/* Hands a variable's address to `release` at the end of its block. */
#define AUTO(release) __attribute__((cleanup(release)))
/* For a pointer, a VEC, a struct that is only a VEC, or an intmap that does not own its values. */
void free_indirect(void *address);
#define AUTO_FREE AUTO(free_indirect)

/* A zeroed VEC is empty. Growing moves the items. */
#define VEC(type)                       \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t size)
	__attribute__((returns_nonnull));

#define vec_reserve(vec, needed)                                                            \
	((needed) > (vec)->capacity                                                         \
		 ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (needed), \
						  sizeof(*(vec)->items)))                   \
		 : (void)0)
#define vec_add(vec, ...)                                   \
	do {                                                \
		vec_reserve(vec, (vec)->count + 1);         \
		(vec)->items[(vec)->count] = (__VA_ARGS__); \
		(vec)->count++;                             \
	} while (0)
/* Grows the array with zeroed items until it has `wanted` of them. */
#define vec_extend(vec, wanted)                                                   \
	do {                                                                      \
		size_t wanted_ = (wanted);                                        \
		if (wanted_ > (vec)->count) {                                     \
			vec_reserve(vec, wanted_);                                \
			memset((vec)->items + (vec)->count, 0,                    \
			       (wanted_ - (vec)->count) * sizeof(*(vec)->items)); \
			(vec)->count = wanted_;                                   \
		}                                                                 \
	} while (0)
/* Into an empty one. */
#define vec_copy(vec, from)                                                            \
	((vec)->items = xmemdup((from)->items, (from)->count * sizeof(*(vec)->items)), \
	 (void)((vec)->count = (vec)->capacity = (from)->count))
#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_each(item, vec) \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
/* The first item for which `condition`, an expression in the pointer `item`, is true; or NULL. */
#define vec_find(item, vec, condition)                                  \
	({                                                              \
		__auto_type item = (vec)->count ? (vec)->items : NULL;  \
		while (item && !(condition))                            \
			item = item == vec_last(vec) ? NULL : item + 1; \
		item;                                                   \
	})
/* Removes the items for which it is false. */
#define vec_keep(item, vec, condition)                         \
	do {                                                   \
		size_t kept_ = 0;                              \
		vec_each(item, vec)                            \
			if (condition)                         \
				(vec)->items[kept_++] = *item; \
		(vec)->count = kept_;                          \
	} while (0)
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)
/*
 * The position of the first item for which `before` is false, or the count. `before` is an
 * expression in the pointer `item`, and the items for which it is true must all come first.
 */
#define vec_lower_bound(item, vec, before)                               \
	({                                                               \
		size_t low_ = 0, high_ = (vec)->count;                   \
		while (low_ < high_) {                                   \
			const size_t middle_ = (low_ + high_) / 2;       \
			const __auto_type item = &(vec)->items[middle_]; \
			if (before)                                      \
				low_ = middle_ + 1;                      \
			else                                             \
				high_ = middle_;                         \
		}                                                        \
		low_;                                                    \
	})
/* Ascending, by the items' first member, which is an int or a uint64_t. */
#define vec_sort_by(vec, member)                                                 \
	do {                                                                     \
		_Static_assert(offsetof(__typeof__(*(vec)->items), member) == 0, \
			       "it comes first");                                \
		vec_sort(vec, _Generic((vec)->items->member, int                 \
				       : compare_ints, uint64_t                  \
				       : compare_u64s));                         \
	} while (0)
#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))
