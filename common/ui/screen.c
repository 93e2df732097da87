#include "common/ui/screen.h"

#include "common/advice/wording.h"
#include "common/ui/header.h"
#include "common/ui/heatmap.h"
#include "common/ui/help.h"
#include "common/ui/idle.h"
#include "common/util/fatal.h"
#include "common/util/text.h"

#define NOTES_READING_NS (10 * NS_PER_S)
/* The step that was kept, the result, and the UNDO and KEEP commands. */
#define MOST_APPLIED_LINES 4

int screen_open(struct screen *screen, const struct view *home, const struct query *first,
		struct table_builder *builder, struct error *error)
{
	*screen = (struct screen){ .opened_ns = clock_now() };
	browser_init(&screen->browser, home, first, builder);
	return terminal_open(&screen->terminal, error);
}

void screen_close(struct screen *screen)
{
	terminal_close(&screen->terminal);
	browser_free(&screen->browser);
	vec_free(&screen->timebar.points);
}

/* Notes leave with new figures, so that rows never move while nothing else does. */
void screen_show(struct screen *screen, struct snapshot *snapshot)
{
	if (screen->browser.shown && clock_now() - screen->opened_ns > NOTES_READING_NS)
		screen->notes_read = true;
	browser_show(&screen->browser, snapshot);
}

static void draw_hint(struct screen *screen, struct pen *pen, int key, const char *name,
		      const char *label)
{
	if (pen->x + text_width(name) + text_width(label) + 1 > pen->end ||
	    screen->hint_count == MOST_HINTS) {
		pen->end = 0;
		return;
	}
	pen_put(pen, INK_STRONG, name);
	pen_printf(pen, INK_LABEL, " %s  ", label);
	screen->hints[screen->hint_count++] = (struct hint){ key, pen->x };
}

static void draw_commands(struct screen *screen, struct pen *pen)
{
	const struct query *query = &browser_window(&screen->browser)->query;
	const struct snapshot *shown = screen->browser.latest;
	const bool home = screen->browser.windows.count == 1;

	draw_hint(screen, pen, 'q', "Q", "Quit");
	draw_hint(screen, pen, '?', "?", "Help");
	if (!home)
		draw_hint(screen, pen, 'b', "B", "Back");
	if (screen->timebar.seeks) {
		draw_hint(screen, pen, '.', ",.", "Step");
		draw_hint(screen, pen, '[', "[]", "Finding");
		draw_hint(screen, pen, '*', "*", "Worst");
		draw_hint(screen, pen, '@', "@", "Time");
	}
	if (query->view->shape == SHAPE_TREE)
		draw_hint(screen, pen, KEY_RETURN, "Enter", "Fold");
	if (query->view->shape == SHAPE_TREE && !query->focus.area)
		draw_hint(screen, pen, '5', "1-5", "RMA/LMA/Cycle/IR/Access");
	if (!home && browser_regroups_in_place(&screen->browser))
		draw_hint(screen, pen, 'g', "G", "Group");
	if (query->view->offers_actions && !(shown && shown->origin.recorded)) {
		draw_hint(screen, pen, '!', "!", "Apply");
		draw_hint(screen, pen, 'x', "X", "Migrate");
	}
	for (const struct route *route = NULL; (route = route_next(query->view, route));)
		if (!shown || (route_has_figures(route, shown) &&
			       route_leads_from(route, browser_row(&screen->browser))))
			draw_hint(screen, pen, route->key, route_key_name(route).text,
				  route->label);
	draw_hint(screen, pen, home ? 'g' : 'h', home ? "G" : "H", home ? "Group" : "Home");
	if (screen->grid.count) {
		draw_hint(screen, pen, '/', "/", "Search");
		draw_hint(screen, pen, '>', "<>", "Sort");
	}
	draw_hint(screen, pen, 'a', "A", "Accumulate");
	draw_hint(screen, pen, ' ', "Space", "Pause");
}

static bool is_migrating(const struct screen *screen, uint64_t process)
{
	return screen->migrator && migrator_includes(screen->migrator, process);
}

static void draw_question(struct screen *screen, struct pen *pen)
{
	const struct focus *subject = &screen->subject;
	AUTO_FREE char *name = text_escape(subject->name);
	const char *verb = is_migrating(screen, subject->process) ? "Stop moving the hot pages of"
								  : "Move the hot pages of";

	pen_printf(pen, INK_RAISED, "%s %.*s (%d) and its service? ",
		   screen->question == REQUEST_APPLY ? "Apply the advice to" : verb,
		   (int)text_fit(name, 15), name, subject->pid);
	draw_hint(screen, pen, 'y', "Y", "Yes");
	draw_hint(screen, pen, KEY_ESCAPE, "Esc", "No");
}

static void draw_line(const struct screen *screen, int y, enum ink ink, const char *text)
{
	AUTO_FREE char *inert = text_escape(text);
	struct pen pen = pen_at(&screen->terminal, y);

	pen_put(&pen, ink, inert);
}

static void draw_time_prompt(struct screen *screen, struct pen *pen)
{
	AUTO_FREE char *typed = text_escape(screen->timebar.typed);

	pen_printf(pen, INK_SORTED, "Go to: %s_", typed);
	pen_put(pen, INK_PLAIN, " ");
	draw_hint(screen, pen, KEY_RETURN, "Enter", "Go");
	draw_hint(screen, pen, KEY_ESCAPE, "Esc", "Cancel");
	pen_put_right(pen, INK_FAINT, "03:10, 2026-12-30 03:10 or seconds");
}

static void draw_key_bar(struct screen *screen)
{
	AUTO_FREE char *search = text_escape(browser_window(&screen->browser)->query.search);
	struct pen pen = pen_at(&screen->terminal, LINES - 1);

	screen->hint_count = 0;
	if (*screen->timebar.message.text) {
		draw_line(screen, pen.y, INK_RAISED, screen->timebar.message.text);
		return;
	}
	if (screen->mode == INPUT_TIME) {
		draw_time_prompt(screen, &pen);
		return;
	}
	if (screen->mode == INPUT_CONFIRM) {
		draw_question(screen, &pen);
		return;
	}
	if (screen->mode == INPUT_HELP) {
		draw_hint(screen, &pen, KEY_ESCAPE, "Esc", "Close");
		draw_hint(screen, &pen, KEY_NPAGE, "Up/Down/PgDn", "Scroll");
		return;
	}
	if (screen->mode == INPUT_SEARCH || *search) {
		pen_printf(&pen, INK_SORTED, "Search: %s%s", search,
			   screen->mode == INPUT_SEARCH ? "_" : "");
		pen_put(&pen, INK_PLAIN, " ");
		draw_hint(screen, &pen, KEY_ESCAPE, "Esc", "Clear");
	}
	if (screen->mode == INPUT_SEARCH)
		draw_hint(screen, &pen, KEY_RETURN, "Enter", "Keep");
	else
		draw_commands(screen, &pen);
}

static const char *state_of(const struct screen *screen)
{
	if (screen->paused)
		return "PAUSED";
	if (screen->browser.builder->baseline)
		return "LATER RUN";
	if (screen->accumulating)
		return "ACCUMULATING";
	return screen->timebar.of_history ? "HISTORY" : "";
}

/* Against the right end, which it then moves. */
static void draw_notes_left(struct pen *pen, size_t count)
{
	AUTO_FREE char *text = xasprintf("?: %zu note%s", count, count == 1 ? "" : "s");
	struct pen right = *pen;

	if (!count || pen->x + text_width(text) >= pen->end)
		return;
	right.x = pen->end - text_width(text);
	pen->end = right.x - 1;
	pen_put(&right, INK_LABEL, text);
}

/* Returns the line after it. */
static int draw_summary(const struct screen *screen, int y, size_t notes_left)
{
	const struct browser *browser = &screen->browser;
	const struct table *table = &browser->table;
	AUTO_FREE char *summary = table_summary(table);
	struct pen pen = pen_at(&screen->terminal, y++);
	const int listed = idle_rows_listed(table);

	if (browser_focus_has_exited(browser))
		pen_put(&pen, INK_RAISED, "Exited. ");
	else if (browser_focus_is_absent(browser))
		pen_put(&pen, INK_RAISED, "Not seen then. ");
	pen_put(&pen, INK_STRONG, summary);
	if (listed >= 0)
		pen_printf(&pen, INK_PLAIN, "; %d %s", listed,
			   *table->query.search || table->query.focus.group ? "listed" : "active");
	draw_notes_left(&pen, notes_left);
	if (lookups_are_pending(browser->builder->lookups) && !table->query.view->renews_answers)
		pen_put_right(&pen, INK_FAINT, "...");
	if (table->subtitle)
		draw_line(screen, y++, INK_STRONG, table->subtitle);
	/* What a history lacks, the recording has. */
	if (screen->timebar.sums_steps && !screen->timebar.of_history && table->notice)
		draw_line(
			screen, y++, INK_RAISED,
			"A sum of steps lacks the recording's details. A returns to single steps.");
	else if (browser->summary == table->snapshot && !screen->timebar.of_history &&
		 (table->notice && (table->rows.count || !table->query.view->in_history)))
		draw_line(screen, y++, INK_RAISED,
			  "This is a summary, without the recording's details.");
	else if (table->notice)
		draw_line(screen, y++, INK_RAISED, table->notice);
	return y;
}

/* What migration is doing for the selected process, or else the verdict. Returns the line that
 * it took. */
static int draw_last_word(const struct screen *screen, int bottom)
{
	struct focus selected;

	if (browser_process(&screen->browser, &selected) &&
	    is_migrating(screen, selected.process)) {
		AUTO_FREE char *status = migrator_status(screen->migrator, selected.process);
		struct pen pen = pen_at(&screen->terminal, --bottom);

		pen_put(&pen, INK_GOOD, status);
	} else if (screen->browser.verdict.text) {
		verdict_line_draw(&screen->browser.verdict, pen_at(&screen->terminal, --bottom));
	}
	return bottom;
}

/* Its last few lines, upwards from `bottom`. Returns the first that they took. */
static int draw_applied(const struct screen *screen, int bottom)
{
	AUTO_FREE char *text = xstrdup(screen->applied);

	for (int count = 0; text && *text && count < MOST_APPLIED_LINES;) {
		char *end = strrchr(text, '\n');
		const char *line = end ? end + 1 : text;

		if (*line) {
			draw_line(screen, --bottom, INK_GOOD, line);
			count++;
		}
		*(end ?: text) = 0;
	}
	return bottom;
}

/* Upwards from `bottom`, in at most so many lines. Returns the first that they took. */
static int draw_unadvised(const struct screen *screen, int bottom, int room)
{
	const struct advice *advice = screen->browser.table.inputs.advice;
	const int top = bottom - (advice ? CLAMP(room, 0, (int)advice->unadvised.count) : 0);

	for (int y = top; advice && y < bottom; y++) {
		const struct unadvised *each = &advice->unadvised.items[y - top];
		AUTO_FREE char *text = wording_of_unadvised(advice, each);
		AUTO_FREE char *line =
			xasprintf("%s (%d): %s", unadvised_name(each), unadvised_pid(each), text);

		draw_line(screen, y, INK_FAINT, line);
	}
	return top;
}

static void draw_window(struct screen *screen)
{
	const struct table *table = &screen->browser.table;
	const struct view *view = table->query.view;
	struct cursor *cursor = &browser_window(&screen->browser)->cursor;
	size_t notes_left;
	const int of_time = timebar_draw(&screen->timebar, &screen->terminal, table->snapshot);
	const int below_header = header_draw(&screen->terminal, &screen->browser.nodes, of_time,
					     state_of(screen), !screen->notes_read, &notes_left);
	const int top = draw_summary(screen, below_header, notes_left);
	const int above = draw_last_word(screen, LINES - 1);
	const int last = view->offers_actions ? draw_applied(screen, above) : above;
	const int bottom =
		draw_unadvised(screen, last, table->rows.count ? (last - top) / 8 : last - top - 3);

	if (view->shape == SHAPE_MATRIX)
		heatmap_draw(&screen->grid, &screen->terminal, table, cursor, top, bottom);
	else
		grid_draw(&screen->grid, &screen->terminal, table, cursor, top, bottom);
	screen->shows_command_lines = grid_has_column(&screen->grid, COL_PROCESS_CMDLINE);
	if (!table->rows.count && *table->query.search)
		draw_line(screen, screen->grid.top, INK_FAINT, "Nothing matches the search.");
	else if (!table->rows.count && !table->notice && view->if_empty)
		draw_line(screen, screen->grid.top, INK_FAINT, view->if_empty);
}

void screen_draw(struct screen *screen)
{
	werase(stdscr);
	if (COLS < LEAST_COLUMNS || LINES < LEAST_LINES) {
		draw_line(screen, 0, INK_STRONG, "Terminal size is too small.");
		draw_line(screen, 1, INK_PLAIN, "Please resize it to 80x24 or larger.");
	} else {
		if (!screen->browser.shown)
			draw_line(screen, 0, INK_STRONG, "numatop  Sampling...");
		else if (screen->mode == INPUT_HELP)
			help_draw(&screen->terminal, &screen->browser.table, screen->browser.latest,
				  screen->timebar.seeks, &screen->help_line);
		else
			draw_window(screen);
		draw_key_bar(screen);
	}
	fatal_defer();
	wrefresh(stdscr);
	fatal_allow();
}
