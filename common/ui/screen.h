/* The whole screen: what it shows, and what keys do to it. It never waits for anything. */
#pragma once

#include "common/migrate/migrator.h"
#include "common/ui/browser.h"
#include "common/ui/timebar.h"

#define KEY_ESCAPE 27
#define MOST_HINTS 24

enum input_mode { INPUT_COMMANDS, INPUT_SEARCH, INPUT_TIME, INPUT_HELP, INPUT_CONFIRM };

/* What a key asks of the rest of the program. */
enum request {
	REQUEST_NOTHING,
	REQUEST_DUMP, /* The table on the screen is a new one. */
	REQUEST_REFRESH,
	REQUEST_MIGRATE, /* Start or stop moving the subject's pages. */
	REQUEST_APPLY,	 /* Carry out the advice for the subject. */
	REQUEST_MOVE,	 /* In time, as the time bar says. */
	REQUEST_QUIT,
};

struct screen {
	struct terminal terminal;
	struct browser browser;
	struct timebar timebar;
	enum input_mode mode;
	int help_line;
	bool paused, accumulating;
	/* Background notes are in the header until the user has had time to read them. */
	bool notes_read;
	uint64_t opened_ns;
	bool shows_command_lines;	 /* The last table that was drawn did. */
	const struct migrator *migrator; /* Or NULL. */
	struct focus subject;		 /* The process that the last question was about. */
	enum request question;		 /* What a yes to it asks for. */
	const char *applied; /* The lines of the last --apply, which are inert; or NULL. */

	/* Where things were drawn, for the mouse. */
	struct grid grid;
	struct hint {
		int key, end;
	} hints[MOST_HINTS];
	size_t hint_count;
};

int screen_open(struct screen *screen, const struct view *home, const struct query *first,
		struct table_builder *builder, struct error *error);
void screen_close(struct screen *screen);
/* Takes a reference of its own. */
void screen_show(struct screen *screen, struct snapshot *snapshot);
void screen_draw(struct screen *screen);

/* The next key, in lower case unless it is text; or ERR if none is waiting. */
int screen_read_key(const struct screen *screen);
enum request screen_press(struct screen *screen, int key);
