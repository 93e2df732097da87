#include "common/app/shaping.h"

#include "common/table/bounds.h"

static enum column_id find_key(const struct options *options, const struct view *view,
			       const char *key)
{
	struct slot slots[COL_COUNT];

	bounds_add_slots(view, slots);
	for (enum column_id id = COL_BEFORE; options->diff_path && id <= COL_CHANGE; id++)
		if (strcmp(column_get(id)->key, key) == 0)
			return id;
	for (const struct slot *slot = slots; slot->column; slot++)
		if (!slot->screen_only && strcmp(column_get(slot->column)->key, key) == 0)
			return slot->column;
	return COL_NONE;
}

static int check_key(const struct options *options, const char *option, const char *key,
		     struct error *error)
{
	if (vec_find(view, &options->views, find_key(options, *view, key)))
		return 0;
	return error_set(error, EINVAL,
			 "Invalid %s '%s'. The view %s has no such key; --format csv lists them.",
			 option, key, options->views.items[0]->name);
}

static int check_columns(const struct options *options, struct error *error)
{
	AUTO_FREE char *list = xstrdup(options->columns);
	struct slot slots[COL_COUNT];
	int status = 0;

	for (char *rest = list, *key; !status && (key = strsep(&rest, ","));)
		status = check_key(options, "--columns", key, error);
	vec_each(view, &options->views) {
		shaping_apply(options, &(struct query){ .view = *view }, slots);
		if (status == 0 && !slots[0].column)
			status = error_set(error, EINVAL, "The view %s has none of the --columns.",
					   (*view)->name);
	}
	return status;
}

int shaping_check(const struct options *options, struct error *error)
{
	int status = 0;

	if ((options->sort || options->rows || options->columns) && options->format > FORMAT_CSV)
		return error_set(error, EINVAL,
				 "--sort, --rows and --columns are for text, json and csv.");
	if (options->sort)
		status = check_key(options, "--sort", options->sort + (*options->sort == '-'),
				   error);
	return status == 0 && options->columns ? check_columns(options, error) : status;
}

void shaping_apply(const struct options *options, struct query *query, struct slot slots[COL_COUNT])
{
	AUTO_FREE char *list = xstrdup(options->columns);
	bool taken[COL_COUNT] = { [COL_NONE] = true };

	query->most_rows = options->rows;
	if (options->sort)
		query->sort =
			find_key(options, query->view, options->sort + (*options->sort == '-'));
	query->reversed = query->sort && *options->sort == '-';
	query->slots = list ? slots : NULL;
	for (char *rest = list, *key; (key = strsep(&rest, ","));) {
		const enum column_id column = find_key(options, query->view, key);

		if (!taken[column])
			*slots++ = (struct slot){ column };
		taken[column] = true;
	}
	*slots = (struct slot){ 0 };
}
