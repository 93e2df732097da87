#include "common/app/formats.h"

#include "common/ui/metrics.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>

#define DEFAULT_TOP 20

static const char *const formats[] = {
	[FORMAT_TEXT] = "text",
	[FORMAT_JSON] = "json",
	[FORMAT_CSV] = "csv",
	[FORMAT_FOLDED] = "folded",
	[FORMAT_PROMETHEUS] = "prometheus",
};

static const char *const weights[] = {
	[WEIGHT_REMOTE] = "remote",
	[WEIGHT_LOCAL] = "local",
	[WEIGHT_ALL] = "all",
	[WEIGHT_LATENCY] = "latency",
};

int formats_take_format(struct options *options, const char *text, struct error *error)
{
	options->batch = true;
	for (options->format = 0; options->format < ARRAY_SIZE(formats); options->format++)
		if (strcasecmp(text, formats[options->format]) == 0)
			return 0;
	return error_set(error, EINVAL,
			 "Invalid --format '%s'. Give text, json, csv, folded or prometheus.",
			 text);
}

int formats_take_weight(struct options *options, const char *text, struct error *error)
{
	for (options->weight = WEIGHT_REMOTE; options->weight < ARRAY_SIZE(weights);
	     options->weight++)
		if (strcasecmp(text, weights[options->weight]) == 0)
			return 0;
	return error_set(error, EINVAL,
			 "Invalid --weight '%s'. Give remote, local, all or latency.", text);
}

int formats_take_top(struct options *options, const char *text, struct error *error)
{
	char *end;
	const long top = strtol(text, &end, 10);

	if (*end || top < 1 || top > INT_MAX)
		return error_set(error, EINVAL, "Invalid --top '%s'. Give a whole number, from 1.",
				 text);
	options->top = (size_t)top;
	return 0;
}

static int settle_folded(struct options *options, struct error *error)
{
	if (!options->views.count)
		vec_add(&options->views, &view_callchains);
	if (options->views.count > 1 || options->views.items[0]->shape != SHAPE_TREE)
		return error_set(error, EINVAL, "--format folded has only the view callchains.");
	return 0;
}

static int settle_prometheus(struct options *options, struct error *error)
{
	if (!options->top)
		options->top = DEFAULT_TOP;
	if (!options->views.count) {
		vec_add(&options->views, &view_processes);
		vec_add(&options->views, &view_nodes);
	}
	vec_each(view, &options->views) {
		if (!metrics_subject(*view))
			return error_set(error, EINVAL,
					 "--format prometheus has no view %s. "
					 "Give processes, nodes, matrix, placement or devices.",
					 (*view)->name);
		for (const struct view **earlier = options->views.items; earlier < view; earlier++)
			if (*earlier == *view || (*earlier)->grouped == *view ||
			    *earlier == (*view)->grouped)
				return error_set(
					error, EINVAL,
					"--view names %s twice, and a series cannot repeat.",
					(*view)->name);
	}
	return 0;
}

int formats_settle(struct options *options, struct error *error)
{
	const enum format format = options->format;

	if (options->mode == MODE_PROBE && (format > FORMAT_JSON || options->output_path))
		return error_set(error, EINVAL, "--probe prints text or json, on stdout.");
	if (options->output_path && !*options->output_path)
		return error_set(error, EINVAL, "Invalid --output ''. Give a file.");
	if (options->weight && format != FORMAT_FOLDED)
		return error_set(error, EINVAL, "--weight is for --format folded.");
	if (options->top && format != FORMAT_PROMETHEUS)
		return error_set(error, EINVAL, "--top is for --format prometheus.");
	if (format == FORMAT_CSV && options->views.count > 1)
		return error_set(error, EINVAL,
				 "--format csv takes one --view, since their columns differ.");
	if (format == FORMAT_FOLDED)
		return settle_folded(options, error);
	return format == FORMAT_PROMETHEUS ? settle_prometheus(options, error) : 0;
}

int formats_check_origin(const struct options *options, const struct origin *origin,
			 struct error *error)
{
	if (options->weight != WEIGHT_LATENCY ||
	    column_exists(COL_LATENCY_CYCLES, origin->abilities))
		return 0;
	return error_set(error, ENOTSUP,
			 "The source %s measures no latency. Give --weight remote, local or all.",
			 origin->source);
}
