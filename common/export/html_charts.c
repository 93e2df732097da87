/* The share over time, and the flame graph. */
#include "common/export/html.h"
#include "common/table/past.h"

#include <math.h>

#define LEFT 44.0
#define RIGHT 710.0
#define TOP 10.0
#define BOTTOM 150.0
/* Bins are joined until they have about so many samples. */
#define SAMPLES_FOR_POINT 100
/* Of the whole width. */
#define LEAST_FLAME 0.004
#define DEEPEST_FLAME 40

static bool shows_stalls(const struct snapshot *snapshot)
{
	return snapshot->topology.nodes.count == 1 && snapshot->origin.abilities & CAN_TELL_TIME;
}

static double seconds_of(const struct timeline *timeline, size_t bins)
{
	return ldexp((double)bins * TIMELINE_TICK_NS / NS_PER_S, (int)timeline->shift);
}

static void put_line(FILE *out, const struct snapshot *snapshot, double seconds, const char *class)
{
	const struct timeline *timeline = &snapshot->timeline;
	double part = 0, whole = 0, accesses = 0, square = 0;
	size_t from = 0;

	fprintf(out, "<polyline class=\"%s\" points=\"", class);
	for (size_t i = 0; i < timeline->count; i++) {
		const struct moment *bin = &timeline->bins[i];

		/* A history has gaps, where the line breaks off. */
		if (snapshot->past && !(bin->all > 0)) {
			fprintf(out, "\"/>\n<polyline class=\"%s\" points=\"", class);
			part = whole = accesses = square = 0;
			from = i + 1;
			continue;
		}
		accesses += bin->weight[LOCAL] + bin->weight[REMOTE];
		square += bin->square;
		part += shows_stalls(snapshot) ? bin->stall_ns : bin->weight[REMOTE];
		whole = shows_stalls(snapshot) ? whole + bin->all : accesses;
		if (!(accesses * accesses / square >= SAMPLES_FOR_POINT) &&
		    (from || i + 1 < timeline->count || whole == 0))
			continue;
		for (size_t end = 0; end < 2; end++)
			fprintf(out, "%.1f,%.1f ",
				LEFT + (RIGHT - LEFT) * seconds_of(timeline, end ? i + 1 : from) /
						seconds,
				BOTTOM - (BOTTOM - TOP) * part / whole);
		part = whole = accesses = square = 0;
		from = i + 1;
	}
	fputs("\"/>\n", out);
}

/* A history has the time of day, and over more than a day the date too. */
static char *label_time(const struct snapshot *snapshot, double seconds, double all_seconds)
{
	AUTO(arena_free) struct arena text = { 0 };
	const char *time;

	if (!snapshot->past)
		return xasprintf("%.*f s", all_seconds < 40, seconds);
	time = past_time(&text, snapshot->past->from_ns + (uint64_t)(seconds * NS_PER_S));
	return all_seconds > 24 * 3600 ? xasprintf("%.11s", strchr(time, '-') + 1)
				       : xstrdup(strchr(time, ' ') + 1);
}

/* The line of a coarse history averages a brief finding away. */
static void put_findings(FILE *out, const struct past *past, double seconds)
{
	vec_each(finding, &past->results) {
		const double scale = (RIGHT - LEFT) / seconds / NS_PER_S;
		const double from =
			fmax(scale * ((double)finding->from_ns - (double)past->from_ns), 0);
		const double until = scale * ((double)finding->until_ns - (double)past->from_ns);

		if (finding->kind == RESULT_FINDING)
			fprintf(out,
				"<rect class=\"head\" opacity=\".2\" x=\"%.1f\" y=\"%.0f\" "
				"width=\"%.1f\" height=\"%.0f\"><title>A finding</title></rect>\n",
				LEFT + fmin(from, RIGHT - LEFT), TOP,
				fmax(fmin(until, RIGHT - LEFT) - from, 2), BOTTOM - TOP);
	}
}

void html_timeline(FILE *out, const struct snapshot *snapshot, const struct snapshot *before)
{
	const double seconds =
		fmax(seconds_of(&snapshot->timeline, MAX(snapshot->timeline.count, 1)),
		     before ? seconds_of(&before->timeline, before->timeline.count) : 0);

	fprintf(out,
		"<h2>%s, over time</h2>\n<svg id=\"timeline\" viewBox=\"0 0 720 175\" role=\"img\" "
		"aria-label=\"Chart\">\n",
		shows_stalls(snapshot) ? "The share of stalls on memory" : "The remote share");
	for (int step = 0; step <= 4; step++) {
		const double y = BOTTOM - (BOTTOM - TOP) * step / 4;
		AUTO_FREE char *label = label_time(snapshot, seconds * step / 4, seconds);

		fprintf(out,
			"<path class=\"rule\" d=\"M%.0f %.0fH%.0f\"/><text class=\"axis\" x=\"20\" "
			"y=\"%.0f\">%d%%</text>"
			"<text class=\"axis\" x=\"%.0f\" y=\"168\">%s</text>\n",
			LEFT, y, RIGHT, y + 4, 25 * step,
			LEFT + (RIGHT - LEFT - (snapshot->past ? 28 : 14)) * step / 4, label);
	}
	if (snapshot->past)
		put_findings(out, snapshot->past, seconds);
	if (before)
		put_line(out, before, seconds, "before");
	put_line(out, snapshot, seconds, "after");
	fputs(before ? "</svg>\n<p class=\"note\">The dashed line is the run before.</p>\n"
		     : "</svg>\n",
	      out);
}

/* Each link is a position, and 0 for none. The root is at 0. */
struct flame {
	const char *name;
	double weight;
	size_t first_child, next_sibling;
	int depth;
};

struct flames {
	VEC(struct flame) list;
	struct intmap by_path;
};

static size_t add_flame(struct flames *flames, size_t parent, const char *name, double weight)
{
	const uint64_t key = hash_text(hash_mix(0, parent), name);
	size_t at = intmap_get_index(&flames->by_path, key);

	if (at == SIZE_MAX) {
		const struct flame flame = { name, 0, 0, flames->list.items[parent].first_child,
					     flames->list.items[parent].depth + 1 };

		at = flames->list.count;
		intmap_put_index(&flames->by_path, key, at);
		vec_add(&flames->list, flame);
		flames->list.items[parent].first_child = at;
	}
	flames->list.items[at].weight += weight;
	return at;
}

static double weight_of(const struct table *table, const struct tally *tally)
{
	if (table->snapshot->topology.nodes.count == 1)
		return table_cost(table, tally);
	return tally_goes_by_stalls(&table->total.tally) ? tally->stall_ns[REMOTE]
							 : tally->weight[REMOTE];
}

/* The table's tree grows from the sampled line, so the way back up it starts at the outermost
 * caller. */
static void grow_flames(struct flames *flames, const struct table *table)
{
	AUTO_FREE double *ending = xcalloc(table->all.count, sizeof(*ending));

	for (size_t i = 0; i < table->all.count; i++) {
		const struct row *row = &table->all.items[i];

		ending[i] += weight_of(table, &row->tally);
		if (row->parent)
			ending[row->parent - 1] -= weight_of(table, &row->tally);
	}
	vec_add(&flames->list, (struct flame){ "all", weight_of(table, &table->total.tally) });
	for (size_t i = 0; i < table->all.count; i++) {
		const struct row *row = &table->all.items[i];
		size_t at;

		if (!(ending[i] > 1e-9 * flames->list.items[0].weight))
			continue;
		at = add_flame(flames, 0, row->group ? row->group : row->process->name, ending[i]);
		for (; row; row = row->parent ? &table->all.items[row->parent - 1] : NULL)
			if (row->depth < DEEPEST_FLAME)
				at = add_flame(flames, at, row->site.label, ending[i]);
	}
}

void html_flames(FILE *out, const struct table *chains)
{
	struct flames flames = { 0 };
	AUTO_FREE double *lefts = NULL;
	int deepest = 0;

	grow_flames(&flames, chains);
	lefts = xcalloc(flames.list.count, sizeof(*lefts));
	fprintf(out, "<h2>Call chains of the %s%s</h2>\n",
		chains->snapshot->topology.nodes.count == 1 ? "" : "remote ",
		table_cost_name(chains));
	vec_each(flame, &flames.list)
		if (flame->weight > LEAST_FLAME * flames.list.items[0].weight)
			deepest = MAX(deepest, flame->depth);
	fprintf(out, "<div id=\"flames\" style=\"height:%dpx\">\n", 21 * deepest);
	/* A parent comes before its children. */
	for (size_t i = 0; i < flames.list.count; i++) {
		const struct flame *flame = &flames.list.items[i];
		const double share = flame->weight / flames.list.items[0].weight;
		double left = lefts[i];

		for (size_t child = flame->first_child; child;
		     child = flames.list.items[child].next_sibling) {
			lefts[child] = left;
			left += flames.list.items[child].weight / flames.list.items[0].weight;
		}
		if (!i || !(share > LEAST_FLAME))
			continue;
		fprintf(out,
			"<div class=\"f%d\" style=\"left:%.2f%%;width:%.2f%%;bottom:%dpx\" "
			"title=\"",
			(int)(hash_text(0, flame->name) % 3), 100 * lefts[i], 100 * share,
			21 * (flame->depth - 1));
		html_text(out, flame->name);
		fprintf(out, ": %.1f%%\">", 100 * share);
		html_text(out, flame->name);
		fputs("</div>\n", out);
	}
	fprintf(out, "</div>\n<p class=\"note\">%s</p>\n",
		deepest ? "Each box is as wide as its share, and stands on its caller."
			: "None were sampled.");
	vec_free(&flames.list);
	intmap_clear(&flames.by_path, NULL);
}
