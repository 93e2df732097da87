/*
 * usage: tool-symbolize PID MAPS-FILE < REQUESTS
 *
 *   code ADDRESS      prints "function file:line < caller file:line", or "?"
 *   data ADDRESS      prints the variable, or "?"
 *   calls START END   prints the variables of the calls in that code
 *   unwind FILE       prints the functions in a copy of registers and stack
 *   time COUNT REQUEST   prints the nanoseconds of CPU time that one repetition takes
 *   run COMMAND       changes the world between requests
 *   damage SEED FILE  corrupts the file's first contents in place, and forgets all that is cached
 */
#include "common/symbols/symbols.h"
#include "common/symbols/unwind.h"
#include "common/sys/maps.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "x86/insn.h"
#include "x86/steps.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define MOST_FRAMES 64
#define MOST_BYTES ((size_t)1 << 20)

struct tool {
	int pid;
	struct maps maps;
	struct symbols *symbols;
	struct unwinder *unwinder;
	char *intact;
	size_t intact_size;
};

static const struct mapping *find(void *maps, uint64_t address)
{
	const struct region *region = maps_find(maps, address);

	return region ? &region->mapping : NULL;
}

static struct location locate(struct tool *tool, uint64_t address)
{
	return (struct location){ tool->pid, address, find(&tool->maps, address) };
}

static char *read_bytes(const char *path, size_t *size)
{
	char *bytes = xreallocarray(NULL, MOST_BYTES, 1);
	const int fd = open(path, O_RDONLY);
	const ssize_t got = read(fd, bytes, MOST_BYTES);

	if (got <= 0)
		err(1, "%s", path);
	close(fd);
	*size = (size_t)got;
	return bytes;
}

static void print_code(struct tool *tool, uint64_t address, bool with_places, FILE *out)
{
	const struct location location = locate(tool, address);
	struct source_line lines[MOST_FRAMES];
	const size_t count = symbols_code(tool->symbols, &location, lines, MOST_FRAMES);

	for (size_t i = 0; i < count; i++) {
		fprintf(out, "%s%s", i ? " < " : "", lines[i].function ? lines[i].function : "?");
		if (with_places && lines[i].file)
			fprintf(out, " %s:%d", basename(lines[i].file), lines[i].line);
	}
	if (!count)
		fputc('?', out);
}

static void print_chain(struct tool *tool, const char *path, FILE *out)
{
	uint64_t regs[UNWIND_REGS];
	const size_t regs_size = insn_registers.count * sizeof(*regs);
	struct unwind_input input = { tool->pid, &insn_registers, regs, .find = find,
				      .context = &tool->maps };
	uint64_t chain[MOST_FRAMES];
	size_t size, count;
	AUTO_FREE char *bytes = read_bytes(path, &size);

	if (size < regs_size)
		errx(1, "%s is too short", path);
	/* The file has them by DWARF number. */
	for (size_t i = 0; i < insn_registers.count; i++)
		memcpy(&regs[insn_registers.in_sample[i]], bytes + i * sizeof(*regs),
		       sizeof(*regs));
	input.stack = bytes + regs_size;
	input.stack_size = size - regs_size;
	count = unwinder_run(tool->unwinder, &input, chain, MOST_FRAMES);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? " < " : "", out);
		print_code(tool, chain[i] - (i > 0), false, out);
	}
}

static void print_calls(struct tool *tool, const char *range, FILE *out)
{
	char *rest;
	const uint64_t start = strtoull(range, &rest, 16), end = strtoull(rest, NULL, 16);

	for (uint64_t address = start; address < end; address++) {
		const struct location location = locate(tool, address);
		const struct call_names call =
			symbols_call(tool->symbols, &location, &steps_reader);

		if (call.receiver || call.result)
			fprintf(out, "%s ", call.receiver ?: call.result);
	}
}

static void answer(struct tool *tool, const char *request, FILE *out)
{
	if (strncmp(request, "code ", 5) == 0) {
		print_code(tool, strtoull(request + 5, NULL, 16), true, out);
	} else if (strncmp(request, "data ", 5) == 0) {
		const struct location location = locate(tool, strtoull(request + 5, NULL, 16));
		const char *name = symbols_variable(tool->symbols, &location).name;

		fputs(name ? name : "?", out);
	} else if (strncmp(request, "calls ", 6) == 0) {
		print_calls(tool, request + 6, out);
	} else if (strncmp(request, "unwind ", 7) == 0) {
		print_chain(tool, request + 7, out);
	} else {
		errx(2, "Unknown request: %s", request);
	}
	fputc('\n', out);
}

static void measure(struct tool *tool, char *request)
{
	const uint64_t count = strtoull(request, &request, 10);
	FILE *nowhere = xcheck(fopen("/dev/null", "w"));
	uint64_t start;

	answer(tool, request + 1, nowhere);
	start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	for (uint64_t i = 0; i < count; i++)
		answer(tool, request + 1, nowhere);
	printf("%" PRIu64 "\n", (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / MAX(count, 1));
	fclose(nowhere);
}

static void restart(struct tool *tool)
{
	symbols_free(tool->symbols);
	unwinder_free(tool->unwinder);
	tool->symbols = symbols_new(false, NULL);
	tool->unwinder = unwinder_new();
}

static void damage(struct tool *tool, char *request)
{
	unsigned int seed = (unsigned int)strtoul(request, &request, 10);
	const int fd = open(request + 1, O_WRONLY);
	AUTO_FREE char *bytes = NULL;
	size_t size;

	if (!tool->intact)
		tool->intact = read_bytes(request + 1, &tool->intact_size);
	size = tool->intact_size;
	bytes = xmemdup(tool->intact, size);
	for (int left = 1 << rand_r(&seed) % 8; left; left--)
		bytes[(size_t)rand_r(&seed) % size] = (char)rand_r(&seed);
	if (rand_r(&seed) % 8 == 0)
		size = (size_t)rand_r(&seed) % size;
	if (write(fd, bytes, size) < 0 || ftruncate(fd, (off_t)size))
		err(1, "%s", request + 1);
	close(fd);
	restart(tool);
}

static void ignore(void *context, const struct event *event)
{
	(void)context;
	(void)event;
}

int main(int argc, char **argv)
{
	AUTO_FREE char *maps = argc == 3 ? file_read("%s", argv[2]) : NULL;
	struct tool tool = { 0 };
	char request[4096];

	if (!maps)
		errx(2, "usage: tool-symbolize PID MAPS-FILE < REQUESTS");
	tool.pid = (int)strtol(argv[1], NULL, 10);
	maps_update(&tool.maps, maps, tool.pid, &(struct sink){ .take = ignore });
	restart(&tool);
	while (fgets(request, sizeof(request), stdin)) {
		request[strcspn(request, "\n")] = 0;
		if (strncmp(request, "damage ", 7) == 0)
			damage(&tool, request + 7);
		else if (strncmp(request, "time ", 5) == 0)
			measure(&tool, request + 5);
		else if (strncmp(request, "run ", 4) != 0)
			answer(&tool, request, stdout);
		else if (system(request + 4))
			errx(1, "Failed: %s", request);
	}
	symbols_free(tool.symbols);
	unwinder_free(tool.unwinder);
	maps_free(&tool.maps);
	free(tool.intact);
	return 0;
}
