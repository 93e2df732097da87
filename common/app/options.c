#include "common/app/options.h"

#include "common/app/formats.h"
#include "common/app/migration.h"
#include "common/app/shaping.h"
#include "common/view/grouping.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

#define SHORTEST_INTERVAL_S 0.01
#define LONGEST_S 1e9
#define DEFAULT_INTERVAL_S 2
#define DUMP_INTERVAL_S 5
#define DEFAULT_STACK_BYTES 16384
#define MOST_STACK_BYTES 61440
#define MOST_SUPPOSED_NODES 1024

enum {
	OPT_INTERVAL = 256,
	OPT_VIEW,
	OPT_GROUP,
	OPT_CGROUP,
	OPT_OBJECTS,
	OPT_WHAT_IF,
	OPT_CALL_GRAPH,
	OPT_FORMAT,
	OPT_WEIGHT,
	OPT_TOP,
	OPT_OUTPUT,
	OPT_SUMMARY,
	OPT_SORT,
	OPT_ROWS,
	OPT_COLUMNS,
	OPT_FAIL_ABOVE,
	OPT_DIFF,
	OPT_SOURCE,
	OPT_ALL_CPUS,
	OPT_L3MISSONLY,
	OPT_CNT_CTL,
	OPT_LDLAT,
	OPT_SWFILT,
	OPT_PERIOD,
	OPT_MIGRATE,
	OPT_MIGRATE_RATE,
	OPT_DRY_RUN,
	OPT_FORCE,
	OPT_INTERLEAVE,
	OPT_PROBE,
	OPT_RECORD,
	OPT_SYMFS,
	OPT_SYSROOT,
	OPT_HELP,
	OPT_VERSION,
};

static const struct flag {
	int code;
	const char *name, *argument;
	const char *help; /* NULL for one that is only accepted. */
} flags[] = {
	{ 'p', "pid", "PID|NAME[,...]", "Watch only these processes" },
	{ OPT_CGROUP, "cgroup", "PATH", "Watch only this cgroup, and those below it" },
	{ OPT_VIEW, "view", "NAME[,...]", "The first window, or what batch mode prints" },
	{ OPT_GROUP, "group", "KIND", "Sum by comm, cgroup, container, service, user or pod" },
	{ OPT_OBJECTS, "objects", NULL, "Track first touches, and a command's allocations" },
	{ OPT_WHAT_IF, "what-if", "NODES", "Predict the remote share on so many nodes" },
	{ 'b', "batch", NULL, "Print each interval; implied if stdout is no terminal" },
	{ OPT_FORMAT, "format", "NAME", "text, json, csv, folded, prometheus or html" },
	{ OPT_WEIGHT, "weight", "KIND", "For folded: remote, local, all or latency" },
	{ OPT_TOP, "top", "N", "For prometheus: sum the processes past N (20)" },
	{ OPT_OUTPUT, "output", "FILE", "Print to FILE, which prometheus replaces; implies -b" },
	{ OPT_SUMMARY, "summary", NULL, "Print once, for the whole run; implies -b" },
	{ OPT_SORT, "sort", "[-]KEY", "Order the rows by a key of the JSON; implies -b" },
	{ OPT_ROWS, "rows", "N", "Print only the first N rows; implies -b" },
	{ OPT_COLUMNS, "columns", "KEY[,...]", "Print only these columns; implies -b" },
	{ OPT_FAIL_ABOVE, "fail-above", "KEY=VALUE",
	  "Exit 3 if the run's figure is surely above VALUE" },
	{ 'n', "iterations", "N", "Stop after N intervals" },
	{ OPT_INTERVAL, "interval", "SECONDS", "Their length (2, or 5 with -d)" },
	{ 't', NULL, "SECONDS", "Stop after this long" },
	{ OPT_SOURCE, "source", "NAME", "auto (default), ibs, ibs-fetch, pebs, timer or none" },
	{ 's', NULL, "high|normal|low", "Sample 4 times as often, as usual, or a quarter" },
	{ OPT_CALL_GRAPH, "call-graph", "fp|dwarf",
	  "Follow frame pointers, or unwind; see the manual" },
	{ OPT_ALL_CPUS, "all-cpus", NULL, "Sample nohz_full CPUs too" },
	{ OPT_L3MISSONLY, "l3missonly", "on|off",
	  "Interrupt only for L3 misses (on, where offered)" },
	{ OPT_CNT_CTL, "cnt-ctl", "ops|cycles", "What IBS counts between samples (ops)" },
	{ OPT_LDLAT, "ldlat", "CYCLES", "Sample only loads that take longer" },
	{ OPT_SWFILT, "swfilt", "user|kernel", "Sample only that mode" },
	{ OPT_PERIOD, "period", "N", "Fix the hardware's period, whatever the budget" },
	{ OPT_MIGRATE, "migrate", NULL, "Move the scope's hot pages to the nodes that use them" },
	{ OPT_MIGRATE_RATE, "migrate-rate", "MIB", "Move at most this much a second (256)" },
	{ OPT_DRY_RUN, "dry-run", NULL, "Only print what --migrate would move" },
	{ OPT_FORCE, "force", NULL, "Move bound pages too, and those that others map" },
	{ OPT_INTERLEAVE, "interleave", NULL, "Spread the pages that several nodes use over them" },
	{ OPT_RECORD, "record", "FILE", "Save the run as a perf.data" },
	{ 'i', "input", "FILE", "Read a perf.data; - is stdin" },
	{ OPT_DIFF, "diff", "FILE", "Compare that with an earlier FILE" },
	{ OPT_SYMFS, "symfs", "DIR", "Look under DIR for that file's programs" },
	{ 'd', NULL, "FILE", "Dump every table to FILE, in NumaTOP's format" },
	{ 'f', NULL, "FILE", "Write the log to FILE" },
	{ 'l', NULL, "0|1|2", "Log nothing, notable events, or everything" },
	{ OPT_PROBE, "probe", NULL, "Say what this machine offers, what it lacks and why" },
	{ OPT_SYSROOT, "sysroot", "DIR", "Read a capture, for --probe, nodes or devices" },
	{ 'h', NULL, NULL, "Print this on stderr" },
	{ OPT_HELP, "help", NULL, "Print this on stdout" },
	{ OPT_VERSION, "version", NULL, "Print the version" },
	{ 'o', NULL, "ANYTHING", NULL },
};

void options_print_help(FILE *out)
{
	fputs("Usage: numatop [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	      "Show which processes reach remote memory, and what it costs them.\n\n",
	      out);
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		int used;

		if (!flag->help)
			continue;
		if (flag->code < OPT_INTERVAL)
			used = fprintf(out, " -%c%s", flag->code, flag->name ? ", " : "");
		else
			used = fprintf(out, "     ");
		if (flag->name)
			used += fprintf(out, "--%s", flag->name);
		if (flag->argument)
			used += fprintf(out, " %s", flag->argument);
		fprintf(out, "%*s%s\n", MAX(26 - used, 1), "", flag->help);
	}
	fputs("\nViews:", out);
	for (const struct view *const *view = view_list(); *view; view++)
		fprintf(out, " %s", (*view)->name);
	fputs("\nThe manual page numatop(8) defines every figure.\n", out);
}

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

	options->views.count = 0;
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

static int take_path(const char **path, int code, const char *text, struct error *error)
{
	if (*path && code >= OPT_INTERVAL)
		return error_set(error, EINVAL, "Option --%s is given twice.",
				 code == OPT_DIFF ? "diff" : "record");
	if (*path)
		return error_set(error, EINVAL, "Option -%c is given twice.", code);
	*path = text;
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
		return take_path(&options->dump_path, code, text, error);
	case 'f':
		return take_path(&options->log_path, code, text, error);
	case 'i':
		return take_path(&options->input_path, code, text, error);
	case OPT_RECORD:
		return take_path(&options->record_path, code, text, error);
	case OPT_DIFF:
		return take_path(&options->diff_path, code, text, error);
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
		options->columns = text;
		break;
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
	case OPT_OUTPUT:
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
	case OPT_VERSION:
		options->mode = MODE_VERSION;
		break;
	default:
		break; /* NumaTOP ignores -o, and operands. */
	}
	return 0;
}

static int refuse(int code, const char *word, struct error *error)
{
	const char letter[] = { '-', (char)optopt, 0 };
	const char *name = strncmp(word, "--", 2) == 0 || !optopt ? word : letter;

	if (code == ':')
		return error_set(error, EINVAL, "Option %s needs a value. Try --help.", name);
	return error_set(error, EINVAL, "Unrecognized option %s. Try --help.", name);
}

static int read_flags(struct options *options, int argc, char **argv, struct error *error)
{
	struct option longs[ARRAY_SIZE(flags) + 1] = { 0 }, *next_long = longs;
	/* The dash keeps the arguments in order, so what is left over follows a "--". */
	char shorts[2 * ARRAY_SIZE(flags) + 3] = "-:", *next_short = shorts + 2;
	int status = 0, at = 1;

	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		if (flag->name)
			*next_long++ =
				(struct option){ flag->name, !!flag->argument, NULL, flag->code };
		if (flag->code < OPT_INTERVAL)
			next_short +=
				sprintf(next_short, "%c%s", flag->code, flag->argument ? ":" : "");
	}
	optind = 0;
	for (int code; !status && (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1;
	     at = optind)
		status = code == '?' || code == ':' ? refuse(code, argv[at], error)
						    : take(options, code, optarg, error);
	if (!status && optind < argc)
		options->command = argv + optind;
	return status;
}

static int check_sysroot(const struct options *options, struct error *error)
{
	if (!*options->sysroot)
		return error_set(error, EINVAL, "Invalid --sysroot ''. Give a folder.");
	if (options->command || scope_is_narrow(&options->scope))
		return error_set(error, EINVAL, "A --sysroot has no processes to watch.");
	vec_each(view, &options->views)
		if (options->mode == MODE_MONITOR && !(*view)->in_captures)
			return error_set(error, EINVAL,
					 "--sysroot samples nothing. Use it with --probe or --view "
					 "nodes or devices.");
	return 0;
}

static bool chooses_events(const struct event_settings *settings)
{
	return settings->stack_bytes || settings->l3_misses_only || settings->count_ops ||
	       settings->modes || settings->least_latency || settings->period;
}

static int check_files(const struct options *options, struct error *error)
{
	const bool sampling =
		strcmp(options->source, "auto") != 0 || chooses_events(&options->settings);
	const bool live = options->command || options->scope.cgroup || options->record_path ||
			  options->duration_s;

	if (options->symfs && !options->input_path)
		return error_set(error, EINVAL, "--symfs is for use with -i.");
	if (options->symfs && !file_exists("%s/.", options->symfs))
		return error_set(error, ENOENT, "Invalid --symfs '%s'. There is no such folder.",
				 options->symfs);
	if ((options->input_path || options->record_path) &&
	    (options->sysroot || options->mode == MODE_PROBE))
		return error_set(error, EINVAL,
				 "-i and --record do not go with --probe or --sysroot.");
	if (options->input_path && (live || sampling))
		return error_set(error, EINVAL,
				 "-i samples nothing, so it takes no command, --cgroup, --record, "
				 "-t or choice of events.");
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

static int settle_no_source(struct options *options, struct error *error)
{
	if (options->objects && !options->views.items[0]->needs.objects)
		return error_set(error, EINVAL,
				 "--objects needs samples, and --source none takes none.");
	if (options->migrate || chooses_events(&options->settings))
		return error_set(error, EINVAL,
				 "--source none samples nothing, so it takes no --migrate or "
				 "choice of events.");
	options_use_no_source(options);
	return 0;
}

static void settle_views(struct options *options)
{
	if (!options->views.count)
		vec_add(&options->views, &view_processes);
	vec_each(view, &options->views)
		if (*view == &view_groups && !options->grouping)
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

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	int status;

	*options = (struct options){ .source = "auto", .budget_scale = 1 };
	status = read_flags(options, argc, argv, error);
	if (status == 0 && options->mode <= MODE_PROBE)
		status = formats_settle(options, error);
	if (status || options->mode > MODE_PROBE)
		return status;
	settle_views(options);
	status = check_files(options, error);
	if (status == 0)
		status = formats_check_whole_run(options, error);
	if (status == 0)
		status = shaping_check(options, error);
	if (status == 0)
		status = migration_settle(options, error);
	if (status == 0 && strcmp(options->source, "none") == 0)
		status = settle_no_source(options, error);
	if (status)
		return status;
	if (!options->interval_s && !options->input_path)
		options->interval_s = options->dump_path ? DUMP_INTERVAL_S : DEFAULT_INTERVAL_S;
	if (options->mode == MODE_PROBE && options->command)
		return error_set(error, EINVAL, "--probe runs no command.");
	return options->sysroot ? check_sysroot(options, error) : 0;
}

void options_free(struct options *options)
{
	scope_free(&options->scope);
	vec_free(&options->views);
	vec_free(&options->limits.list);
}
