/* What keys and the mouse do. */
#include "common/ui/heatmap.h"
#include "common/ui/screen.h"

#include <limits.h>

#define KEY_RUBOUT 127
#define WHEEL_LINES 3

int screen_read_key(const struct screen *screen)
{
	const int key = wgetch(stdscr);

	if (key == '\n' || key == KEY_ENTER)
		return KEY_RETURN;
	if (key == KEY_RUBOUT || key == '\b')
		return KEY_BACKSPACE;
	return key >= 'A' && key <= 'Z' && screen->mode != INPUT_SEARCH &&
			       screen->mode != INPUT_TIME
		       ? key - 'A' + 'a'
		       : key;
}

/* How many lines a key moves by, or 0. */
static int distance_of(int key, int page)
{
	const int moves[][2] = { { KEY_UP, -1 },
				 { KEY_DOWN, 1 },
				 { KEY_PPAGE, -page },
				 { KEY_NPAGE, page },
				 { KEY_HOME, -INT_MAX / 2 },
				 { KEY_END, INT_MAX / 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		if (moves[i][0] == key)
			return moves[i][1];
	return 0;
}

static void move_by(struct screen *screen, int lines)
{
	struct browser *browser = &screen->browser;
	const struct window *window = browser_window(browser);
	const ptrdiff_t at = (ptrdiff_t)window->cursor.selected;
	const bool matrix = browser->shown && window->query.view->shape == SHAPE_MATRIX;

	if (screen->mode == INPUT_HELP)
		screen->help_line += lines;
	else
		browser_select(
			browser,
			at + lines * (matrix ? (ptrdiff_t)heatmap_across(&browser->table) : 1));
}

static void edit(struct screen *screen, int key, char *text, size_t size)
{
	size_t length = strlen(text);

	if (key == KEY_RETURN || key == KEY_ESCAPE)
		screen->mode = INPUT_COMMANDS;
	if (key == KEY_ESCAPE) {
		length = 0;
	} else if (key == KEY_BACKSPACE) {
		/* A whole character: its continuation bytes, and then its first. */
		while (length && (text[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < size) {
		text[length++] = (char)key;
	}
	text[length] = 0;
}

static void edit_search(struct screen *screen, int key)
{
	struct query *query = &browser_window(&screen->browser)->query;

	edit(screen, key, query->search, sizeof(query->search));
	browser_rearrange(&screen->browser);
}

static enum request move_in_time(struct screen *screen, enum time_move move)
{
	screen->timebar.move = move;
	return move && screen->timebar.shown ? REQUEST_MOVE : REQUEST_NOTHING;
}

static enum request edit_time(struct screen *screen, int key)
{
	struct timebar *bar = &screen->timebar;

	edit(screen, key, bar->typed, sizeof(bar->typed));
	return move_in_time(screen, key == KEY_RETURN && *bar->typed ? MOVE_TO_TYPED : MOVE_NONE);
}

static enum time_move move_of(int key)
{
	static const struct {
		int key;
		enum time_move move;
	} moves[] = {
		{ ',', MOVE_BACK },	     { KEY_LEFT, MOVE_BACK }, { '.', MOVE_ON },
		{ KEY_RIGHT, MOVE_ON },	     { '{', MOVE_FAR_BACK },  { '}', MOVE_FAR_ON },
		{ '^', MOVE_FIRST },	     { '$', MOVE_LAST },      { '[', MOVE_EARLIER_FINDING },
		{ ']', MOVE_LATER_FINDING }, { '*', MOVE_WORST }
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		if (moves[i].key == key)
			return moves[i].move;
	return MOVE_NONE;
}

static enum request sort_by(struct screen *screen, enum column_id column)
{
	struct query *query = &browser_window(&screen->browser)->query;

	if (!screen->grid.count || !screen->browser.shown)
		return REQUEST_NOTHING;
	query->reversed = column == screen->browser.table.sorted_by && !query->reversed;
	query->sort = column;
	browser_rearrange(&screen->browser);
	return REQUEST_DUMP;
}

static enum request sort_beside(struct screen *screen, bool right)
{
	const struct grid *grid = &screen->grid;
	size_t at = 0;

	if (!grid->count)
		return REQUEST_NOTHING;
	while (at < grid->count &&
	       grid->columns[at].slot->column != screen->browser.table.sorted_by)
		at++;
	at = at == grid->count ? 0 : (at + (right ? 1 : grid->count - 1)) % grid->count;
	return sort_by(screen, grid->columns[at].slot->column);
}

/* Returns whether the key means something for the shape of this view. */
static bool press_in_shape(struct screen *screen, int key)
{
	struct browser *browser = &screen->browser;
	const struct window *window = browser_window(browser);
	const struct row *row = browser_row(browser);
	const bool sideways = key == KEY_LEFT || key == KEY_RIGHT;

	if (window->query.view->shape == SHAPE_TREE && row && (sideways || key == KEY_RETURN))
		browser_fold(browser, sideways ? key == KEY_RIGHT : !row->open);
	else if (window->query.view->shape == SHAPE_MATRIX && sideways)
		browser_select(browser,
			       (ptrdiff_t)window->cursor.selected + (key == KEY_RIGHT ? 1 : -1));
	else
		return false;
	return true;
}

static bool navigate(struct browser *browser, int key)
{
	static const enum chain_event events[] = { CHAIN_RMA, CHAIN_LMA, CHAIN_CYCLES,
						   CHAIN_INSTRUCTIONS, CHAIN_ACCESS };

	if (key == 'h')
		return browser_return_to(browser, 1);
	if (key == 'b' || key == KEY_ESCAPE || key == KEY_BACKSPACE)
		return browser_return_to(browser, browser->windows.count - 1);
	if (key == 'g')
		return browser_regroup(browser);
	if (key >= '1' && key <= '5')
		return browser_rank(browser, key - '1') ||
		       browser_choose_event(browser, events[key - '1']);
	return browser_go(browser, route_find(browser_window(browser)->query.view, key));
}

static enum request command(struct screen *screen, int key)
{
	const struct query *query = &browser_window(&screen->browser)->query;

	switch (key) {
	case 'q':
		return REQUEST_QUIT;
	case 'r':
		return REQUEST_REFRESH;
	case ' ':
		screen->paused = !screen->paused;
		break;
	case 'a':
		screen->accumulating = !screen->accumulating;
		break;
	case '?':
	case KEY_F(1):
		screen->mode = screen->browser.shown ? INPUT_HELP : INPUT_COMMANDS;
		screen->help_line = 0;
		screen->notes_read |= screen->mode == INPUT_HELP;
		break;
	case '/':
		if (query->view->shape != SHAPE_MATRIX && query->view->shape != SHAPE_UPRIGHT)
			screen->mode = INPUT_SEARCH;
		break;
	case 'x':
	case '!':
		screen->question = key == 'x' ? REQUEST_MIGRATE : REQUEST_APPLY;
		if ((key == 'x' || query->view->offers_actions) &&
		    browser_process(&screen->browser, &screen->subject))
			screen->mode = INPUT_CONFIRM;
		break;
	case '@':
		/* Where there can be no move, to ask for one gets the reason. */
		if (!screen->timebar.seeks)
			return move_in_time(screen, MOVE_TO_TYPED);
		screen->mode = INPUT_TIME;
		*screen->timebar.typed = 0;
		break;
	case '<':
	case '>':
		return sort_beside(screen, key == '>');
	case '-':
		return sort_by(screen, screen->browser.table.sorted_by);
	default:
		if (key == KEY_ESCAPE && *query->search)
			edit_search(screen, key);
		else if (!press_in_shape(screen, key))
			return navigate(&screen->browser, key) ? REQUEST_DUMP
							       : move_in_time(screen, move_of(key));
	}
	return REQUEST_NOTHING;
}

static enum request press(struct screen *screen, int key)
{
	const int distance =
		distance_of(key, screen->mode == INPUT_HELP ? LINES - 2 : screen->grid.height);

	if (screen->mode == INPUT_CONFIRM && key != 'q') {
		screen->mode = INPUT_COMMANDS;
		return key == 'y' ? screen->question : REQUEST_NOTHING;
	}
	if (distance)
		move_by(screen, distance);
	else if (screen->mode == INPUT_SEARCH)
		edit_search(screen, key);
	else if (screen->mode == INPUT_TIME)
		return edit_time(screen, key);
	else if (screen->mode == INPUT_HELP && key != 'q')
		screen->mode = INPUT_COMMANDS;
	else
		return command(screen, key);
	return REQUEST_NOTHING;
}

/* A click on the selected row opens it. */
static enum request click(struct screen *screen, int x, int y)
{
	const struct cursor *cursor = &browser_window(&screen->browser)->cursor;
	const struct grid *grid = &screen->grid;
	const size_t position = cursor->first + (size_t)(y - grid->top);

	*screen->timebar.message.text = 0;
	for (size_t i = 0; y == LINES - 1 && i < screen->hint_count; i++)
		if (x < screen->hints[i].end)
			return press(screen, screen->hints[i].key);
	if (screen->mode == INPUT_COMMANDS && timebar_click(&screen->timebar, x, y))
		return move_in_time(screen, MOVE_TO_CLICKED);
	if (screen->mode >= INPUT_TIME || y == LINES - 1 || !grid->count)
		return REQUEST_NOTHING;
	for (size_t i = 0; y == grid->top - 1 && i < grid->count; i++)
		if (x <= grid->columns[i].x + grid->columns[i].width)
			return sort_by(screen, grid->columns[i].slot->column);
	if (y < grid->top || y >= grid->top + grid->height ||
	    position >= screen->browser.table.rows.count)
		return REQUEST_NOTHING;
	if (position == cursor->selected)
		return command(screen, KEY_RETURN);
	browser_select(&screen->browser, (ptrdiff_t)position);
	return REQUEST_NOTHING;
}

enum request screen_press(struct screen *screen, int key)
{
	MEVENT mouse;

	if (key != KEY_MOUSE && key != KEY_RESIZE)
		*screen->timebar.message.text = 0;
	if (key != KEY_MOUSE)
		return key == KEY_RESIZE ? REQUEST_NOTHING : press(screen, key);
	if (getmouse(&mouse) != OK)
		return REQUEST_NOTHING;
	if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		move_by(screen, mouse.bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES);
	return mouse.bstate & BUTTON1_PRESSED ? click(screen, mouse.x, mouse.y) : REQUEST_NOTHING;
}
