#include "common/ui/browser.h"

#include "common/advice/wording.h"
#include "common/table/past.h"
#include "common/ui/idle.h"

#include "common/views/views.h"

#define DEFAULT_RANKING 4
#define MOST_WINDOWS 64

struct window *browser_window(const struct browser *browser)
{
	return vec_last(&browser->windows);
}

const struct row *browser_row(const struct browser *browser)
{
	const size_t selected = browser_window(browser)->cursor.selected;

	return browser->shown && selected < browser->table.rows.count
		       ? browser->table.rows.items[selected]
		       : NULL;
}

/* After the rows have been arranged: hides the idle ones, and finds the selected one again. */
static void settle_rows(struct browser *browser)
{
	struct window *window = browser_window(browser);
	struct table *table = &browser->table;

	idle_rows_hide(table, window->follows ? window->followed : 0);
	for (size_t i = 0; window->follows && i < table->rows.count; i++)
		if (table->rows.items[i]->key == window->followed)
			window->cursor.selected = i;
	window->cursor.selected = MIN(window->cursor.selected, MAX(table->rows.count, 1) - 1);
}

bool browser_focus_has_exited(const struct browser *browser)
{
	return browser->shown &&
	       focus_has_exited(&browser_window(browser)->query.focus, browser->shown);
}

bool browser_focus_is_absent(const struct browser *browser)
{
	const uint64_t process = browser_window(browser)->query.focus.process;

	/* A service's stored findings and functions go by the name of its root, which may be idle.
	 */
	return browser->summary && process &&
	       !(browser->shown->past && browser->table.rows.count) &&
	       snapshot_find_process(browser->latest, process) == SIZE_MAX;
}

bool browser_process(const struct browser *browser, struct focus *process)
{
	const struct row *row = browser_row(browser);

	if (!browser->shown || browser->shown->origin.recorded)
		return false;
	*process = browser_window(browser)->query.focus;
	if (row && row->process) {
		*process =
			(struct focus){ .process = row->process->serial, .pid = row->process->id };
		snprintf(process->name, sizeof(process->name), "%s", row->process->name);
	}
	return process->process &&
	       !focus_has_exited(&(struct focus){ .process = process->process }, browser->shown);
}

/* The stack of windows moves as it grows, so these are set on each use. */
static const struct query *query_of(struct browser *browser)
{
	struct window *window = browser_window(browser);

	window->query.on_screen = true;
	window->query.folds = &window->folds;
	window->query.trends = &browser->trends;
	return &window->query;
}

/*
 * Advice also rests on the intervals before, which a jump leaves out. So the stored findings hold,
 * and the details add their commands only if they show the same causes.
 */
static struct snapshot *choose_for_advice(struct browser *browser)
{
	const struct advice *advice;
	uint64_t stored = 0, found = 0;

	if (browser->latest->past)
		return browser->latest;
	vec_each(result, &browser->summary->past->results)
		stored += result->kind == RESULT_FINDING ? hash_text(0, result->label) : 0;
	advice = builder_advise(browser->builder, browser->latest, &(struct query){ 0 });
	vec_each(each, &advice->advised)
		found += hash_text(0, cause_name(each->workload->finding->symptom.cause));
	vec_each(each, &advice->machine)
		found += hash_text(0, cause_name(each->cause));
	return stored && found == stored ? browser->latest : browser->summary;
}

/* A task that has exited leaves its last figures up, unless the user has chosen the time. */
static struct snapshot *choose_snapshot(struct browser *browser, const struct view *view)
{
	if (!browser->summary)
		return browser_focus_has_exited(browser) ? browser->shown : browser->latest;
	return view->needs.advice ? choose_for_advice(browser) : browser->latest;
}

static void rebuild(struct browser *browser)
{
	struct snapshot *snapshot =
		snapshot_hold(choose_snapshot(browser, browser_window(browser)->query.view));

	table_free(&browser->table);
	snapshot_release(browser->shown);
	browser->shown = snapshot;
	verdict_line_free(&browser->verdict);
	if (!snapshot)
		return;
	if (browser->windows.count == 1)
		verdict_line_make(&browser->verdict, browser->builder,
				  choose_snapshot(browser, &view_advice), browser->doubt);
	builder_build(browser->builder, &browser->table, snapshot, query_of(browser));
	settle_rows(browser);
}

static enum column_id ranked_column(const struct view *view, int ranking)
{
	return view->rank_keys ? view->rank_keys[ranking] : COL_NONE;
}

static void push(struct browser *browser, const struct view *view, const struct focus *focus)
{
	const bool several_nodes = browser->latest && browser->latest->topology.nodes.count > 1;

	if (browser->windows.count == MOST_WINDOWS) {
		intmap_clear(&browser->windows.items[1].folds, NULL);
		memmove(&browser->windows.items[1], &browser->windows.items[2],
			(--browser->windows.count - 1) * sizeof(struct window));
	}
	if (focus->grouping && !focus->group && !focus->process && view->grouped)
		view = view->grouped;
	vec_add(&browser->windows, (struct window){ .query = { .view = view,
							       .focus = *focus,
							       .what_if = browser->what_if,
							       .layout = browser->layout } });
	/* A task's chains open on RMA, as in NumaTOP, where there can be any. */
	if (view->shape == SHAPE_TREE && several_nodes && !focus->area && !focus->function)
		browser_window(browser)->query.event = CHAIN_RMA;
	if (!view->lists_threads && !browser->builder->baseline)
		browser_window(browser)->query.sort = ranked_column(view, browser->ranking);
}

void browser_init(struct browser *browser, const struct view *home, const struct query *first,
		  struct table_builder *builder)
{
	*browser = (struct browser){ .home = home,
				     .what_if = first->what_if,
				     .layout = first->layout,
				     .ranking = DEFAULT_RANKING,
				     .builder = builder };
	push(browser, home, &first->focus);
	if (first->view != browser_window(browser)->query.view)
		push(browser, first->view, &first->focus);
}

static void pop_to(struct browser *browser, size_t depth)
{
	while (browser->windows.count > depth)
		intmap_clear(&browser->windows.items[--browser->windows.count].folds, NULL);
}

void browser_free(struct browser *browser)
{
	table_free(&browser->table);
	table_free(&browser->nodes);
	snapshot_release(browser->shown);
	snapshot_release(browser->latest);
	snapshot_release(browser->summary);
	trends_free(&browser->trends);
	verdict_line_free(&browser->verdict);
	pop_to(browser, 0);
	vec_free(&browser->windows);
}

/* The home window's trends go on while another is open. */
static void note_trends(struct browser *browser)
{
	const struct view *view = browser->table.query.view;
	struct table home;

	trends_advance(&browser->trends);
	if (view->needs.trends)
		trends_note(&browser->trends, &browser->table);
	if (browser->windows.count == 1 || !browser->home->needs.trends)
		return;
	table_build(&home, browser->latest, &browser->windows.items[0].query, NULL);
	trends_note(&browser->trends, &home);
	table_free(&home);
}

void browser_show(struct browser *browser, struct snapshot *snapshot)
{
	table_free(&browser->nodes);
	snapshot_release(browser->latest);
	browser->latest = snapshot_hold(snapshot);
	table_build(&browser->nodes, snapshot,
		    &(struct query){ .view = &view_nodes, .on_screen = true, .unasked = true },
		    NULL);
	lookups_advance(browser->builder->lookups);
	/* It is gathered whichever window is open. */
	if (!snapshot->past)
		evidence_add(&browser->builder->evidence, snapshot);
	rebuild(browser);
	note_trends(browser);
}

void browser_refine(struct browser *browser, struct snapshot *details)
{
	struct table_builder *builder = browser->builder;

	trends_free(&browser->trends);
	builder_forget(builder);
	page_usage_free(&builder->pages);
	builder->pages.until_ns = builder->evidence.until_ns = 0;
	browser_show(browser, details);
}

/* A process has another serial number in each run that a history holds, and in its findings. */
static void find_again(const struct snapshot *snapshot, int pid, const char *name, uint64_t *serial)
{
	const struct snap_task *same =
		vec_find(process, &snapshot->processes,
			 process->id == pid && strcmp(process->name, name) == 0);

	if (same && *serial && snapshot_find_process(snapshot, *serial) == SIZE_MAX)
		*serial = same->serial;
}

void browser_jump(struct browser *browser, struct snapshot *summary)
{
	struct snapshot *earlier = browser->summary;
	struct window *top = browser_window(browser);
	const struct row *row = browser_row(browser);

	if (row && row->process && row->process->serial == top->followed)
		find_again(summary, row->process->id, row->process->name, &top->followed);
	vec_each(window, &browser->windows) {
		struct focus *focus = &window->query.focus;

		find_again(summary, focus->pid, focus->name, &focus->process);
	}
	browser->summary = snapshot_hold(summary);
	browser->doubt = NULL;
	browser_refine(browser, summary);
	snapshot_release(earlier);
}

void browser_learn(struct browser *browser)
{
	lookups_collect(browser->builder->lookups);
	rebuild(browser);
}

bool browser_go(struct browser *browser, const struct route *route)
{
	struct focus focus;

	if (!route || !route_focus(route, &browser->table, browser_row(browser), &focus))
		return false;
	if (route->carry > CARRY_FOCUS)
		browser_select(browser, (ptrdiff_t)browser_window(browser)->cursor.selected);
	if (browser->summary)
		find_again(browser->latest, focus.pid, focus.name, &focus.process);
	push(browser, route->to, &focus);
	rebuild(browser);
	return true;
}

bool browser_return_to(struct browser *browser, size_t depth)
{
	if (!depth || depth == browser->windows.count)
		return false;
	pop_to(browser, depth);
	rebuild(browser);
	return true;
}

void browser_rearrange(struct browser *browser)
{
	if (!browser->shown)
		return;
	table_arrange(&browser->table, query_of(browser));
	settle_rows(browser);
}

bool browser_rank(struct browser *browser, int ranking)
{
	struct window *top = browser_window(browser);

	/* A comparison has none of those columns. */
	if (!ranked_column(top->query.view, ranking) || browser->builder->baseline)
		return false;
	if (!top->query.view->lists_threads)
		browser->ranking = ranking;
	vec_each(window, &browser->windows) {
		const struct view *view = window->query.view;

		if (window != top && (view->lists_threads || !ranked_column(view, ranking)))
			continue;
		window->query.sort =
			ranked_column(view, window == top ? ranking : browser->ranking);
		window->query.reversed = false;
	}
	browser_rearrange(browser);
	return true;
}

bool browser_choose_event(struct browser *browser, enum chain_event event)
{
	struct query *query = &browser_window(browser)->query;

	/* Counters do not say which area they counted. */
	if (query->view->shape != SHAPE_TREE || query->focus.area)
		return false;
	query->event = event;
	rebuild(browser);
	return true;
}

bool browser_regroups_in_place(const struct browser *browser)
{
	return browser->windows.count == 1 ||
	       browser_window(browser)->query.view->regroups_in_place;
}

bool browser_regroup(struct browser *browser)
{
	const bool reopen = browser_regroups_in_place(browser) && browser->windows.count > 1 &&
			    !browser->home->regroups_in_place;
	const struct snapshot *latest = browser->latest;
	/* A recording without an inventory does not know services, users or pods. */
	const int groupings =
		latest && latest->origin.recorded && !latest->inventory && !latest->past
			? GROUP_SERVICE
			: GROUPINGS;
	const int next = (int)browser->windows.items[0].query.focus.grouping + 1;
	const struct focus focus = { .grouping = next < groupings ? next : GROUP_NONE };

	pop_to(browser, 0);
	push(browser, browser->home, &focus);
	if (reopen)
		push(browser, &view_placement, &focus);
	rebuild(browser);
	return true;
}

void browser_fold(struct browser *browser, bool open)
{
	struct window *window = browser_window(browser);
	const struct row *row = browser_row(browser);

	if (!row)
		return;
	if (!open && !row->open && row->parent)
		row = &browser->table.all.items[row->parent - 1];
	intmap_put_index(&window->folds, row->key, open);
	window->follows = true;
	window->followed = row->key;
	browser_rearrange(browser);
}

void browser_select(struct browser *browser, ptrdiff_t position)
{
	struct window *window = browser_window(browser);

	if (!browser->shown || !browser->table.rows.count)
		return;
	window->cursor.selected =
		(size_t)CLAMP(position, 0, (ptrdiff_t)browser->table.rows.count - 1);
	window->follows = true;
	window->followed = browser_row(browser)->key;
}

void browser_select_culprit(struct browser *browser)
{
	const struct table *table = &browser->table;

	for (size_t i = 0; browser->verdict.service && i < table->rows.count; i++) {
		const struct snap_task *process = table->rows.items[i]->process;

		if (process && grouping_of(GROUP_SERVICE, process, table->text).key ==
				       browser->verdict.service) {
			browser_select(browser, (ptrdiff_t)i);
			return;
		}
	}
}
