#include "common/table/object_figures.h"

#include "common/table/details.h"
#include "common/table/object_names.h"

/* Every reader has the same parameters, and few need all three. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct value object_label(const struct table *table, const struct row *row, int variant)
{
	struct value value = value_of_text(row->object_label);

	value.estimated = row->object_is_estimate;
	value.lead = value.known && value.estimated ? "~" : NULL;
	return value;
}

struct value object_size(const struct table *table, const struct row *row, int variant)
{
	struct value value = value_of(((const struct object_row *)row->payload)->size);

	value.estimated = row->object_is_estimate;
	return value;
}

struct value object_touched_at(const struct table *table, const struct row *row, int variant)
{
	return value_of_text(
		site_brief(table, &((const struct object_row *)row->payload)->touched));
}

struct value object_type(const struct table *table, const struct row *row, int variant)
{
	return (struct value){ .known = ((const struct field_row *)row->payload)->type,
			       .text = row->object_label };
}

struct value object_line(const struct table *table, const struct row *row, int variant)
{
	const int line = *(const int *)((const char *)row->payload + variant);

	return line ? value_of(line) : (struct value){ 0 };
}

struct value object_nodes(const struct table *table, const struct row *row, int variant)
{
	return detail_percentages(table,
				  *(const double *const *)((const char *)row->payload + variant),
				  table->snapshot->topology.nodes.count);
}
