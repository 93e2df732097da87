#include "common/table/value.h"

#include "common/model/topology.h"
#include "common/util/text.h"

#include <inttypes.h>
#include <math.h>

#define NODES_IN_A_SPLIT 3

struct value value_of(double number)
{
	return (struct value){ .known = !isnan(number), .number = number };
}

struct value value_of_text(const char *text)
{
	return (struct value){ .known = text, .text = text };
}

static void put_bytes(FILE *out, double bytes)
{
	const char *suffix = "BKMGTPE";

	for (; bytes >= 1024 && suffix[1]; suffix++)
		bytes /= 1024;
	fprintf(out, "%.*f%c", bytes != floor(bytes), bytes, *suffix);
}

/* In a trend, zero is a reading and gets the lowest bar. In a strip it is a gap. */
static void put_bars(FILE *out, struct value value, bool trend)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	const char *const *bars = text_width(blocks[0]) == 1 ? blocks : plain;
	double top = trend ? 100 : 0;

	for (size_t i = 0; i < value.count; i++)
		top = fmax(top, value.series[i]);
	for (size_t i = 0; i < value.count; i++) {
		const double level = value.series[i];

		if (isnan(level) || (!trend && level <= 0))
			fputs(trend ? " " : bars == blocks ? "·" : "'", out);
		else
			fputs(bars[lround(level / top * 7)], out);
	}
}

/* The largest parts, in the order of their nodes. */
static void put_split(FILE *out, struct value value, bool in_bytes)
{
	const char *space = "";

	for (size_t i = 0; i < value.count; i++) {
		size_t larger = 0;

		for (size_t j = 0; j < value.count; j++)
			larger += value.series[j] > value.series[i] ||
				  (value.series[j] == value.series[i] && j < i);
		if (value.series[i] < 0.5 || larger >= NODES_IN_A_SPLIT)
			continue;
		fprintf(out, "%s%d:", space, value.nodes->nodes.items[i].id);
		if (in_bytes)
			put_bytes(out, value.series[i]);
		else
			fprintf(out, "%.0f%%", value.series[i]);
		space = ",";
	}
	if (in_bytes && !*space)
		put_bytes(out, 0);
}

bool unit_is_by_node(enum unit unit)
{
	return unit == UNIT_SPLIT || unit == UNIT_AMOUNTS || unit == UNIT_BAR;
}

size_t value_bar_node(struct value value, int cell)
{
	double left = value.number * (cell + 0.5) / BAR_CELLS;
	size_t node = 0;

	while (node + 1 < value.count && left >= value.series[node])
		left -= value.series[node++];
	return node;
}

static void put_node_bar(FILE *out, struct value value)
{
	static const char symbols[] = "0123456789abcdefghijklmnopqrstuvwxyz+";

	for (int cell = 0; value.number > 0 && cell < BAR_CELLS; cell++) {
		const int id = value.nodes->nodes.items[value_bar_node(value, cell)].id;

		fputc(symbols[MIN((size_t)id, strlen(symbols) - 1)], out);
	}
}

static char *format_long(struct value value, enum unit unit)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fputs(value.estimated && unit != UNIT_BAR ? "~" : "", out);
	if (unit == UNIT_BYTES)
		put_bytes(out, value.number);
	else if (unit == UNIT_BAR)
		put_node_bar(out, value);
	else if (unit_is_by_node(unit))
		put_split(out, value, unit == UNIT_AMOUNTS);
	else if (unit == UNIT_IDS)
		fprintf(out, "%zu", value.count);
	else
		put_bars(out, value, unit == UNIT_TREND);
	return membuf_close(&buffer);
}

char *value_format(struct value value, enum unit unit, int decimals)
{
	const char *mark = value.estimated ? "~" : "";

	if (!value.known || unit >= UNIT_TEXT) {
		AUTO_FREE char *text = text_escape(value.text && *value.text ? value.text : "-");

		return xasprintf("%s%s", value.lead ? value.lead : "", text);
	}
	switch (unit) {
	case UNIT_NUMBER:
	case UNIT_DURATION:
		return xasprintf("%s%.*f", mark, decimals, value.number);
	case UNIT_THOUSANDS:
		return xasprintf("%s%.*f", mark, decimals, value.number / 1000);
	case UNIT_MIB:
		return xasprintf("%.*f", decimals, value.number / (1 << 20));
	case UNIT_GIB:
		return xasprintf("%.*fG", decimals, value.number / (1 << 30));
	case UNIT_FLAG:
		return xstrdup(value.number != 0 ? "yes" : "no");
	case UNIT_ADDRESS:
		return xasprintf("%" PRIX64, value.address);
	default:
		return format_long(value, unit);
	}
}
