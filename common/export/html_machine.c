/* The picture of the machine: the traffic between its nodes, and a card for each. */
#include "common/export/html.h"

#include <math.h>

#define WIDTH 720.0
/* More than these stand in a circle, where they are evenly spaced. */
#define FEW_NODES 8
#define MOST_ARROWS 16
/* Of all accesses. */
#define LEAST_ARROW_PCT 0.5
/* Each has a colour in the style sheet. */
#define MOST_SERVICES 5
#define MOST_CARDS 256

struct point {
	double x, y;
};

struct ring_of_nodes {
	size_t count;
	double height, radius; /* The latter is of one node. */
};

static struct point place(const struct ring_of_nodes *ring, size_t node)
{
	const double angle = M_PI + 2 * M_PI * (double)node / (double)ring->count;
	const double down = ring->height / 2 - ring->radius - 8;
	const double across = ring->count == 2		 ? 200
			      : ring->count <= FEW_NODES ? WIDTH / 2 - 90
							 : down;

	return (struct point){ WIDTH / 2 + across * cos(angle),
			       ring->height / 2 + down * sin(angle) };
}

static struct point towards(struct point from, struct point to, double length)
{
	const double whole = hypot(to.x - from.x, to.y - from.y);

	return (struct point){ from.x + (to.x - from.x) * length / whole,
			       from.y + (to.y - from.y) * length / whole };
}

static double share_of(const struct table *matrix, const struct row *row)
{
	const struct value value = column_read(COL_ACCESS_PCT, matrix, row);

	return value.known ? value.number : 0;
}

/* It bends to its left, so that the way back has room. */
static void put_arrow(FILE *out, const struct ring_of_nodes *ring, const struct table *matrix,
		      const struct row *row, double most)
{
	const struct point a = place(ring, (size_t)row->node),
			   b = place(ring, (size_t)row->mem_node);
	const double inward = ring->count > 4 ? 0.5 : 0;
	const struct point middle = { (a.x + b.x) / 2, (a.y + b.y) / 2 };
	const struct point bend = { middle.x + inward * (WIDTH / 2 - middle.x) + (b.y - a.y) / 6,
				    middle.y + inward * (ring->height / 2 - middle.y) -
					    (b.x - a.x) / 6 };
	const struct point start = towards(a, bend, ring->radius + 2),
			   end = towards(b, bend, ring->radius + 14);
	const double share = share_of(matrix, row);

	fprintf(out,
		"<path class=\"arrow\" d=\"M%.0f %.0fQ%.0f %.0f %.0f %.0f\" stroke-width=\"%.1f\" "
		"marker-end=\"url(#head)\"><title>From node %d to the memory of node %d: %.1f%% of "
		"all "
		"accesses</title></path>\n",
		start.x, start.y, bend.x, bend.y, end.x, end.y, 1 + 6 * share / most,
		snapshot_node(matrix->snapshot, (size_t)row->node)->id,
		snapshot_node(matrix->snapshot, (size_t)row->mem_node)->id, share);
	fprintf(out, "<text class=\"label\" x=\"%.0f\" y=\"%.0f\">%.*f%%</text>\n",
		(start.x + 2 * bend.x + end.x) / 4, (start.y + 2 * bend.y + end.y) / 4 + 4,
		share < 10, share);
}

/* The matrix is sorted by its shares. */
static void put_traffic(FILE *out, const struct table *matrix)
{
	const size_t count = matrix->snapshot->topology.nodes.count;
	const struct ring_of_nodes ring = { count,
					    count <= 2		 ? 150
					    : count <= FEW_NODES ? 420
								 : 560,
					    CLAMP(480 / (double)count, 4, 42) };
	double most = 0;
	int arrows = 0;

	fprintf(out,
		"<svg id=\"traffic\" viewBox=\"0 0 %.0f %.0f\" role=\"img\" aria-label=\"Traffic "
		"between nodes\">"
		"<marker id=\"head\" markerUnits=\"userSpaceOnUse\" markerWidth=\"14\" "
		"markerHeight=\"16\" "
		"refX=\"2\" refY=\"8\" orient=\"auto\"><path class=\"head\" d=\"M0 0L14 8L0 "
		"16z\"/></marker>\n",
		WIDTH, ring.height);
	vec_each(row, &matrix->rows) {
		if ((*row)->node == (*row)->mem_node || share_of(matrix, *row) < LEAST_ARROW_PCT ||
		    arrows++ >= MOST_ARROWS)
			continue;
		most = fmax(most, share_of(matrix, *row));
		put_arrow(out, &ring, matrix, *row, most);
	}
	for (size_t node = 0; node < count; node++) {
		const struct point at = place(&ring, node);

		fprintf(out,
			"<circle cx=\"%.0f\" cy=\"%.0f\" r=\"%.0f\"/><text x=\"%.0f\" "
			"y=\"%.0f\">%s%d</text>\n",
			at.x, at.y, ring.radius, at.x, at.y + 5, ring.radius > 30 ? "Node " : "",
			snapshot_node(matrix->snapshot, node)->id);
	}
	fprintf(out, "</svg>\n<p class=\"note\">%s%s</p>\n",
		arrows ? "An arrow leads from a node's CPUs to another node's memory, with its "
			 "share of all accesses."
		       : "No two nodes have 0.5% of the accesses between them.",
		arrows > MOST_ARROWS ? " Only the 16 largest are drawn." : "");
}

static void put_memory(FILE *out, const struct table *services, const struct node *node,
		       size_t index)
{
	/* A service may have freed its memory since that was read. */
	double rest = (double)(node->memory.total - node->memory.free);

	fputs("<div class=\"bar\">", out);
	for (size_t i = 0; node->memory.total && i < MIN(services->rows.count, MOST_SERVICES);
	     i++) {
		const struct placement_row *service = services->rows.items[i]->payload;
		const double *resident = service->resident[MEMORY_KINDS];
		const double bytes = resident ? resident[index] : 0;

		rest = fmax(rest - bytes, 0);
		fprintf(out, "<i class=\"c%zu\" style=\"width:%.2f%%\" title=\"", i,
			100 * bytes / (double)node->memory.total);
		html_value(out, COL_GROUP, services, services->rows.items[i]);
		fprintf(out, ": %.0f MiB\"></i>", bytes / (1 << 20));
	}
	if (node->memory.total)
		fprintf(out, "<i class=\"rest\" style=\"width:%.2f%%\"></i>",
			100 * rest / (double)node->memory.total);
	fputs("</div>", out);
}

static void put_card(FILE *out, const struct machine_tables *tables, const struct row *row)
{
	static const struct {
		enum column_id column;
		const char *name, *unit;
	} lines[] = { { COL_CPUS, "CPUs", "" },
		      { COL_CPU_PCT, "busy", "%" },
		      { COL_REMOTE_PCT, "remote", "%" },
		      { COL_SERVED_PCT, "serves", "%" },
		      { COL_MEM_TOTAL, "memory", "" } };
	const struct node *node = snapshot_node(tables->nodes.snapshot, (size_t)row->node);

	fprintf(out, "<div class=\"card\" id=\"node%d\"><h3>Node %d</h3><dl>", node->id, node->id);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		if (!column_read(lines[i].column, &tables->nodes, row).known)
			continue;
		fprintf(out, "<dt>%s</dt><dd data-key=\"%s\">", lines[i].name,
			column_get(lines[i].column)->key);
		html_value(out, lines[i].column, &tables->nodes, row);
		fprintf(out, "%s</dd>", lines[i].unit);
	}
	fputs("</dl>", out);
	put_memory(out, &tables->services, node, (size_t)row->node);
	vec_each(device, &tables->devices.rows) {
		if (((const struct device_row *)(*device)->payload)->node != node->id)
			continue;
		fputs("<span class=\"device\">", out);
		html_value(out, COL_DEVICE, &tables->devices, *device);
		fputs("</span> ", out);
	}
	fputs("</div>\n", out);
}

void html_machine(FILE *out, const struct machine_tables *tables)
{
	if (tables->nodes.rows.count > 1)
		put_traffic(out, &tables->matrix);
	fputs("<div class=\"cards\">\n", out);
	for (size_t i = 0; i < MIN(tables->nodes.rows.count, MOST_CARDS); i++)
		put_card(out, tables, tables->nodes.rows.items[i]);
	fputs("</div>\n<p class=\"legend\">", out);
	for (size_t i = 0; i < MIN(tables->services.rows.count, MOST_SERVICES); i++) {
		fprintf(out, "<span><i class=\"c%zu\"></i>", i);
		html_value(out, COL_GROUP, &tables->services, tables->services.rows.items[i]);
		fputs(": ", out);
		html_value(out, COL_RSS, &tables->services, tables->services.rows.items[i]);
		fputs("</span> ", out);
	}
	fprintf(out, "<span><i class=\"rest\"></i>%smemory in use</span></p>\n",
		tables->services.rows.count ? "other " : "");
	if (tables->devices.rows.count)
		html_table(out, &tables->devices, MOST_CARDS);
}
