#include "common/ui/screen.h"

#include "common/ui/header.h"
#include "common/util/text.h"

#include <ctype.h>

int screen_open(struct screen *screen, const struct view *first, struct error *error)
{
	*screen = (struct screen){ 0 };
	browser_init(&screen->browser, first);
	return terminal_open(&screen->terminal, error);
}

void screen_close(struct screen *screen)
{
	terminal_close(&screen->terminal);
	browser_free(&screen->browser);
}

static void draw_hint(struct pen *pen, const char *key, const char *label)
{
	if (pen->x + text_width(key) + text_width(label) + 1 > pen->end)
		return;
	pen_put(pen, INK_STRONG, key);
	pen_printf(pen, INK_PLAIN, " %s  ", label);
}

static void draw_key_bar(const struct screen *screen)
{
	const struct view *view = browser_window(&screen->browser)->query.view;
	struct pen pen = pen_at(&screen->terminal, LINES - 1);

	draw_hint(&pen, "Q", "Quit");
	if (screen->browser.windows.count > 1)
		draw_hint(&pen, "B", "Back");
	for (const struct route *route = NULL; (route = route_next(view, route));)
		draw_hint(&pen,
			  route->key == KEY_RETURN ? "Enter"
						   : (char[]){ (char)toupper(route->key), 0 },
			  route->label);
	if (screen->browser.windows.count > 1)
		draw_hint(&pen, "H", "Home");
	else
		draw_hint(&pen, "1-5", "Sort");
	draw_hint(&pen, "R", "Refresh");
}

static void draw_window(struct screen *screen)
{
	struct browser *browser = &screen->browser;
	const struct table *table = &browser->table;
	const int top = header_draw(&screen->terminal, &browser->nodes, "");
	AUTO_FREE char *summary = table_summary(table);
	struct pen pen = pen_at(&screen->terminal, top);

	if (browser_focus_has_exited(browser))
		pen_put(&pen, INK_RAISED, "Exited. ");
	pen_put(&pen, INK_STRONG, summary);
	grid_draw(&screen->grid, &screen->terminal, table, &browser_window(browser)->cursor,
		  top + 1, LINES - 1);
	pen = pen_at(&screen->terminal, screen->grid.top);
	if (!table->rows.count && table->query.view->if_empty)
		pen_put(&pen, INK_FAINT, table->query.view->if_empty);
}

void screen_draw(struct screen *screen)
{
	struct pen pen = pen_at(&screen->terminal, 0);

	werase(stdscr);
	if (COLS < LEAST_COLUMNS || LINES < LEAST_LINES) {
		pen_put(&pen, INK_STRONG, "Terminal size is too small.");
		pen = pen_at(&screen->terminal, 1);
		pen_put(&pen, INK_PLAIN, "Please resize it to 80x24 or larger.");
	} else {
		if (screen->browser.shown)
			draw_window(screen);
		else
			pen_put(&pen, INK_STRONG, "numatop  Sampling...");
		draw_key_bar(screen);
	}
	wrefresh(stdscr);
}

int screen_read_key(void)
{
	const int key = wgetch(stdscr);

	if (key == '\n' || key == KEY_ENTER)
		return KEY_RETURN;
	return key >= 'A' && key <= 'Z' ? tolower(key) : key;
}

static bool move_selection(struct screen *screen, int key)
{
	const ptrdiff_t at = (ptrdiff_t)browser_window(&screen->browser)->cursor.selected;
	const struct {
		int key;
		ptrdiff_t position;
	} moves[] = {
		{ KEY_UP, at - 1 },
		{ KEY_DOWN, at + 1 },
		{ KEY_PPAGE, at - screen->grid.height },
		{ KEY_NPAGE, at + screen->grid.height },
		{ KEY_HOME, 0 },
		{ KEY_END, PTRDIFF_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (moves[i].key == key) {
			browser_select(&screen->browser, moves[i].position);
			return true;
		}
	}
	return false;
}

enum request screen_press(struct screen *screen, int key)
{
	struct browser *browser = &screen->browser;
	bool changed;

	if (key == 'q')
		return REQUEST_QUIT;
	if (key == 'r')
		return REQUEST_REFRESH;
	if (move_selection(screen, key))
		return REQUEST_NOTHING;

	if (key == 'h')
		changed = browser_home(browser);
	else if (key == 'b')
		changed = browser_back(browser);
	else if (key >= '1' && key <= '5')
		changed = browser_rank(browser, key - '1');
	else
		changed = browser_go(browser, route_find(browser_window(browser)->query.view, key));
	return changed ? REQUEST_DUMP : REQUEST_NOTHING;
}
