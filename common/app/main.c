#include "common/app/flags.h"
#include "common/app/monitor.h"
#include "common/app/selftest.h"
#include "common/app/undo.h"
#include "common/export/print_probe.h"

#include <fcntl.h>
#include <locale.h>

/* Otherwise the first files that we open would take their places. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			exit(EXIT_ERROR);
}

static int probe(const struct options *options, int *exit_status, struct error *error)
{
	struct capabilities capabilities;
	const int status = capabilities_probe(&capabilities, &this_platform, options->sysroot ?: "",
					      &options->settings, error);

	if (status == 0) {
		selftest_run(&capabilities, &this_platform);
		print_probe(stdout, &capabilities, options->format);
		*exit_status = capabilities.chosen ? 0 : EXIT_NO_SOURCE;
	}
	capabilities_free(&capabilities);
	return status;
}

static int dispatch(struct options *options, int *exit_status, struct error *error)
{
	switch (options->mode) {
	case MODE_USAGE:
	case MODE_HELP:
		flags_print_help(options->mode == MODE_HELP ? stdout : stderr);
		return 0;
	case MODE_VERSION:
		puts("numatop " NUMATOP_VERSION);
		return 0;
	case MODE_PROBE:
		return probe(options, exit_status, error);
	case MODE_UNDO:
		return undo_main(options, error);
	default:
		if (!options->batch)
			setlocale(LC_CTYPE, "");
		*exit_status = monitor_run(options, &this_platform);
		return 0;
	}
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status, exit_status = 0;

	alloc_tune();
	fill_standard_descriptors();
	/* Output for programs is always UTF-8; only the screen follows the environment. */
	setlocale(LC_CTYPE, "C.UTF-8");
	status = options_parse(&options, argc, argv, &error);
	if (status == 0)
		status = dispatch(&options, &exit_status, &error);
	options_free(&options);
	return monitor_conclude(status, exit_status, &error);
}
