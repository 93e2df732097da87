#include "common/ui/help.h"

#include "common/export/print.h"
#include "common/table/notes.h"
#include "common/ui/routes.h"
#include "common/util/text.h"
#include "common/views/views.h"

#define TERM_WIDTH 19

static const char *const keys[][2] = {
	{ "Q  H  B  Esc", "Quit; home; back; back." },
	{ "Arrows, PgUp, End",
	  "Move the selection; so do PgDn, Home, and the mouse and its wheel." },
	{ "1 2 3 4 5", "Sort by RMA, LMA, their ratio, CPI or CPU%. For call chains, weigh by RMA, "
		       "LMA, cycles, instructions or accesses." },
	{ "<  >  -",
	  "Sort by the column to the left or right, or click its title; reverse the order." },
	{ "/", "Search, also among the processes that ran too little to be listed. Enter keeps the "
	       "search, and Esc drops it." },
	{ "Left, Right, Enter", "Fold and unfold call chains." },
	{ "G", "Group by command name, cgroup, container, service, user or pod, or not at all." },
	{ "X", "Start or stop moving the selected process's hot pages to the nodes that use them. "
	       "It asks first." },
	{ "!",
	  "In the advice window: carry out the selected advice, measure again, and take it back "
	  "if it did not help. It asks first." },
	{ "Space  A  R", "Pause; accumulate over intervals; end this interval now." },
};

static const char *const time_keys[][2] = {
	{ ",  .  Left  Right",
	  "Step back or on by one interval. Any move pauses, and Space plays on." },
	{ "{  }  ^  $", "Go back or on by 20 intervals; to the start; to the end, where a history "
			"that is being written is followed." },
	{ "[  ]", "Go to where the previous or the next finding begins." },
	{ "*", "Go to where findings lost the most CPUs in the last 24 hours of the chart." },
	{ "@", "Go to a time: 03:10, 2026-12-30 03:10, or seconds from the start. Or click on the "
	       "chart." },
	{ "^  !  -", "Under the chart: the time that is shown; a finding; no finding. A blank is a "
		     "time of which nothing is stored." },
};

static const struct {
	const struct view *view;
	const char *contents;
} windows[] = {
	{ &view_processes, "the group's processes" },
	{ &view_normalised, "remote and local accesses for each 1000 instructions" },
	{ &view_task_nodes, "its figures on each node that it ran on" },
	{ &view_threads, "the figures of each thread" },
	{ &view_areas, "the memory areas that are accessed" },
	{ &view_area_runs, "which node holds each part of the area" },
	{ &view_distribution, "the accesses that each node's memory served" },
	{ &view_functions, "the functions that access memory" },
	{ &view_lines, "the function's source lines" },
	{ &view_callchains, "the call chains that lead to the accesses" },
	{ &view_objects, "the allocations and variables that are accessed" },
	{ &view_callers, "the objects, summed by the code that placed them" },
	{ &view_fields, "the members of structs that are accessed" },
	{ &view_layout, "the struct's members, in order" },
	{ &view_occupancy, "how much of the last-level cache it holds" },
	{ &view_bandwidth, "how much memory traffic it causes" },
	{ &view_nodes, "each node's memory, load and remote share" },
	{ &view_node, "all that is known of the node" },
	{ &view_advice, "what makes a service remote, and what to do" },
	{ &view_placement, "the nodes that hold each process's memory and threads" },
	{ &view_placement_nodes, "its memory and threads on each node" },
	{ &view_matrix, "the traffic between each pair of nodes" },
	{ &view_levels, "which cache or memory served the loads, and how fast" },
	{ &view_cache, "each process's cache, TLB and branch misses" },
	{ &view_pages, "the remote pages that are accessed most" },
	{ &view_sharing, "the cache lines that threads contend for" },
	{ &view_devices, "the node of each device, its interrupts and its users" },
};

struct help_line {
	const char *term, *text;
	int length;
};

struct page {
	VEC(struct help_line) lines;
	struct arena text;
};

static void add_heading(struct page *page, const char *heading)
{
	if (page->lines.count)
		vec_add(&page->lines, (struct help_line){ "", "", 0 });
	vec_add(&page->lines, (struct help_line){ heading, NULL, 0 });
}

/* With no term the text takes the whole width. */
static void add_entry(struct page *page, const char *term, const char *text)
{
	const int room = MIN(COLS, 120) - (term ? TERM_WIDTH : 0);

	while (*text) {
		const size_t length = text_wrap(text, room);

		vec_add(&page->lines, (struct help_line){ term, text, (int)length });
		text += length + (text[length] == ' ');
		term = term ? "" : NULL;
	}
}

static void add_route(struct page *page, const struct route *route, const struct snapshot *snapshot)
{
	const char *text = route->label;

	for (size_t i = 0; i < ARRAY_SIZE(windows); i++)
		if (windows[i].view == route->to)
			text = arena_printf(
				&page->text, "%s: %s.%s", route->label, windows[i].contents,
				route_has_figures(route, snapshot) ? ""
								   : " Not available in this run.");
	add_entry(page, arena_text(&page->text, route_key_name(route).text), text);
}

static void add_notes(struct page *page, const struct snapshot *snapshot)
{
	AUTO(notes_free) struct notes notes;

	notes_collect(&notes, snapshot);
	if (notes.lines.count)
		add_heading(page, "Notes");
	vec_each(note, &notes.lines)
		add_entry(page, NULL, arena_text(&page->text, *note));
}

static void compose(struct page *page, const struct table *table, const struct snapshot *latest,
		    bool seeks)
{
	const struct origin *origin = &latest->origin;

	if (seeks)
		add_heading(page, "Moving in time");
	for (size_t i = 0; seeks && i < ARRAY_SIZE(time_keys); i++)
		add_entry(page, time_keys[i][0], time_keys[i][1]);
	add_notes(page, table->snapshot);
	add_heading(page, "Columns");
	for (const struct slot *slot = table->slots; slot->column; slot++)
		if (slot_is_offered(table, slot))
			add_entry(page, slot_title(table, slot), column_get(slot->column)->help);
	for (const enum column_id *id = table->query.view->paragraphs; id && *id; id++)
		add_entry(page, column_get(*id)->title, column_get(*id)->help);
	add_entry(page, "-  ~  dim",
		  "Not measured; an estimate; from few samples, or a task that has exited.");

	add_heading(page, "Keys");
	add_entry(page, NULL, "A letter works in either case.");
	for (const struct route *route = NULL; (route = route_next(table->query.view, route));)
		if (view_works_with(route->to, origin))
			add_route(page, route, latest);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		add_entry(page, keys[i][0], keys[i][1]);

	add_heading(page, "This run");
	add_entry(page, NULL,
		  arena_printf(&page->text,
			       "The source is %s: %s%s. The manual page numatop(7) says what the "
			       "figures mean.",
			       origin->source,
			       origin_is_none(origin) ? "" : "a share is a share of ",
			       origin->measures));
}

void help_draw(const struct terminal *terminal, const struct table *table,
	       const struct snapshot *latest, bool seeks, int *first)
{
	struct page page = { 0 };
	const int height = LINES - 1;

	compose(&page, table, latest, seeks);
	*first = CLAMP(*first, 0, MAX((int)page.lines.count - height, 0));
	for (int y = 0; y < height && *first + y < (int)page.lines.count; y++) {
		const struct help_line *line = &page.lines.items[*first + y];
		struct pen pen = pen_at(terminal, y);

		if (!line->text) {
			pen_put(&pen, INK_HEADING, line->term);
			pen_fill(&pen, INK_HEADING, COLS);
			continue;
		}
		if (line->term)
			pen_printf(&pen, INK_STRONG, "%-*s", TERM_WIDTH, line->term);
		pen_printf(&pen, INK_PLAIN, "%.*s", line->length, line->text);
	}
	vec_free(&page.lines);
	arena_free(&page.text);
}
