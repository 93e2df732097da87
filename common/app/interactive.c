#include "common/app/interactive.h"

#include "common/app/apply_child.h"
#include "common/app/migration.h"
#include "common/app/travel.h"
#include "common/ui/idle.h"
#include "common/ui/screen.h"
#include "common/views/views.h"

#include <poll.h>

/* To be stopped and continued takes longer than this. */
#define STOP_NS NS_PER_MS
#define SIGNAL_WAIT_MS 200

/* Input that never ends must not keep signals and snapshots waiting. */
#define KEYS_AT_ONCE 64

struct session {
	struct run *run;
	struct screen screen;
	struct travel travel;
	int input;	       /* -1 once it has ended. */
	bool more_keys;	       /* ncurses may hold some that poll() cannot see. */
	bool dump_due;	       /* The window is to be dumped, once its names have been looked up. */
	bool finished;	       /* The last snapshot has been shown. */
	struct snapshot *held; /* The latest, while the screen is paused. */
	struct apply_child applier;
	struct error *error;
};

/* Unless it is `urgent`, it waits for what is being looked up. */
static int dump_window(struct session *session, bool urgent)
{
	const struct browser *browser = &session->screen.browser;
	struct table whole = browser->table;
	int status;

	if (!session->dump_due || !browser->shown ||
	    (!urgent && lookups_are_pending(session->run->builder.lookups)))
		return 0;
	session->dump_due = false;
	if (!session->run->dump.wanted)
		return 0;
	if (idle_rows_listed(&whole) < 0)
		return run_dump(session->run, &whole, session->error);
	/* The dump has the idle rows too. */
	memset(&whole.rows, 0, sizeof(whole.rows));
	table_arrange(&whole, &browser->table.query);
	status = run_dump(session->run, &whole, session->error);
	vec_free(&whole.rows);
	return status;
}

static void toggle_migration(struct session *session)
{
	struct migrator *migrator = migration_begin(session->run);
	struct screen *screen = &session->screen;
	const uint64_t process = screen->subject.process;

	migrator_include(migrator, process, !migrator_includes(migrator, process));
	screen->migrator = migrator;
	/* Sums from before a move would hide what it did. */
	screen->accumulating = false;
}

static int take_key(struct session *session, int key)
{
	struct run *run = session->run;
	struct membuf buffer;
	enum request request;
	int status = dump_window(session, true);

	if (status == 0 && run->dump.wanted) {
		print_dump_key(membuf_open(&buffer), key);
		status = outfile_send(&run->dump, &buffer, run->signals.quit, session->error);
	}
	if (status)
		return status;
	request = screen_press(&session->screen, key);
	if (request == REQUEST_QUIT)
		signals_quit(&run->signals);
	else if (request == REQUEST_MOVE)
		travel_move(&session->travel, session->screen.timebar.move);
	else if (request == REQUEST_REFRESH && session->travel.moved)
		session->travel.play_at = 0;
	else if (request == REQUEST_REFRESH)
		feed_refresh(&run->feed);
	else if (request == REQUEST_MIGRATE)
		toggle_migration(session);
	else if (request == REQUEST_APPLY)
		apply_child_start(&session->applier, run->options, session->screen.subject.pid);
	session->dump_due |= request == REQUEST_DUMP;
	return request == REQUEST_QUIT ? -EINTR : 0;
}

static int take_keys(struct session *session, short events)
{
	int count = 0, status = 0;

	for (int key;
	     !status && count < KEYS_AT_ONCE && (key = screen_read_key(&session->screen)) != ERR;
	     count++)
		status = take_key(session, key);
	session->more_keys = count == KEYS_AT_ONCE;
	if (!count && events && (events & ~POLLIN || !isatty(STDIN_FILENO)))
		session->input = -1;
	return status;
}

static void take_signals(struct session *session)
{
	for (int number; (number = signals_next(&session->run->signals));) {
		if (number == SIGTSTP)
			terminal_suspend();
		else if (number == SIGWINCH || number == SIGCONT)
			terminal_resize();
		else if (command_has_ended(&session->run->command))
			live_finish(session->run->feed.live);
	}
}

static int take_snapshot(struct session *session)
{
	struct snapshot *snapshot;
	int status;

	if (session->travel.moved)
		return 0;
	status = feed_take(&session->run->feed, &snapshot, session->error);
	if (snapshot) {
		migration_take(session->run, snapshot);
		snapshot_release(session->held);
		session->held = snapshot;
	}
	snapshot = session->held;
	if (status || !snapshot ||
	    (session->screen.paused && session->screen.browser.shown && !snapshot->last))
		return status;

	status = dump_window(session, true);
	check_note_run(&session->run->check, snapshot);
	session->screen.browser.doubt = session->run->check.doubt;
	screen_show(&session->screen, snapshot);
	travel_follow(&session->travel, snapshot);
	session->dump_due = true;
	if (status == 0 && snapshot->last) {
		session->screen.applied = apply_child_text(&session->applier);
		screen_draw(&session->screen);
		status = dump_window(session, true);
		session->finished = true;
	}
	snapshot_release(snapshot);
	session->held = NULL;
	return status;
}

/* What --check reads. The inventory is costly, so it is renewed only now and then. */
static void add_verdict_needs(const struct browser *browser, struct machine_request *request)
{
	request->node_states = true;
	if (!browser->verdict.text || browser->shown->topology.nodes.count < 2)
		return;
	request->inventory.background_parts |= view_advice.needs.inventory;
	request->inventory.skips_idle = !request->inventory.parts;
}

/* Shows the screen, and tells the collector and the dump what is on it. */
static int present(struct session *session)
{
	struct screen *screen = &session->screen;
	const struct query *query = &browser_window(&screen->browser)->query;
	struct collect_request request = { screen->accumulating, query->view->needs.events,
					   query->focus.pid, query->view->needs.depth };

	if (query->focus.object)
		request.depth = MAX(request.depth, DEPTH_OBJECTS);
	session->dump_due |= travel_update(&session->travel);
	screen->applied = apply_child_text(&session->applier);
	screen_draw(screen);
	run_add_needs(session->run, query, &request.machine);
	add_verdict_needs(&screen->browser, &request.machine);
	if (screen->shows_command_lines)
		request.machine.inventory.background_parts |= INVENTORY_NAMES;
	feed_request(&session->run->feed, &request,
		     session->travel.moved || (screen->paused && screen->browser.shown));
	return dump_window(session, false);
}

static int take_turn(struct session *session)
{
	enum { QUIT, OTHER, SNAPSHOT, ANSWERS, INPUT, OUTPUT, RELAY, APPLIER, SEEKER };
	const struct run *run = session->run;
	int status = present(session);
	struct pollfd ready[] = { [QUIT] = { run->signals.quit, POLLIN, 0 },
				  [OTHER] = { run->signals.other, POLLIN, 0 },
				  [SNAPSHOT] = { feed_fd(&run->feed), POLLIN, 0 },
				  [ANSWERS] = { lookups_fd(run->builder.lookups), POLLIN, 0 },
				  [INPUT] = { session->input, POLLIN, 0 },
				  [OUTPUT] = { STDOUT_FILENO, 0, 0 },
				  [RELAY] = { run->command.relay.control, POLLIN, 0 },
				  [APPLIER] = { session->applier.fd, POLLIN, 0 },
				  [SEEKER] = { travel_fd(&session->travel), POLLIN, 0 } };

	if (status)
		return status;
	lookups_fetch(run->builder.lookups);
	poll(ready, ARRAY_SIZE(ready), session->more_keys ? 0 : travel_timeout(&session->travel));
	if (ready[QUIT].revents || ready[OUTPUT].revents)
		return -EINTR;
	if (ready[RELAY].revents)
		return relay_failure(&run->command.relay, session->error);
	if (ready[APPLIER].revents)
		apply_child_read(&session->applier);
	if (ready[OTHER].revents)
		take_signals(session);
	/* Keys come first: each batch of answers rebuilds the table. */
	if (ready[INPUT].revents || session->more_keys)
		status = take_keys(session, ready[INPUT].revents);
	else if (ready[ANSWERS].revents)
		browser_learn(&session->screen.browser);
	return status ? status : take_snapshot(session);
}

/*
 * A job in the background is stopped when it takes the terminal, and again whenever it is
 * continued, too soon to see the signal that `timeout` sends with that. Returns false if it is to
 * end instead.
 */
static bool reach_foreground(const struct run *run)
{
	while (tcgetpgrp(STDOUT_FILENO) > 0 && tcgetpgrp(STDOUT_FILENO) != getpgrp()) {
		const uint64_t before = clock_now();

		raise(SIGTTOU);
		/* It was not stopped: the signal is ignored, or no shell could continue it. */
		if (clock_now() < before + STOP_NS)
			break;
		if (poll(&(struct pollfd){ run->signals.quit, POLLIN, 0 }, 1, SIGNAL_WAIT_MS) > 0)
			return false;
	}
	return true;
}

int interactive_run(struct run *run, struct error *error)
{
	struct session session = {
		.run = run, .input = STDIN_FILENO, .applier.fd = -1, .error = error
	};
	const struct query first = run_query(run, run->options->views.items[0]);
	int status;

	if (!reach_foreground(run))
		return 0;
	status = screen_open(&session.screen,
			     run->no_source && !run->feed.recall.history ? &view_placement
									 : &view_processes,
			     &first, &run->builder, error);

	session.screen.migrator = run->migrator;
	if (status == 0)
		travel_open(&session.travel, run, &session.screen);
	while (status == 0 && !session.finished)
		status = take_turn(&session);
	screen_close(&session.screen);
	travel_close(&session.travel);
	apply_child_finish(&session.applier);
	snapshot_release(session.held);
	return status;
}
