/* Names and paths belong to other users: these calls make them inert, in the current locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

bool text_starts(const char *text, const char *start);
/* With any of a list that ends with NULL. False for no text. */
bool text_starts_any(const char *text, const char *const *starts);

/* A copy with \n, \t or \xNN for each byte that is not part of a printable character. */
char *text_escape(const char *text);
/* A copy that a shell takes as one word, and does nothing else with. It is ASCII, in any locale. */
char *text_quote(const char *text);
/* Copies serialised JSON, with \uXXXX for what is not printable and U+FFFD for invalid bytes. */
void text_put_json(FILE *out, const char *json);

/* For escaped text: its width in columns, and how many of its bytes fit in `columns`. */
int text_width(const char *text);
size_t text_fit(const char *text, int columns);
/* The same, but up to a space, if it does not all fit and has one. */
size_t text_wrap(const char *text, int columns);
/* The longest end of escaped text that fits in `columns`. */
const char *text_tail(const char *text, int columns);

/* As 2027-01-05T10:00:02.000Z, or NULL for 0. The caller frees it. */
char *format_time(uint64_t wall_ns);
