/* ncurses: taking the terminal, giving it back, and drawing text that never wraps. */
#pragma once

#include "common/table/column.h"
#include "common/util/error.h"

#define NCURSES_NOMACROS
#include <curses.h>

#define LEAST_COLUMNS 80
#define LEAST_LINES 24
#define HEAT_STEPS 3

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_STRONG,
	INK_LABEL,
	INK_GOOD,
	INK_RAISED,
	INK_HIGH,
	INK_HEADING,
	INK_SORTED,
	INK_SELECTED,
	INK_LOCAL_HEAT, /* HEAT_STEPS of each, from cool to hot. */
	INK_REMOTE_HEAT = INK_LOCAL_HEAT + HEAT_STEPS,
	INK_COUNT = INK_REMOTE_HEAT + HEAT_STEPS
};

struct terminal {
	SCREEN *screen;
	attr_t inks[INK_COUNT];
};

/* Fails, with the terminal untouched, if TERM does not describe one. */
int terminal_check(struct error *error);
int terminal_open(struct terminal *terminal, struct error *error);
/* Discards unread keys, so that they do not reach the shell. */
void terminal_close(struct terminal *terminal);
void terminal_resize(void);
/* Stops the program, with the terminal restored until it is continued. */
void terminal_suspend(void);

/* Draws left to right along one line. Text has to be escaped, and is cut at `end`. */
struct pen {
	const struct terminal *terminal;
	int y, x, end;
};

struct pen pen_at(const struct terminal *terminal, int y);
void pen_put(struct pen *pen, enum ink ink, const char *text);
void pen_printf(struct pen *pen, enum ink ink, const char *format, ...) PRINTF(3, 4);
/* Spaces up to column `x`. */
void pen_fill(struct pen *pen, enum ink ink, int x);
/* Against the right end, if there is room. */
void pen_put_right(struct pen *pen, enum ink ink, const char *text);

enum ink ink_for(struct value value);
