/* The command line. */
#ifndef MGEN_OPTIONS_H
#define MGEN_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pattern;

struct mgen_options {
	const struct pattern *pattern;
	const char *name; /* NULL keeps the program's */
	int cpu_node;
	int remote_node;
	int remote_pct;
	int duty_pct;
	int threads; /* 0 works on the main thread */
	int depth;
	int sleepers;
	size_t buffer_size; /* a power of two */
	double seconds;
	uint64_t rounds; /* for each thread; 0 runs for @seconds instead */
	bool all_levels;
	bool huge_pages;
};

/* Exits with the usage text if the command line is wrong, or asks for it. */
struct mgen_options options_parse(int argc, char **argv);

#endif
