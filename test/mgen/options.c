#include "options.h"

#include <err.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pattern.h"

enum { EXIT_USAGE = 2, MAX_NODE = 63, MAX_SECONDS = 86400 };

static const char usage[] =
	"usage: mgen [OPTION]...\n"
	"  -k PATTERN  lab (default), chase, gather, scatter, search, stream, memcpy, alu, sleep\n"
	"  -c NODE     node to run on, which holds the local buffer (0)\n"
	"  -r NODE     node of the remote buffer (1, or 0 if that is the only one)\n"
	"  -p PERCENT  remote buffer's share: of the loads for lab, else of the time (25)\n"
	"  -m MIB      size of each buffer, a power of two (16)\n"
	"  -H          use transparent huge pages\n"
	"  -a          lab: also store remotely, and load stack, thread-local and global data\n"
	"  -s SECONDS  how long to run; fractions allowed (5)\n"
	"  -i ROUNDS   end after this much work on each thread instead\n"
	"  -t THREADS  work on this many new threads, not on the main one\n"
	"  -d PERCENT  duty cycle of each thread (100)\n"
	"  -D DEPTH    work under this many more stack frames\n"
	"  -n NAME     process name\n"
	"  -S COUNT    fork this many sleeping children\n";

static long parse_integer(int flag, const char *text, long low, long high)
{
	char *end;
	const long value = strtol(text, &end, 10);

	if (end == text || *end || value < low || value > high)
		errx(EXIT_USAGE, "-%c takes a number from %ld to %ld", flag, low, high);
	return value;
}

static int parse_int(int flag, const char *text, int low, int high)
{
	return (int)parse_integer(flag, text, low, high);
}

static double parse_seconds(const char *text)
{
	char *end;
	const double value = strtod(text, &end);

	if (*end || !(value > 0 && value <= MAX_SECONDS))
		errx(EXIT_USAGE, "-s takes a time above 0 and up to %d", MAX_SECONDS);
	return value;
}

static size_t parse_size(const char *text)
{
	const size_t mib = parse_integer('m', text, 1, 65536);

	if (mib & (mib - 1))
		errx(EXIT_USAGE, "-m takes a power of two");
	return mib << 20;
}

static const struct pattern *parse_pattern(const char *name)
{
	const struct pattern *pattern = pattern_find(name);

	if (!pattern)
		errx(EXIT_USAGE, "no pattern is called '%s' (try -h)", name);
	return pattern;
}

struct mgen_options options_parse(int argc, char **argv)
{
	struct mgen_options options = {
		.pattern = pattern_find("lab"),
		.remote_node = numa_max_node() > 0 ? 1 : 0,
		.remote_pct = 25,
		.duty_pct = 100,
		.buffer_size = 16 << 20,
		.seconds = 5,
	};
	int flag;

	while ((flag = getopt(argc, argv, "k:c:r:p:m:Has:i:t:d:D:n:S:h")) != -1) {
		switch (flag) {
		case 'k':
			options.pattern = parse_pattern(optarg);
			break;
		case 'c':
			options.cpu_node = parse_int(flag, optarg, 0, MAX_NODE);
			break;
		case 'r':
			options.remote_node = parse_int(flag, optarg, 0, MAX_NODE);
			break;
		case 'p':
			options.remote_pct = parse_int(flag, optarg, 0, 100);
			break;
		case 'm':
			options.buffer_size = parse_size(optarg);
			break;
		case 'H':
			options.huge_pages = true;
			break;
		case 'a':
			options.all_levels = true;
			break;
		case 's':
			options.seconds = parse_seconds(optarg);
			break;
		case 'i':
			options.rounds = parse_integer(flag, optarg, 1, 1000000000000);
			break;
		case 't':
			options.threads = parse_int(flag, optarg, 1, 4096);
			break;
		case 'd':
			options.duty_pct = parse_int(flag, optarg, 1, 100);
			break;
		case 'D':
			options.depth = parse_int(flag, optarg, 0, 4096);
			break;
		case 'n':
			options.name = optarg;
			break;
		case 'S':
			options.sleepers = parse_int(flag, optarg, 0, 100000);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			fputs(usage, stderr);
			exit(EXIT_USAGE);
		}
	}
	if (optind != argc)
		errx(EXIT_USAGE, "unexpected argument '%s' (try -h)", argv[optind]);
	if (options.rounds && options.pattern->kind == PATTERN_SLEEP)
		errx(EXIT_USAGE, "-k sleep does no rounds for -i to count");
	return options;
}
