#include "common/app/options.h"

#include "common/app/apply.h"
#include "common/app/check.h"
#include "common/app/flags.h"
#include "common/app/formats.h"
#include "common/app/migration.h"
#include "common/app/shaping.h"
#include "common/views/views.h"

#include <math.h>

#define DEFAULT_INTERVAL_S 2
#define DUMP_INTERVAL_S 5
#define DEFAULT_STACK_BYTES 16384
#define MOST_STACK_BYTES 61440
#define DEFAULT_HISTORY_MIB 256
#define DEFAULT_MIGRATED_MIB_PER_S 256

static int take_views(struct options *options, const char *list, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(list);

	options->views_given = true;
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		if (!view_find(name))
			return error_set(error, EINVAL,
					 "Invalid --view '%s'. --help lists the views.", name);
		vec_add(&options->views, view_find(name));
	}
	return 0;
}

static int take_call_graph(struct options *options, const char *text, struct error *error)
{
	char *end = NULL;
	const long bytes = strncmp(text, "dwarf,", 6) == 0 ? strtol(text + 6, &end, 10) : 0;

	if (strcmp(text, "fp") == 0 || strcmp(text, "dwarf") == 0)
		options->settings.stack_bytes = *text == 'f' ? 0 : DEFAULT_STACK_BYTES;
	else if (bytes >= 8 && bytes <= MOST_STACK_BYTES && !*end)
		options->settings.stack_bytes = (uint32_t)bytes / 8 * 8;
	else
		return error_set(
			error, EINVAL,
			"Invalid --call-graph '%s'. Give fp, dwarf, or dwarf,BYTES up to %d.", text,
			MOST_STACK_BYTES);
	return 0;
}

/* The flags that take a list, or a value with parts. */
static int take_list(struct options *options, const struct given_flag *flag, struct error *error)
{
	AUTO_FREE char *earlier = flag->code == OPT_COLUMNS ? options->columns : NULL;

	switch (flag->code) {
	case 'p':
		return scope_parse(&options->scope, flag->value, error);
	case OPT_CGROUP:
		return scope_set_cgroup(&options->scope, flag->value, error);
	case OPT_CALL_GRAPH:
		return take_call_graph(options, flag->value, error);
	case OPT_VIEW:
		return take_views(options, flag->value, error);
	case OPT_COLUMNS:
		options->columns =
			earlier ? xasprintf("%s,%s", earlier, flag->value) : xstrdup(flag->value);
		return 0;
	case OPT_FROM:
		return moment_parse(&options->from, "--from", flag->value, error);
	case OPT_TO:
		return moment_parse(&options->to, "--to", flag->value, error);
	case OPT_FAIL_ABOVE:
		return gate_parse(&options->limits, flag->value, error);
	default:
		return 0;
	}
}

static bool has(const struct command_line *line, int code)
{
	return flags_last(line, code).code;
}

/* For an enum whose 0 stands for no choice. */
static int choice_of(const struct command_line *line, int code)
{
	return has(line, code) + (int)flags_last(line, code).number;
}

static enum mode mode_of(const struct command_line *line)
{
	if (has(line, OPT_HELP) || has(line, 'h'))
		return has(line, OPT_HELP) ? MODE_HELP : MODE_USAGE;
	if (has(line, OPT_VERSION))
		return MODE_VERSION;
	if (has(line, OPT_UNDO))
		return MODE_UNDO;
	return has(line, OPT_PROBE) ? MODE_PROBE : MODE_MONITOR;
}

static struct options options_of(const struct command_line *line)
{
	static const char *const sources[] = {
		"auto", "ibs", "ibs-fetch", "pebs", "timer", "none"
	};
	const double mib_per_s = flags_last(line, OPT_MIGRATE_RATE).number;

	return (struct options){
		.mode = mode_of(line),
		.batch = has(line, 'b') || has(line, 'o') || has(line, OPT_FORMAT),
		.format = (enum format)flags_last(line, OPT_FORMAT).number,
		.weight = (enum weight)choice_of(line, OPT_WEIGHT),
		.check = has(line, OPT_CHECK),
		.summary = has(line, OPT_SUMMARY) || has(line, OPT_CHECK),
		.sort = flags_last(line, OPT_SORT).value,
		.rows = (size_t)flags_last(line, OPT_ROWS).number,
		.top = (size_t)flags_last(line, OPT_TOP).number,
		.output_path = flags_last(line, 'o').value,
		.grouping = (enum grouping)flags_last(line, OPT_GROUP).number,
		.grouping_given = has(line, OPT_GROUP),
		.objects = has(line, OPT_OBJECTS) || has(line, OPT_WHAT_IF),
		.what_if = (int)flags_last(line, OPT_WHAT_IF).number,
		.layout = (enum layout_kind)flags_last(line, OPT_LAYOUT).number,
		.iterations = (unsigned long)flags_last(line, 'n').number,
		.interval_s = flags_last(line, OPT_INTERVAL).number,
		.duration_s = flags_last(line, 't').number,
		.watch_s = flags_last(line, 't').number,
		.source = sources[(int)flags_last(line, OPT_SOURCE).number],
		.settings = { .l3_misses_only = (enum toggle)choice_of(line, OPT_L3MISSONLY),
			      .count_ops = (enum toggle)choice_of(line, OPT_CNT_CTL),
			      .modes = (enum modes)choice_of(line, OPT_SWFILT),
			      .least_latency = (uint32_t)flags_last(line, OPT_LDLAT).number,
			      .period = (uint64_t)flags_last(line, OPT_PERIOD).number },
		.budget_scale = has(line, 's') ? pow(4, 1 - flags_last(line, 's').number) : 1,
		.all_cpus = has(line, OPT_ALL_CPUS),
		.command = line->command,
		.sysroot = flags_last(line, OPT_SYSROOT).value,
		.acting = has(line, OPT_AUTO) ? ACTING_ALWAYS : (enum acting)has(line, OPT_APPLY),
		.migrate = has(line, OPT_MIGRATE),
		.migration = { .bytes_per_s = (mib_per_s ?: DEFAULT_MIGRATED_MIB_PER_S) * (1 << 20),
			       .dry_run = has(line, OPT_DRY_RUN),
			       .force = has(line, OPT_FORCE),
			       .interleave = has(line, OPT_INTERLEAVE) },
		.listen = flags_last(line, OPT_LISTEN).value,
		.history_path = flags_last(line, OPT_HISTORY).value,
		.history_bytes =
			(uint64_t)(flags_last(line, OPT_HISTORY_SIZE).number ?: DEFAULT_HISTORY_MIB)
			<< 20,
		.dump_path = flags_last(line, 'd').value,
		.log_path = flags_last(line, 'f').value,
		.input_path = flags_last(line, 'i').value,
		.diff_path = flags_last(line, OPT_DIFF).value,
		.record_path = flags_last(line, OPT_RECORD).value,
		.symfs = flags_last(line, OPT_SYMFS).value,
		.record_arguments = has(line, OPT_RECORD_ARGUMENTS),
		.log_level = (enum log_level)flags_last(line, 'l').number,
	};
}

static enum run_kind kind_of(const struct options *options)
{
	if (options->mode == MODE_PROBE)
		return RUN_PROBE;
	if (options->input_path || options->sysroot)
		return options->input_path ? RUN_REPLAY : RUN_CAPTURE;
	return strcmp(options->source, "none") == 0 ? RUN_UNSAMPLED : RUN_SAMPLED;
}

static int check_folders(const struct options *options, struct error *error)
{
	if (options->symfs && !file_exists("%s/.", options->symfs))
		return error_set(error, ENOENT, "Invalid --symfs '%s'. There is no such folder.",
				 options->symfs);
	vec_each(view, &options->views)
		if (kind_of(options) == RUN_CAPTURE && !(*view)->in_captures)
			return error_set(error, EINVAL,
					 "--sysroot samples nothing. Use it with --probe or --view "
					 "nodes or devices.");
	return 0;
}

/* A recording or a dump on stdout takes the place of the tables. */
static int settle_stdout(struct options *options, struct error *error)
{
	const bool recording = outfile_is_stdout(options->record_path);
	const bool dump = outfile_is_stdout(options->dump_path);
	const bool log = outfile_is_stdout(options->log_path);
	const bool quiet = recording || dump || (options_keep_watch(options) && !options->batch);
	const bool tables = options->output_path ? outfile_is_stdout(options->output_path)
						 : options->format || !quiet;

	if (recording + dump + tables > 1 || (recording && log))
		return error_set(error, EINVAL,
				 "Only one of the tables, the dump and the recording can go to "
				 "stdout. Give -o FILE for the tables.");
	if (recording && isatty(STDOUT_FILENO))
		return error_set(error, EINVAL, "A recording is not for a terminal. Give a file.");
	if (options->record_path &&
	    file_is_open_as(recording ? "/proc/self/fd/1" : options->record_path, STDERR_FILENO))
		return error_set(error, EINVAL, "What goes to stderr would damage the recording.");
	if (tables)
		options->output_path = "-";
	options->batch |= options_keep_watch(options) || dump || log || options->sysroot ||
			  !isatty(STDOUT_FILENO);
	return 0;
}

/* The screen, a report and a recording lead on to every view; batch mode has only its own. */
static int check_views(const struct options *options, struct error *error)
{
	const bool all = !options->batch || options->format == FORMAT_HTML;
	bool supposes = all || gate_has(&options->limits, COL_WHATIF_PCT), groups = all;

	if (!options->batch && options->views.count > 1)
		return error_set(error, EINVAL,
				 "The screen opens on one --view. Add --batch for several.");
	if (!options->batch && options->log_level && !options->log_path)
		return error_set(error, EINVAL, "The screen has no room for a log. Give -f FILE.");
	vec_each(view, &options->views) {
		supposes |= (*view)->supposes && options->format <= FORMAT_CSV;
		groups |= (*view)->sums_groups || view_has_column(*view, COL_GROUP);
	}
	if (options->what_if && !supposes && !options->record_path)
		return error_set(error, EINVAL,
				 "--what-if shows in the views processes, groups, functions and "
				 "objects, as text, json or csv.");
	if (options->grouping && !groups)
		return error_set(error, EINVAL, "--group changes nothing in the view %s.",
				 options->views.items[0]->name);
	return 0;
}

void options_use_no_source(struct options *options)
{
	/* To sum a service's memory takes reading all of its sleepers, in every interval. */
	if (options_keep_watch(options) && options_export(options) && !options->input_path)
		return;
	if (!options->views_given && options->format != FORMAT_FOLDED)
		options->views.items[0] =
			options->grouping ? &view_group_placement : &view_placement;
}

bool options_accept_no_source(const struct options *options)
{
	return !options->migrate &&
	       (options_keep_watch(options) ||
		(options->views_given &&
		 vec_find(view, &options->views, (*view)->needs.samples == SAMPLES_OPTIONAL)));
}

bool options_keep_watch(const struct options *options)
{
	return options->listen || options->history_path;
}

bool options_export(const struct options *options)
{
	return options->listen || options->format == FORMAT_PROMETHEUS;
}

static void settle_views(struct options *options)
{
	if (!options->views.count)
		vec_add(&options->views, &view_processes);
	vec_each(view, &options->views)
		if ((*view)->needs_grouping && !options->grouping)
			options->grouping = GROUP_SERVICE;
	/* A failed gate names the line. */
	options->depth = options->limits.list.count || options_keep_watch(options) ? DEPTH_USUAL
										   : DEPTH_SUMS;
	if (options->objects || options->format == FORMAT_HTML)
		options->depth = DEPTH_OBJECTS;
	vec_each(view, &options->views) {
		if (options->grouping && (*view)->grouped)
			*view = (*view)->grouped;
		options->settings.extras.every_level |= (*view)->needs.events.every_level;
		options->settings.extras.cache_events |= (*view)->needs.events.cache_events;
		options->objects |= (*view)->needs.objects;
		options->depth = MAX(options->depth, (*view)->needs.depth);
	}
}

static int settle(struct options *options, const struct command_line *line, struct error *error)
{
	int status = flags_check(line, kind_of(options) | (options->acting ? RUN_ACTING : 0), error)
			     ?: formats_settle(options, error);

	if (status == 0 && has(line, OPT_APPLY) && has(line, OPT_AUTO))
		return error_set(error, EINVAL,
				 "Give --apply to act once, or --auto to keep acting.");
	/* Its run is short, and each of its decisions waits for samples. */
	if (options->acting == ACTING_ONCE && !has(line, 's'))
		options->budget_scale = 4;
	if (status == 0 && options->acting)
		status = apply_settle(options, error);
	if (status == 0 && options->check)
		status = check_settle(options, error);
	if (status)
		return status;
	settle_views(options);
	if (kind_of(options) == RUN_UNSAMPLED)
		options_use_no_source(options);
	status = check_folders(options, error) ?: formats_check_whole_run(options, error) ?: migration_check(options, error) ?: settle_stdout(options, error) ?: check_views(options, error);
	/* A recording's default view is known only once it is open. */
	if (status == 0 && (options->views_given || !options->input_path))
		status = shaping_check(options, error);
	if (!options->interval_s && !options->input_path)
		options->interval_s = options->dump_path ? DUMP_INTERVAL_S : DEFAULT_INTERVAL_S;
	return status;
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct command_line line = { 0 };
	int status = flags_read(&line, argc, argv, error);

	*options = options_of(&line);
	vec_each(flag, &line.flags)
		status = status ?: take_list(options, flag, error);
	if (status == 0 && options->mode == MODE_UNDO)
		status = flags_check(&line, RUN_UNDO, error);
	else if (status == 0 && options->mode <= MODE_PROBE)
		status = settle(options, &line, error);
	vec_free(&line.flags);
	return status;
}

void options_free(struct options *options)
{
	scope_free(&options->scope);
	vec_free(&options->views);
	vec_free(&options->limits.list);
	free(options->columns);
	vec_each(path, &options->rank_paths)
		free(*path);
	vec_free(&options->rank_paths);
}
