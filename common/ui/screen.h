/* The whole screen: what it shows, and what keys do to it. It never waits for anything. */
#pragma once

#include "common/ui/browser.h"

struct screen {
	struct terminal terminal;
	struct browser browser;
	struct grid grid;
};

/* What a key asks of the rest of the program. */
enum request {
	REQUEST_NOTHING,
	REQUEST_DUMP, /* The table on the screen is a new one. */
	REQUEST_REFRESH,
	REQUEST_QUIT,
};

int screen_open(struct screen *screen, const struct view *first, struct error *error);
void screen_close(struct screen *screen);
void screen_draw(struct screen *screen);

/* The next key in lower case, or ERR if none is waiting. */
int screen_read_key(void);
enum request screen_press(struct screen *screen, int key);
