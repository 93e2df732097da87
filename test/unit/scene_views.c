/* The part of the fixture that builds tables. The tests of advice link without it. */
#include "common/table/builder.h"
#include "test/unit/scene.h"

static struct scene_table {
	struct table_builder builder;
	struct table table;
	char *text;
} shown;

static void release(void)
{
	table_free(&shown.table);
	builder_free(&shown.builder);
	free(shown.text);
	shown = (struct scene_table){ 0 };
}

void scene_use_lookups(void)
{
	scene_at_end(release);
	shown.builder.lookups = lookups_new();
}

const struct table *scene_query(struct query query)
{
	scene_at_end(release);
	table_free(&shown.table);
	builder_build_complete(&shown.builder, &shown.table, scene_snapshot(), &query);
	return &shown.table;
}

size_t scene_rows(void)
{
	return shown.table.rows.count;
}

struct value scene_value(size_t row, enum column_id column)
{
	ck_assert_uint_lt(row, scene_rows());
	return column_read(column, &shown.table, shown.table.rows.items[row]);
}

double scene_number(size_t row, enum column_id column)
{
	const struct value value = scene_value(row, column);

	return value.known ? value.number : NAN;
}

double scene_sum(enum column_id column)
{
	double sum = 0;

	for (size_t row = 0; row < scene_rows(); row++)
		sum += scene_number(row, column);
	return sum;
}

const char *scene_text(size_t row, enum column_id column)
{
	free(shown.text);
	shown.text = column_format(column, scene_value(row, column));
	return shown.text;
}

size_t scene_find(enum column_id column, const char *text)
{
	size_t found = 0, count = 0;

	for (size_t row = 0; row < scene_rows(); row++) {
		if (strcmp(scene_text(row, column), text) == 0) {
			found = row;
			count++;
		}
	}
	ck_assert_msg(count == 1, "%zu rows have %s '%s'", count, column_get(column)->key, text);
	return found;
}
