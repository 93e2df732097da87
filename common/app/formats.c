#include "common/app/formats.h"

#include "common/export/metrics.h"
#include "common/views/views.h"

#define DEFAULT_TOP 20
/* Services keep their series while they idle, so more of them need one. */
#define DEFAULT_TOP_SERVICES 100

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
	if (!options->views.count) {
		vec_add(&options->views, &view_processes);
		if (options->format != FORMAT_CSV)
			vec_add(&options->views, &view_nodes);
	}
	if (options_keep_watch(options) && !options->grouping_given &&
	    vec_find(view, &options->views, (*view)->grouped || (*view)->sums_groups))
		options->grouping = GROUP_SERVICE;
	if (!options->top)
		options->top = options_keep_watch(options) && options->grouping == GROUP_SERVICE
				       ? DEFAULT_TOP_SERVICES
				       : DEFAULT_TOP;
	vec_each(view, &options->views) {
		if (!metrics_subject(*view))
			return error_set(error, EINVAL,
					 "%s has no view %s. "
					 "Give processes, nodes, matrix, placement or devices.",
					 options->listen ? "--listen" : "--format prometheus",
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

	options->summary |= format == FORMAT_HTML || options->limits.list.count;
	options->batch |= options->summary || options->sort || options->rows || options->columns;
	if (format == FORMAT_HTML &&
	    (options->views.count || options->sysroot || options->dump_path))
		return error_set(
			error, EINVAL,
			"--format html has its own views, and takes no --view, --sysroot or -d.");
	if (options->mode == MODE_PROBE && format > FORMAT_JSON)
		return error_set(error, EINVAL, "--probe prints text or json.");
	if (options->listen && (options->summary || format == FORMAT_FOLDED))
		return error_set(
			error, EINVAL,
			"--listen serves each interval, so it takes no --check, --summary, "
			"--fail-above, html or folded.");
	if (options->listen && (options->sort || options->rows || options->columns))
		return error_set(error, EINVAL, "--listen takes no --sort, --rows or --columns.");
	if (options->weight && format != FORMAT_FOLDED)
		return error_set(error, EINVAL, "--weight is for --format folded.");
	if (options->top && options->check)
		return error_set(error, EINVAL, "--top changes nothing in --check.");
	if (options->top && !options_export(options))
		return error_set(error, EINVAL, "--top is for --format prometheus and --listen.");
	if (format == FORMAT_CSV && options->views.count > 1)
		return error_set(error, EINVAL,
				 "--format csv takes one --view, since their columns differ.");
	if (options->check)
		return 0;
	if (format == FORMAT_FOLDED)
		return settle_folded(options, error);
	return options_export(options) ? settle_prometheus(options, error) : 0;
}

int formats_check_whole_run(const struct options *options, struct error *error)
{
	if (gate_has(&options->limits, COL_WHATIF_PCT) && !options->what_if)
		return error_set(error, EINVAL, "whatif_remote_pct needs --what-if.");
	if ((options->diff_path || options->summary) && options->input_path &&
	    (options->interval_s || options->iterations))
		return error_set(error, EINVAL,
				 "%s is of a whole file, so it takes no --interval or -n.",
				 options->check ? "--check" : "A summary or a --diff");
	if (options->history_path && (options->summary || options->diff_path))
		return error_set(
			error, EINVAL,
			"--history keeps each interval, so it takes no --check, --summary, "
			"--fail-above, --diff or html.");
	if (options->record_arguments && !options->record_path && !options->history_path)
		return error_set(error, EINVAL,
				 "--record-arguments is for use with --record or --history.");
	if (options->summary && options->migrate)
		return error_set(error, EINVAL,
				 "--migrate goes by each interval, and a summary adds them up.");
	if (!options->diff_path)
		return 0;
	if (options->format == FORMAT_FOLDED || options->format == FORMAT_PROMETHEUS)
		return error_set(error, EINVAL, "--diff prints text, json, csv or html.");
	vec_each(view, &options->views)
		if (!(*view)->compares)
			return error_set(error, EINVAL,
					 "--diff has no view %s. Give processes, groups, "
					 "functions, objects, fields or nodes.",
					 (*view)->name);
	return 0;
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
