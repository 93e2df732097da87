#include "common/app/flags.h"

#include "common/util/text.h"
#include "common/views/views.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

/* What getopt_long() returns for a word that is neither a flag nor a flag's value. */
#define OPERAND 1

enum {
	LIVE = RUN_SAMPLED | RUN_UNSAMPLED,
	WATCHED = LIVE | RUN_REPLAY,
	WITH_SAMPLES = RUN_SAMPLED | RUN_REPLAY,
	WITH_EVENTS = RUN_SAMPLED | RUN_PROBE,
	WITH_TABLES = WATCHED | RUN_CAPTURE,
	ANY = WITH_TABLES | RUN_PROBE,
};

#define COUNT .range = { 1, INT_MAX }
#define SECONDS .range = { 0.01, 1e9, true }

/* clang-format off */
static const struct flag {
	int code;
	const char *name, *argument;
	unsigned int kinds; /* The runs on which it has an effect. */
	const char *help;
	int needs;	     /* Another flag, or 0. */
	const char *choices; /* With '|' between them, in the order of their enum. */
	struct flag_range {
		double least, most; /* `most` is 0 unless it takes a number. */
		bool fractions;
	} range;
	const char *numatop_error; /* How NumaTOP refuses a value, where that is to be kept. */
} flags[] = {
	{ OPT_CHECK, "check", NULL, WATCHED, "Say whether NUMA hurts: exit 0 no, 3 yes, 1 unknown" },
	{ OPT_APPLY, "apply", NULL, LIVE | RUN_ACTING, "Carry out the advice, and take back what does not help" },
	{ OPT_AUTO, "auto", NULL, LIVE | RUN_ACTING, "Keep doing so until it is stopped" },
	{ 'p', "pid", "PID|NAME[,...]", WATCHED | RUN_UNDO | RUN_ACTING, "Watch only these processes" },
	{ OPT_CGROUP, "cgroup", "PATH", LIVE | RUN_UNDO | RUN_ACTING, "Watch only this cgroup, and those below it" },
	{ OPT_VIEW, "view", "NAME[,...]", WITH_TABLES, "The first window, or what batch mode prints" },
	{ OPT_GROUP, "group", "KIND", WATCHED, "Sum by comm, cgroup, container, service, user or pod",
		.choices = "none|comm|cgroup|container|service|user|pod" },
	{ OPT_OBJECTS, "objects", NULL, WITH_SAMPLES, "Track first touches, and a command's allocations" },
	{ OPT_WHAT_IF, "what-if", "NODES", WITH_SAMPLES, "Predict the remote share on so many nodes",
		.range = { 2, 1024 } },
	{ OPT_LAYOUT, "layout", "KIND", WITH_SAMPLES, "Deal the threads to those: blocks (default) or cyclic", OPT_WHAT_IF,
		.choices = "blocks|cyclic" },
	{ 'b', "batch", NULL, ANY | RUN_ACTING, "Print each interval; implied if stdout is no terminal" },
	{ OPT_FORMAT, "format", "NAME", ANY | RUN_ACTING, "text, json, csv, folded, prometheus or html",
		.choices = "text|json|csv|folded|prometheus|html" },
	{ OPT_WEIGHT, "weight", "KIND", WITH_SAMPLES, "For folded: remote, local, all or latency",
		.choices = "remote|local|all|latency" },
	{ OPT_TOP, "top", "N", WATCHED, "In metrics, sum the processes or services past N", COUNT },
	{ OPT_LISTEN, "listen", "[ADDRESS:]PORT", LIVE, "Serve /metrics, by default on 127.0.0.1" },
	{ 'o', "output", "FILE", WITH_TABLES | RUN_ACTING, "Print to FILE, which prometheus replaces; implies -b" },
	{ OPT_SUMMARY, "summary", NULL, WITH_TABLES, "Print once, for the whole run; implies -b" },
	{ OPT_SORT, "sort", "[-]KEY", WITH_TABLES, "Order the rows by a key of the JSON; implies -b" },
	{ OPT_ROWS, "rows", "N", WITH_TABLES, "Print only the first N rows; implies -b", COUNT },
	{ OPT_COLUMNS, "columns", "KEY[,...]", WITH_TABLES, "Print only these columns; implies -b" },
	{ OPT_FAIL_ABOVE, "fail-above", "KEY=VALUE", WITH_SAMPLES, "Exit 3 if the run's figure is surely above VALUE" },
	{ 'n', "iterations", "N", WITH_TABLES, "Stop after N intervals", COUNT },
	{ OPT_INTERVAL, "interval", "SECONDS", WATCHED | RUN_ACTING, "Their length (2, or 5 with -d)", SECONDS },
	{ 't', NULL, "SECONDS", LIVE | RUN_ACTING, "Stop after this long",
		SECONDS, .numatop_error = "run time" },
	{ OPT_SOURCE, "source", "NAME", LIVE | RUN_ACTING, "auto (default), ibs, ibs-fetch, pebs, timer or none",
		.choices = "auto|ibs|ibs-fetch|pebs|timer|none" },
	{ 's', NULL, "high|normal|low", RUN_SAMPLED | RUN_ACTING, "Sample 4 times as often, as usual, or a quarter",
		.choices = "high|normal|low", .numatop_error = "sampling_precision" },
	{ OPT_CALL_GRAPH, "call-graph", "fp|dwarf", WITH_EVENTS, "Follow frame pointers, or unwind; see the manual" },
	{ OPT_ALL_CPUS, "all-cpus", NULL, RUN_SAMPLED | RUN_ACTING, "Sample nohz_full CPUs too" },
	{ OPT_L3MISSONLY, "l3missonly", "on|off", WITH_EVENTS | RUN_ACTING, "Interrupt only for L3 misses (on, where offered)",
		.choices = "off|on" },
	{ OPT_CNT_CTL, "cnt-ctl", "ops|cycles", WITH_EVENTS | RUN_ACTING, "What IBS counts between samples (ops)",
		.choices = "cycles|ops" },
	{ OPT_LDLAT, "ldlat", "CYCLES", WITH_EVENTS | RUN_ACTING, "Sample only loads that take longer",
		.range = { 1, UINT16_MAX } },
	{ OPT_SWFILT, "swfilt", "user|kernel", WITH_EVENTS | RUN_ACTING, "Sample only that mode",
		.choices = "user|kernel" },
	{ OPT_PERIOD, "period", "N", WITH_EVENTS | RUN_ACTING, "Fix the hardware's period, whatever the budget", COUNT },
	{ OPT_MIGRATE, "migrate", NULL, RUN_SAMPLED, "Move the scope's hot pages to the nodes that use them" },
	{ OPT_MIGRATE_RATE, "migrate-rate", "MIB", LIVE | RUN_UNDO | RUN_ACTING, "Move at most this much a second (256)", OPT_MIGRATE,
		.range = { 1, 1e6, true } },
	{ OPT_UNDO, "undo", NULL, RUN_UNDO, "Take back what numatop has moved or changed" },
	{ OPT_DRY_RUN, "dry-run", NULL, LIVE | RUN_UNDO | RUN_ACTING, "Only print what would be moved or changed", OPT_MIGRATE },
	{ OPT_FORCE, "force", NULL, RUN_SAMPLED, "Move bound pages too, and those that others map", OPT_MIGRATE },
	{ OPT_INTERLEAVE, "interleave", NULL, RUN_SAMPLED, "Spread the pages that several nodes use over them", OPT_MIGRATE },
	{ OPT_RECORD, "record", "FILE", LIVE, "Save the run as a perf.data" },
	{ OPT_RECORD_ARGUMENTS, "record-arguments", NULL, WATCHED, "Keep other processes' command lines in it, or in a history" },
	{ OPT_HISTORY, "history", "FILE", WATCHED, "Add each interval's tables to a database" },
	{ OPT_HISTORY_SIZE, "history-size", "MIB", WATCHED, "Keep that within so many MiB (256)", OPT_HISTORY, COUNT },
	{ 'i', "input", "FILE", RUN_REPLAY, "Read a perf.data or a history" },
	{ OPT_DIFF, "diff", "FILE", RUN_REPLAY, "Compare that with an earlier FILE", 'i' },
	{ OPT_FROM, "from", "TIME", RUN_REPLAY, "Leave out what is before it: 2.5 (seconds), or 03:10", 'i' },
	{ OPT_TO, "to", "TIME", RUN_REPLAY, "Leave out what is after it", 'i' },
	{ OPT_SYMFS, "symfs", "DIR", RUN_REPLAY, "Look under DIR for that file's programs", 'i' },
	{ 'd', NULL, "FILE", WITH_TABLES, "Dump every table to FILE, in NumaTOP's format" },
	{ 'f', NULL, "FILE", LIVE | RUN_ACTING, "Write the log to FILE" },
	{ 'l', NULL, "0|1|2", LIVE | RUN_ACTING, "Log nothing, notable events, or everything",
		.choices = "0|1|2", .numatop_error = "log_level" },
	{ OPT_PROBE, "probe", NULL, RUN_PROBE, "Say what this machine offers, what it lacks and why" },
	{ OPT_SYSROOT, "sysroot", "DIR", RUN_CAPTURE | RUN_PROBE, "Read a capture, for --probe, nodes or devices" },
	{ 'h', NULL, NULL, ANY, "Print this on stderr" },
	{ OPT_HELP, "help", NULL, ANY, "Print this on stdout" },
	{ OPT_VERSION, "version", NULL, ANY, "Print the version" },
};
/* clang-format on */

#define each_flag(flag) \
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)

void flags_print_help(FILE *out)
{
	fputs("Usage: numatop [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	      "Show which processes reach remote memory, and what it costs them.\n\n",
	      out);
	each_flag(flag) {
		int used;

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
	fputs("\nA FILE of - is stdout, or stdin. The manual page numatop(8) has the rest.\n", out);
}

static const struct flag *find(int code)
{
	const struct flag *flag = flags;

	while (flag->code != code)
		flag++;
	return flag;
}

struct spelling {
	char text[24];
};

static struct spelling spell(int code)
{
	struct spelling spelling;

	if (code < OPT_INTERVAL)
		snprintf(spelling.text, sizeof(spelling.text), "-%c", code);
	else
		snprintf(spelling.text, sizeof(spelling.text), "--%s", find(code)->name);
	return spelling;
}

struct given_flag flags_last(const struct command_line *line, int code)
{
	struct given_flag found = { 0 };

	vec_each(given, &line->flags)
		if (given->code == code)
			found = *given;
	return found;
}

static char *quote(const char *word)
{
	const char *at = word;

	while (isalnum((unsigned char)*at) || (*at && strchr("-_./,=:", *at)))
		at++;
	return *at || at == word ? text_quote(word) : xstrdup(word);
}

/* The command line again, with `glue` in place of the space before argv[at]. */
static char *amend(char *const *argv, int at, const char *glue)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fputs("numatop", out);
	for (int i = 1; argv[i]; i++) {
		AUTO_FREE char *word = quote(argv[i]);

		fprintf(out, "%s%s", i == at ? glue : " ", word);
	}
	return membuf_close(&buffer);
}

static int refuse_operand(const struct command_line *line, char *const *argv, int at,
			  struct error *error)
{
	const char *word = argv[at];
	struct intent {
		const char *purpose, *glue;
	} intent = { "run it", " -- " };
	const bool is_number = *word && !word[strspn(word, "0123456789,")];
	const int last = line->flags.count ? line->flags.items[line->flags.count - 1].code : 0;
	const bool is_last_word = !argv[at + 1];
	AUTO_FREE char *amended = NULL, *quoted = quote(word);

	if ((last == 'p' && is_number) || (last == OPT_VIEW && view_find(word)))
		intent = (struct intent){ "add it to the list", "," };
	else if (is_number)
		intent = (struct intent){ "watch that process", " -p " };
	else if (view_find(word))
		intent = (struct intent){ "see that view", " --view " };
	else if (access(word, F_OK) == 0 && access(word, X_OK))
		intent = (struct intent){ "read a recording", " -i " };
	else if (is_last_word && !strchr(word, '/'))
		return error_set(error, EINVAL,
				 "Unexpected operand '%s'. To watch a process of that name, give "
				 "-p %s. To run it, give -- %s.",
				 word, quoted, quoted);
	amended = amend(argv, at, intent.glue);
	return error_set(error, EINVAL, "Unexpected operand '%s'. To %s: %s", word, intent.purpose,
			 amended);
}

static int refuse_flag(int code, const char *word, struct error *error)
{
	const char letter[] = { '-', (char)optopt, 0 };
	const char *name = strncmp(word, "--", 2) == 0 || !optopt ? word : letter;

	if (code == ':')
		return error_set(error, EINVAL, "Option %s needs a value. Try --help.", name);
	return error_set(error, EINVAL, "Unrecognized option %s. Try --help.", name);
}

/* "-dry-run" would be a dump to the file "ry-run". */
static bool lacks_a_dash(const char *word)
{
	const size_t length = strcspn(word + 1, "=");

	each_flag(flag)
		if (flag->name && strlen(flag->name) == length &&
		    strncmp(flag->name, word + 1, length) == 0)
			return true;
	return false;
}

static int check_path(const struct command_line *line, int code, const char *path,
		      struct error *error)
{
	if (flags_last(line, code).code)
		return error_set(error, EINVAL, "Option %s is given twice.", spell(code).text);
	if (!*path)
		return error_set(error, EINVAL, "Invalid %s ''. Give a path.", spell(code).text);
	if (path[0] == '-' && path[1])
		return error_set(
			error, EINVAL,
			"Option %s needs a value, and '%s' looks like an option. For a file "
			"of that name, give './%s'.",
			spell(code).text, path, path);
	return 0;
}

/* NAN for a value that the flag does not take. */
static double number_of(const struct flag *flag, const char *text)
{
	AUTO_FREE char *choices = xstrdup(flag->choices);
	char *rest = choices;
	double number = 0;

	if (flag->range.most) {
		number = strtod(text, &rest);
		return !*rest && number >= flag->range.least && number <= flag->range.most &&
				       (flag->range.fractions || number == floor(number))
			       ? number
			       : NAN;
	}
	for (const char *choice; (choice = strsep(&rest, "|")); number++)
		if (strcasecmp(choice, text) == 0)
			return number;
	return choices ? NAN : 0;
}

static int refuse_value(const struct flag *flag, const char *text, struct error *error)
{
	const char *mark = flag->numatop_error && flag->code != 's' ? "" : "'";
	AUTO_FREE char *name =
		flag->numatop_error ? xstrdup(flag->numatop_error) : xasprintf("--%s", flag->name);

	if (flag->choices)
		return error_set(error, EINVAL, "Invalid %s %s%s%s. Give one of %s.", name, mark,
				 text, mark, flag->choices);
	return error_set(error, EINVAL, "Invalid %s %s%s%s. Give a %snumber from %.10g to %.10g.",
			 name, mark, text, mark, flag->range.fractions ? "" : "whole ",
			 flag->range.least, flag->range.most);
}

static int add(struct command_line *line, int code, char *const *argv, int at, struct error *error)
{
	static const char *const paths[] = { "FILE", "DIR", "PATH", NULL };
	double number;

	if (code == OPERAND)
		return refuse_operand(line, argv, at, error);
	if (lacks_a_dash(argv[at]))
		return error_set(error, EINVAL, "Unrecognized option %s. Give -%s.", argv[at],
				 argv[at]);
	if (code == '?' || code == ':')
		return refuse_flag(code, argv[at], error);
	if (text_starts_any(find(code)->argument, paths) && check_path(line, code, optarg, error))
		return -EINVAL;
	number = number_of(find(code), optarg);
	if (isnan(number))
		return refuse_value(find(code), optarg, error);
	vec_add(&line->flags, (struct given_flag){ code, optarg, number });
	return 0;
}

int flags_read(struct command_line *line, int argc, char **argv, struct error *error)
{
	struct option longs[ARRAY_SIZE(flags) + 1] = { 0 }, *next_long = longs;
	/* The dash keeps the words in order, so what is left over follows a "--". */
	char shorts[2 * ARRAY_SIZE(flags) + 3] = "-:", *next_short = shorts + 2;
	int status = 0, at = 1;

	each_flag(flag) {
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
		status = add(line, code, argv, at, error);
	if (status || at == argc)
		return status;
	line->command = argv + at + 1;
	return *line->command ? 0 : error_set(error, EINVAL, "No command follows the --.");
}

/* For one of these kinds. */
static const char *flag_of(unsigned int kinds)
{
	if (kinds & (RUN_REPLAY | RUN_CAPTURE))
		return kinds & RUN_REPLAY ? "-i" : "--sysroot";
	if (kinds & (RUN_PROBE | RUN_UNDO))
		return kinds & RUN_PROBE ? "--probe" : "--undo";
	return kinds & RUN_ACTING ? "--apply or --auto" : "--source none";
}

int flags_check(const struct command_line *line, unsigned int kinds, struct error *error)
{
	if (line->command && kinds & ~(unsigned int)LIVE)
		return error_set(error, EINVAL, "%s runs no command.",
				 flag_of(kinds & ~(unsigned int)LIVE));
	vec_each(given, &line->flags) {
		const struct flag *flag = find(given->code);

		if (flag->needs && !(kinds & flag->kinds & (RUN_UNDO | RUN_ACTING)) &&
		    !flags_last(line, flag->needs).code)
			return error_set(error, EINVAL, "%s is for use with %s.",
					 spell(flag->code).text, spell(flag->needs).text);
		if (kinds & ~flag->kinds)
			return error_set(error, EINVAL, "%s does not go with %s.",
					 spell(flag->code).text, flag_of(kinds & ~flag->kinds));
	}
	return 0;
}
