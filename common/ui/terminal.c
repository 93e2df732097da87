#include "common/ui/terminal.h"

#include "common/util/fatal.h"
#include "common/util/text.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 25

static const struct {
	attr_t mono, colour;
	int foreground, background;
	int shade; /* A better background, where there are 256 colours. */
} styles[INK_COUNT] = {
	[INK_PLAIN] = { A_NORMAL, A_NORMAL, -1, -1 },
	[INK_FAINT] = { A_DIM, A_DIM, -1, -1 },
	[INK_STRONG] = { A_BOLD, A_BOLD, -1, -1 },
	[INK_LABEL] = { A_NORMAL, A_NORMAL, COLOR_CYAN, -1 },
	[INK_GOOD] = { A_NORMAL, A_NORMAL, COLOR_GREEN, -1 },
	[INK_RAISED] = { A_BOLD, A_BOLD, COLOR_YELLOW, -1 },
	[INK_HIGH] = { A_BOLD | A_UNDERLINE, A_BOLD, COLOR_RED, -1 },
	[INK_HEADING] = { A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_CYAN },
	[INK_SORTED] = { A_UNDERLINE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_GREEN },
	[INK_SELECTED] = { A_REVERSE, A_REVERSE, -1, -1 },
	[INK_LOCAL_HEAT] = { A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_WHITE, 194 },
	[INK_LOCAL_HEAT + 1] = { A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_CYAN, 114 },
	[INK_LOCAL_HEAT + 2] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 34 },
	[INK_REMOTE_HEAT] = { A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_WHITE, 223 },
	[INK_REMOTE_HEAT + 1] = { A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 214 },
	[INK_REMOTE_HEAT + 2] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_RED, 203 },
};

static int unknown_terminal(struct error *error)
{
	const char *name = getenv("TERM");

	if (!name || !*name)
		return error_set(error, ENOTTY, "TERM is not set. Set it, or use --batch.");
	return error_set(error, ENOTTY, "Unknown terminal '%s'. Correct TERM, or use --batch.",
			 name);
}

int terminal_check(struct error *error)
{
	int status;

	if (!getenv("TERM") || setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return unknown_terminal(error);
	del_curterm(cur_term);
	return 0;
}

static void choose_inks(struct terminal *terminal)
{
	const char *refusal = getenv("NO_COLOR");
	const bool colour = !(refusal && *refusal) && has_colors() && start_color() == OK &&
			    use_default_colors() == OK;

	for (int ink = 0; ink < INK_COUNT; ink++) {
		terminal->inks[ink] = colour ? styles[ink].colour : styles[ink].mono;
		if (colour && styles[ink].foreground >= 0) {
			init_extended_pair(ink, styles[ink].foreground,
					   COLORS >= 256 && styles[ink].shade
						   ? styles[ink].shade
						   : styles[ink].background);
			terminal->inks[ink] |= (attr_t)COLOR_PAIR(ink);
		}
	}
}

static void guard(const struct termios *modes)
{
	const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	/* It starts by turning off the reports of the mouse. */
	char reset[128] = "\033[?1000l";

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *code = tigetstr(capabilities[i]);
		const size_t used = strlen(reset);

		if (code)
			snprintf(reset + used, sizeof(reset) - used, "%s", code);
	}
	fatal_guard_terminal(STDOUT_FILENO, modes, reset);
}

int terminal_open(struct terminal *terminal, struct error *error)
{
	struct termios modes = { 0 };

	tcgetattr(STDOUT_FILENO, &modes);
	fatal_defer();
	/* newterm() changes the modes, and may run out of memory after that. */
	fatal_guard_terminal(STDOUT_FILENO, &modes, "");
	terminal->screen = newterm(NULL, stdout, stdin);
	if (!terminal->screen) {
		fatal_restore_terminal();
		fatal_allow();
		return unknown_terminal(error);
	}
	guard(&modes);
	cbreak();
	noecho();
	nonl();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	mouseinterval(0);
	choose_inks(terminal);
	fatal_allow();
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	if (!terminal->screen)
		return;
	flushinp();
	endwin();
	fatal_release_terminal();
	delscreen(terminal->screen);
	terminal->screen = NULL;
}

void terminal_resize(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(stdscr, TRUE);
}

void terminal_suspend(void)
{
	endwin();
	raise(SIGSTOP);
	terminal_resize();
}

struct pen pen_at(const struct terminal *terminal, int y)
{
	return (struct pen){ terminal, y, 0, COLS };
}

void pen_put(struct pen *pen, enum ink ink, const char *text)
{
	AUTO_FREE char *fitting = xcheck(strndup(text, text_fit(text, pen->end - pen->x)));

	if (!*fitting || wmove(stdscr, pen->y, pen->x) != OK)
		return;
	wattrset(stdscr, (int)pen->terminal->inks[ink]);
	waddstr(stdscr, fitting);
	pen->x += text_width(fitting);
}

void pen_printf(struct pen *pen, enum ink ink, const char *format, ...)
{
	char text[2048];

	FORMAT_INTO(text, format);
	pen_put(pen, ink, text);
}

void pen_fill(struct pen *pen, enum ink ink, int x)
{
	if (x > pen->x)
		pen_printf(pen, ink, "%*s", x - pen->x, "");
}

void pen_put_right(struct pen *pen, enum ink ink, const char *text)
{
	const int x = pen->end - text_width(text);

	if (x <= pen->x)
		return;
	pen->x = x;
	pen_put(pen, ink, text);
}

enum ink ink_for(struct value value)
{
	if (!value.known || value.thin)
		return INK_FAINT;
	if (value.alarm == ALARM_NONE)
		return INK_PLAIN;
	return value.alarm == ALARM_HIGH ? INK_HIGH : INK_RAISED;
}
