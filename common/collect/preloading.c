#include "common/collect/preloading.h"

#include "preload/handover.h"

#include <unistd.h>

/* Beside the program, as in the build folder; or where it is installed. */
int preloading_find_folder(char **folder, struct error *error)
{
	static const char *const places[] = { "", "/../lib/numatop" };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	for (size_t i = 0; program && !*folder && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *place = xasprintf("%.*s%s", (int)(strrchr(program, '/') - program),
						  program, places[i]);
		AUTO_FREE char *library = xasprintf("%s" HANDOVER_LIBRARY, place);

		*folder = access(library, F_OK) == 0 ? realpath(place, NULL) : NULL;
	}
	if (!*folder)
		return error_set(
			error, ENOENT,
			"--objects needs %s, beside numatop or in ../lib/numatop from there.",
			basename(HANDOVER_LIBRARY));
	if (strpbrk(*folder, " :$"))
		return error_set(
			error, EINVAL,
			"Cannot preload from '%s': it has a space, a colon or a dollar sign.",
			*folder);
	return 0;
}

void preloading_warn(const struct journal_absences *absences)
{
	static const char *const reasons[ABSENCE_COUNT] = {
		[ABSENCE_UNREADABLE] = "cannot be read as a program",
		[ABSENCE_STATIC] = "is statically linked",
		[ABSENCE_FOREIGN] = "is 32-bit or has another C library",
		[ABSENCE_SETUID] = "is setuid or has file capabilities",
		[ABSENCE_SANITIZER] = "uses a sanitizer",
		[ABSENCE_ENVIRONMENT] = "has an environment that cannot take the library",
		[ABSENCE_LIMIT] = "has a low limit on its address space",
		[ABSENCE_OUT_OF_REACH] = "cannot reach numatop's files",
		[ABSENCE_SECCOMP] = "was started under seccomp",
		[ABSENCE_SHELL] = "was started by system() or popen() among threads",
		[ABSENCE_LOCKED] = "locks all its memory under a limit",
	};
	const uint32_t count = absences->count, reason = absences->reason;
	AUTO_FREE char *others = NULL, *line = NULL;

	if (!count || reason >= ABSENCE_COUNT || !reasons[reason])
		return;
	others = count > 1 ? xasprintf(", and of %u more", count - 1) : xstrdup("");
	line = xasprintf("Warning: --objects has only the first touches of '%.*s', which %s%s.",
			 (int)sizeof(absences->program), absences->program, reasons[reason],
			 others);
	error_print(line);
}
