#include "common/app/options.h"

#include "common/app/flags.h"
#include "common/app/formats.h"
#include "common/app/migration.h"
#include "common/app/outfile.h"
#include "common/app/shaping.h"
#include "common/table/grouping.h"
#include "common/views/views.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

#define SHORTEST_INTERVAL_S 0.01
#define LONGEST_S 1e9
#define DEFAULT_INTERVAL_S 2
#define DUMP_INTERVAL_S 5
#define DEFAULT_STACK_BYTES 16384
#define MOST_STACK_BYTES 61440
#define MOST_SUPPOSED_NODES 1024

/* NAN unless all of the text is a number from `least` to `most`. */
static double number_in(const char *text, double least, double most)
{
	char *end;
	const double value = strtod(text, &end);

	return end != text && !*end && value >= least && value <= most ? value : NAN;
}

static int position_in(const char *text, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (strcasecmp(text, choices[i]) == 0)
			return i;
	return -1;
}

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

static int take_number(struct options *options, int code, const char *text, struct error *error)
{
	double count;

	if (code == 't') {
		options->duration_s = number_in(text, SHORTEST_INTERVAL_S, LONGEST_S);
		if (isnan(options->duration_s))
			return error_set(
				error, EINVAL,
				"Invalid run time %s. Give -t a positive number of seconds.", text);
	} else if (code == OPT_INTERVAL) {
		options->interval_s = number_in(text, SHORTEST_INTERVAL_S, LONGEST_S);
		if (isnan(options->interval_s))
			return error_set(error, EINVAL,
					 "Invalid --interval '%s'. Give seconds, from %g.", text,
					 SHORTEST_INTERVAL_S);
	} else {
		count = number_in(text, 1, UINT_MAX);
		if (count != floor(count))
			return error_set(
				error, EINVAL,
				"Invalid --iterations (-n) '%s'. Give a whole number, from 1.",
				text);
		options->iterations = (unsigned long)count;
	}
	return 0;
}

static int take_choice(struct options *options, int code, const char *text, struct error *error)
{
	static const char *const sources[] = { "auto",	"ibs",	"ibs-fetch", "pebs",
					       "timer", "none", NULL };
	int choice;

	switch (code) {
	case 's':
		choice = position_in(text, (const char *[]){ "low", "normal", "high", NULL });
		if (choice < 0)
			return error_set(
				error, EINVAL,
				"Invalid sampling_precision '%s'. Give -s high, normal or low.",
				text);
		options->budget_scale = pow(4, choice - 1);
		return 0;
	case 'l':
		choice = position_in(text, (const char *[]){ "0", "1", "2", NULL });
		if (choice < 0)
			return error_set(error, EINVAL, "Invalid log_level %s. Give -l 0, 1 or 2.",
					 text);
		options->log_level = (enum log_level)choice;
		return 0;
	default:
		choice = position_in(text, sources);
		if (choice < 0)
			return error_set(error, EINVAL,
					 "Invalid --source '%s'. Give auto, ibs, ibs-fetch, pebs, "
					 "timer or none.",
					 text);
		options->source = sources[choice];
		return 0;
	}
}

static int take_call_graph(struct options *options, const char *text, struct error *error)
{
	double bytes = NAN;

	if (strcmp(text, "fp") == 0)
		bytes = 0;
	else if (strcmp(text, "dwarf") == 0)
		bytes = DEFAULT_STACK_BYTES;
	else if (strncmp(text, "dwarf,", 6) == 0)
		bytes = number_in(text + 6, 8, MOST_STACK_BYTES);
	if (isnan(bytes))
		return error_set(
			error, EINVAL,
			"Invalid --call-graph '%s'. Give fp, dwarf, or dwarf,BYTES up to %d.", text,
			MOST_STACK_BYTES);
	options->settings.stack_bytes = (uint32_t)bytes / 8 * 8;
	return 0;
}

static int take_control(struct event_settings *settings, int code, const char *text,
			struct error *error)
{
	static const struct {
		const char *name, *choices[3];
	} controls[] = { { "l3missonly", { "off", "on" } },
			 { "cnt-ctl", { "cycles", "ops" } },
			 { "swfilt", { "user", "kernel" } } };
	const int control = code == OPT_SWFILT ? 2 : code == OPT_CNT_CTL;
	const int choice = position_in(text, controls[control].choices) + 1;

	if (!choice)
		return error_set(error, EINVAL, "Invalid --%s '%s'. Give %s or %s.",
				 controls[control].name, text, controls[control].choices[0],
				 controls[control].choices[1]);
	if (code == OPT_SWFILT)
		settings->modes = (enum modes)choice;
	else
		*(code == OPT_CNT_CTL ? &settings->count_ops : &settings->l3_misses_only) =
			(enum toggle)choice;
	return 0;
}

static int take_amount(struct event_settings *settings, int code, const char *text,
		       struct error *error)
{
	const double amount = number_in(text, 1, code == OPT_LDLAT ? UINT16_MAX : INT_MAX);

	if (amount != floor(amount))
		return error_set(error, EINVAL,
				 "Invalid --%s '%s'. Give a whole number, from 1 to %d.",
				 code == OPT_LDLAT ? "ldlat" : "period", text,
				 code == OPT_LDLAT ? UINT16_MAX : INT_MAX);
	if (code == OPT_LDLAT)
		settings->least_latency = (uint32_t)amount;
	else
		settings->period = (uint64_t)amount;
	return 0;
}

static int take_what_if(struct options *options, const char *text, struct error *error)
{
	const double nodes = number_in(text, 2, MOST_SUPPOSED_NODES);

	if (nodes != floor(nodes))
		return error_set(error, EINVAL,
				 "Invalid --what-if '%s'. Give a number of nodes, from 2 to %d.",
				 text, MOST_SUPPOSED_NODES);
	options->what_if = (int)nodes;
	options->objects = true;
	return 0;
}

static int take_grouping(struct options *options, const char *text, struct error *error)
{
	for (options->grouping = GROUP_NONE; options->grouping < GROUPINGS; options->grouping++)
		if (strcmp(text, grouping_name(options->grouping)) == 0)
			return 0;
	return error_set(
		error, EINVAL,
		"Invalid --group '%s'. Give comm, cgroup, container, service, user or pod.", text);
}

static int take_columns(struct options *options, const char *list)
{
	AUTO_FREE char *earlier = options->columns;

	options->columns = earlier ? xasprintf("%s,%s", earlier, list) : xstrdup(list);
	return 0;
}

static int take(struct options *options, int code, const char *text, struct error *error)
{
	switch (code) {
	case 'p':
		return scope_parse(&options->scope, text, error);
	case OPT_L3MISSONLY:
	case OPT_CNT_CTL:
	case OPT_SWFILT:
		return take_control(&options->settings, code, text, error);
	case OPT_LDLAT:
	case OPT_PERIOD:
		return take_amount(&options->settings, code, text, error);
	case OPT_CGROUP:
		return scope_set_cgroup(&options->scope, text, error);
	case OPT_GROUP:
		return take_grouping(options, text, error);
	case OPT_CALL_GRAPH:
		return take_call_graph(options, text, error);
	case OPT_VIEW:
		return take_views(options, text, error);
	case 'n':
	case 't':
	case OPT_INTERVAL:
		return take_number(options, code, text, error);
	case 's':
	case 'l':
	case OPT_SOURCE:
		return take_choice(options, code, text, error);
	case 'd':
		options->dump_path = text;
		break;
	case 'f':
		options->log_path = text;
		break;
	case 'i':
		options->input_path = text;
		break;
	case OPT_RECORD:
		options->record_path = text;
		break;
	case OPT_RECORD_ARGUMENTS:
		options->record_arguments = true;
		break;
	case OPT_DIFF:
		options->diff_path = text;
		break;
	case OPT_FAIL_ABOVE:
		return gate_parse(&options->limits, text, error);
	case OPT_ROWS:
		return formats_take_count(&options->rows, "--rows", text, error);
	case OPT_SUMMARY:
		options->summary = true;
		break;
	case OPT_SORT:
		options->sort = text;
		break;
	case OPT_COLUMNS:
		return take_columns(options, text);
	case OPT_MIGRATE_RATE:
		return migration_take_rate(options, text, error);
	case OPT_WHAT_IF:
		return take_what_if(options, text, error);
	case OPT_OBJECTS:
		options->objects = true;
		break;
	case OPT_MIGRATE:
		options->migrate = true;
		break;
	case OPT_DRY_RUN:
		options->migration.dry_run = true;
		break;
	case OPT_FORCE:
		options->migration.force = true;
		break;
	case OPT_INTERLEAVE:
		options->migration.interleave = true;
		break;
	case OPT_SYMFS:
		options->symfs = text;
		break;
	case OPT_FORMAT:
		return formats_take_format(options, text, error);
	case OPT_WEIGHT:
		return formats_take_weight(options, text, error);
	case OPT_TOP:
		return formats_take_count(&options->top, "--top", text, error);
	case 'o':
		options->output_path = text;
		options->batch = true;
		break;
	case 'b':
		options->batch = true;
		break;
	case OPT_ALL_CPUS:
		options->all_cpus = true;
		break;
	case OPT_SYSROOT:
		options->sysroot = text;
		break;
	case OPT_PROBE:
		options->mode = MAX(options->mode, MODE_PROBE);
		break;
	case 'h':
		options->mode = MODE_USAGE;
		break;
	case OPT_HELP:
		options->mode = MODE_HELP;
		break;
	default:
		options->mode = MODE_VERSION;
		break;
	}
	return 0;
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
	const bool tables = options->output_path ? outfile_is_stdout(options->output_path)
						 : options->format || (!recording && !dump);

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
	options->batch |= dump || log || options->sysroot || !isatty(STDOUT_FILENO);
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
	if (!options->views_given && options->format != FORMAT_FOLDED)
		options->views.items[0] =
			options->grouping ? &view_group_placement : &view_placement;
}

bool options_accept_no_source(const struct options *options)
{
	vec_each(view, &options->views)
		if ((*view)->needs.samples == SAMPLES_OPTIONAL && options->views_given)
			return !options->migrate;
	return false;
}

static void settle_views(struct options *options)
{
	if (!options->views.count)
		vec_add(&options->views, &view_processes);
	vec_each(view, &options->views)
		if ((*view)->needs_grouping && !options->grouping)
			options->grouping = GROUP_SERVICE;
	/* A failed gate names the line. */
	options->depth = options->limits.list.count ? DEPTH_USUAL : DEPTH_SUMS;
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
	int status = flags_check(line, kind_of(options), error);

	if (status == 0)
		status = formats_settle(options, error);
	if (status)
		return status;
	settle_views(options);
	if (kind_of(options) == RUN_UNSAMPLED)
		options_use_no_source(options);
	status = check_folders(options, error);
	if (status == 0)
		status = formats_check_whole_run(options, error);
	if (status == 0)
		status = migration_settle(options, error);
	if (status == 0)
		status = settle_stdout(options, error);
	if (status == 0)
		status = check_views(options, error);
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

	*options = (struct options){ .source = "auto", .budget_scale = 1, .command = line.command };
	vec_each(flag, &line.flags)
		status = status ? status : take(options, flag->code, flag->value, error);
	if (status == 0 && options->mode <= MODE_PROBE)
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
}
