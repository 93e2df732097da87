#include "common/ui/header.h"

#include "common/export/print.h"
#include "common/table/notes.h"
#include "common/util/text.h"

#include <math.h>

/* The width of one node's three bars: the least with labels, and the least without. */
#define ROOMY_NODE 64
#define TIGHT_NODE 38
#define WIDEST_NODE 120

static void draw_title(const struct terminal *terminal, const struct snapshot *snapshot,
		       const char *state)
{
	const struct origin *origin = &snapshot->origin;
	const time_t seconds = (time_t)(snapshot->wall_ns / NS_PER_S);
	struct pen pen = pen_at(terminal, 0);
	struct tm calendar;
	char clock[16];

	pen.end -= *state ? text_width(state) + 1 : 0;
	pen_put(&pen, INK_STRONG, "numatop  ");
	pen_put(&pen, INK_GOOD, origin->source);
	pen_printf(&pen, INK_PLAIN, ": %s", origin->measures);
	if (origin->abilities & CAN_COUNT_RMA)
		pen_printf(&pen, INK_PLAIN, "; RMA, LMA: %s", origin->fills);
	if (snapshot->topology.nodes.count == 1 && !isnan(snapshot_probe_ns(snapshot, 0, 0)))
		pen_printf(&pen, INK_PLAIN, "; a miss costs %.0f ns",
			   snapshot_probe_ns(snapshot, 0, 0));
	pen.end = COLS;
	strftime(clock, sizeof(clock), "%T", localtime_r(&seconds, &calendar));
	if (origin->recorded)
		strcpy(clock, "RECORDING");
	pen_put_right(&pen, *state ? INK_RAISED : INK_PLAIN, *state ? state : clock);
}

/* "label[||||   text]", in `width` columns. */
static void draw_bar(struct pen *pen, const char *label, int width, double share, enum ink ink,
		     const char *text)
{
	const int inside = MAX(width - text_width(label) - 3, 0);
	const int length = MIN(text_width(text), inside);
	const int filled = isnan(share) ? 0 : (int)lround(CLAMP(share, 0, 1) * inside);

	pen_put(pen, INK_LABEL, label);
	pen_put(pen, INK_FAINT, "[");
	for (int i = 0; i < inside; i++) {
		const int letter = i - (inside - length);
		const char *symbol = letter >= 0 ? &text[letter] : &"| "[i >= filled];

		pen_printf(pen, i < filled ? ink : INK_PLAIN, "%c", *symbol);
	}
	pen_put(pen, INK_FAINT, "] ");
}

static void draw_percent(struct pen *pen, const char *label, int width, struct value value)
{
	const enum ink ink = ink_for(value);
	char text[16] = "-";

	if (value.known)
		snprintf(text, sizeof(text), "%.0f%%", value.number);
	draw_bar(pen, label, width, value.known ? value.number / 100 : NAN,
		 ink == INK_PLAIN ? INK_GOOD : ink, text);
}

static void draw_memory(struct pen *pen, int width, bool roomy, const struct node_memory *memory)
{
	const double used = (double)(memory->total - memory->free), total = (double)memory->total;
	AUTO_FREE char *used_text = value_format(value_of(used), UNIT_BYTES, 0);
	AUTO_FREE char *total_text = value_format(value_of(total), UNIT_BYTES, 0);
	char text[48] = "none";

	if (!memory->known)
		strcpy(text, "-");
	else if (memory->total && roomy)
		snprintf(text, sizeof(text), "%s/%s", used_text, total_text);
	else if (memory->total)
		snprintf(text, sizeof(text), "%.0f%%", 100 * used / total);
	draw_bar(pen, roomy ? "memory" : "mem", width, total > 0 ? used / total : NAN, INK_GOOD,
		 text);
}

static void draw_node(struct pen *pen, const struct table *nodes, const struct row *row, int width)
{
	const struct topology *topology = &nodes->snapshot->topology;
	const struct node *node = &topology->nodes.items[row->node];
	const int digits = snprintf(NULL, 0, "%d", vec_last(&topology->nodes)->id);
	const bool roomy = width >= ROOMY_NODE;
	const int start = pen->x;
	const bool sampled = !origin_is_none(&nodes->snapshot->origin);
	int bar;

	pen_printf(pen, INK_STRONG, "%s%-*d ", roomy ? "Node " : "N", digits, node->id);
	bar = (width - (pen->x - start)) / (sampled ? 3 : 2);
	draw_percent(pen, roomy ? "CPU" : "cpu", bar - 2 * roomy,
		     column_read(COL_CPU_PCT, nodes, row));
	draw_memory(pen, bar + 2 * roomy, roomy, &node->memory);
	if (!sampled)
		return;
	if (!(nodes->snapshot->origin.abilities & CAN_TELL_TIME))
		draw_percent(pen, roomy ? "remote" : "rem", bar,
			     column_read(COL_REMOTE_PCT, nodes, row));
	else if (topology->nodes.count > 1)
		draw_percent(pen, roomy ? "r.stall" : "r.st", bar,
			     column_read(COL_REMOTE_STALL_PCT, nodes, row));
	else
		draw_percent(pen, "stall", bar, column_read(COL_STALL_PCT, nodes, row));
}

static int draw_nodes(const struct terminal *terminal, const struct table *nodes, int top)
{
	const int count = (int)nodes->rows.count, most_lines = MAX(LINES / 6, 1);
	const int across = CLAMP(howmany(count, most_lines), 1, MAX(COLS / TIGHT_NODE, 1));
	const int width = MIN(COLS / across, WIDEST_NODE), places = across * most_lines;
	const int shown = count > places ? places - 1 : count;

	for (int i = 0; i < MIN(count, places); i++) {
		struct pen pen = pen_at(terminal, top + i / across);

		pen.x = i % across * width;
		pen.end = pen.x + width;
		if (i < shown)
			draw_node(&pen, nodes, nodes->rows.items[i], width);
		else
			pen_printf(&pen, INK_FAINT, "%d more nodes: press N", count - shown);
	}
	return howmany(MIN(count, places), across);
}

static void draw_counts(const struct terminal *terminal, const struct snapshot *snapshot, int y)
{
	AUTO_FREE char *counts = notes_sample_counts(snapshot);
	const int cpus = topology_cpu_count(&snapshot->topology);
	struct pen pen = pen_at(terminal, y);

	if (origin_is_none(&snapshot->origin)) {
		pen_printf(&pen, INK_PLAIN, "%d CPUs", cpus);
	} else {
		pen_put(&pen,
			snapshot->counts.lost || snapshot->counts.throttled ? INK_RAISED
									    : INK_PLAIN,
			counts);
		pen_printf(&pen, INK_PLAIN, "; CPUs %d/%d", notes_sampled_cpus(snapshot), cpus);
	}
	pen_printf(&pen, INK_PLAIN, ", balancing %s", format_balancing(snapshot->census.balancing));
}

int header_draw(const struct terminal *terminal, const struct table *nodes, int taken,
		const char *state, bool all_notes, size_t *notes_left)
{
	AUTO(notes_free) struct notes notes;
	size_t shown;
	int y = 1 + taken;

	draw_title(terminal, nodes->snapshot, state);
	y += draw_nodes(terminal, nodes, y);
	draw_counts(terminal, nodes->snapshot, y++);
	notes_collect(&notes, nodes->snapshot);
	shown = MIN(all_notes ? notes.lines.count : notes.current, (size_t)LINES / 8);
	*notes_left = notes.lines.count - shown;
	for (size_t i = 0; i < shown; i++) {
		struct pen pen = pen_at(terminal, y++);

		pen_put(&pen, i < notes.pressing ? INK_RAISED : INK_FAINT, notes.lines.items[i]);
	}
	return y;
}
