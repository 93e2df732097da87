/*
 * mgen: a load whose memory traffic is known. It runs on one node, works on a local and a remote
 * buffer in a chosen ratio, and prints what a monitor ought to have seen:
 *
 *	pid N
 *	local 0xSTART-0xEND node N
 *	remote 0xSTART-0xEND node N
 *	tid N				one for each -t thread, in order
 *	ready				flushed; the work starts now
 *	cpu_seconds X			all threads, since "ready"
 *	wall_seconds X			since "ready"
 *	loads local N remote N		the lab pattern
 *	time_pct local X remote X	the other patterns, except sleep
 */
#include <err.h>
#include <inttypes.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "pattern.h"
#include "place.h"
#include "sleepers.h"
#include "stop.h"
#include "team.h"

static struct buffer make_buffer(const struct mgen_options *options, const char *name, int node)
{
	const struct buffer buffer = place_buffer(node, options->buffer_size, options->huge_pages);

	if (options->pattern->prepare)
		options->pattern->prepare(&buffer);
	printf("%s %p-%p node %d\n", name, (void *)buffer.base, (void *)(buffer.base + buffer.size),
	       buffer.node);
	return buffer;
}

static void print_truth(enum pattern_kind kind, const struct load_counts *tally)
{
	const double local_ns = (double)tally->cpu_ns[LOCAL];
	const double remote_ns = (double)tally->cpu_ns[REMOTE];
	const double pct_per_ns = local_ns + remote_ns > 0 ? 100 / (local_ns + remote_ns) : 0;

	if (kind == PATTERN_LAB)
		printf("loads local %" PRIu64 " remote %" PRIu64 "\n", tally->loads[LOCAL],
		       tally->loads[REMOTE]);
	else if (kind == PATTERN_TIMED)
		printf("time_pct local %.1f remote %.1f\n", local_ns * pct_per_ns,
		       remote_ns * pct_per_ns);
}

static double seconds_since(clockid_t clock, int64_t start)
{
	return (double)(clock_ns(clock) - start) / NS_PER_S;
}

static void run(const struct mgen_options *options, const struct buffer buffers[SIDES])
{
	struct team *team = team_new(options, buffers);

	for (int i = 0; i < options->threads; i++)
		printf("tid %d\n", team_tid(team, i));
	puts("ready");
	fflush(stdout);

	const int64_t wall_start = clock_ns(CLOCK_MONOTONIC);
	const int64_t cpu_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	const struct load_counts tally = team_run(team);

	printf("cpu_seconds %.6f\n", seconds_since(CLOCK_PROCESS_CPUTIME_ID, cpu_start));
	printf("wall_seconds %.6f\n", seconds_since(CLOCK_MONOTONIC, wall_start));
	print_truth(options->pattern->kind, &tally);
	team_free(team);
}

int main(int argc, char **argv)
{
	if (numa_available() < 0)
		errx(EXIT_FAILURE, "this kernel has no NUMA support");

	const struct mgen_options options = options_parse(argc, argv);
	struct buffer buffers[SIDES];

	if (options.name)
		prctl(PR_SET_NAME, options.name);
	place_process(options.cpu_node);

	struct sleepers sleepers = sleepers_start(options.sleepers);

	stop_install();
	printf("pid %d\n", getpid());
	buffers[LOCAL] = make_buffer(&options, "local", place_local_node(options.cpu_node));
	buffers[REMOTE] = make_buffer(&options, "remote", options.remote_node);
	run(&options, buffers);
	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the results");
	sleepers_end(&sleepers);
	return EXIT_SUCCESS;
}
