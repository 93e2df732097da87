#include "preload/handover.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
/* The new environment is made on the stack of whoever starts the program. */
#define MOST_ROOM (16 << 10)
/* Under a lower limit on memory, the journal would take more than 2% of it. */
#define LEAST_MEMORY_LIMIT (50 * JOURNAL_FILE_BYTES)

static bool begins(const char *text, const char *start)
{
	return text && strncmp(text, start, strlen(start)) == 0;
}

/* Of the last one, which is the one that the loader heeds. NULL if there is none. */
static const char *value_of(char *const *environment, const char *name)
{
	const char *value = NULL;

	for (; environment && *environment; environment++)
		if (begins(*environment, name))
			value = *environment + strlen(name);
	return value;
}

static size_t count_of(char *const *environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

bool handover_init(struct handover *handover, const char *variable)
{
	const char *fields[4] = { handover->variable + strlen(HANDOVER_VARIABLE) };
	char *path = handover->journal_path;
	size_t lengths[3];
	Dl_info loader;

	if (strlen(variable) >= sizeof(handover->variable))
		return false;
	memcpy(handover->variable, variable, strlen(variable) + 1);
	for (int i = 0; i < 3; i++) {
		lengths[i] = strspn(fields[i], "0123456789");
		if (fields[i][lengths[i]] != ':')
			return false;
		fields[i + 1] = fields[i] + lengths[i] + 1;
	}
	if (lengths[0] + lengths[2] + sizeof("/proc//fd/") > sizeof(handover->journal_path))
		return false;
	path = mempcpy(stpcpy(path, "/proc/"), fields[2], lengths[2]);
	*(char *)mempcpy(stpcpy(path, "/fd/"), fields[0], lengths[0]) = 0;
	handover->fd = (int)strtol(fields[0], NULL, 10);
	handover->inode = strtoull(fields[1], NULL, 10);
	handover->folder = fields[3];
	return dladdr((void *)getauxval(AT_BASE), &loader) &&
	       stat(loader.dli_fname, &handover->loader) == 0;
}

bool handover_accept(struct handover *handover, char **environment)
{
	const size_t count = count_of(environment);
	char **ours = environment + count - 2;
	bool valid;

	if (count < 2 || !begins(ours[0], HANDOVER_VARIABLE) || !begins(ours[1], PRELOAD))
		return false;
	valid = handover_init(handover, ours[0]);
	/* /proc/PID/environ shows these bytes. */
	for (int i = 0; i < 2; i++)
		memset(ours[i], 0, strlen(ours[i]));
	/* Some runtimes expect the auxiliary vector right after the end, so the gap joins that. */
	ours[0] = NULL;
	ours[1] = (char *)AT_IGNORE;
	return valid;
}

static bool is_journal(const struct handover *handover, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_ino == handover->inode &&
	       status->st_size == JOURNAL_FILE_BYTES;
}

/* If numatop has ended, its pid may be another's, whose files are not even to be opened. */
int handover_open_journal(const struct handover *handover)
{
	struct stat status;

	if (stat(handover->journal_path, &status) || !is_journal(handover, &status))
		return -1;
	return (int)syscall(SYS_openat, (long)AT_FDCWD, handover->journal_path,
			    (long)(O_RDWR | O_CLOEXEC));
}

bool handover_holds_journal(const struct handover *handover)
{
	struct stat status;

	return fstat(handover->fd, &status) == 0 && is_journal(handover, &status);
}

static const char *library_for(struct fitness fitness)
{
	return fitness.operators ? HANDOVER_OPERATORS_LIBRARY : HANDOVER_LIBRARY;
}

/* Like the new program, access() has none of the capabilities that an exec takes away. */
static bool is_within_reach(const struct handover *handover, struct fitness fitness)
{
	char *library = alloca(strlen(handover->folder) + sizeof(HANDOVER_OPERATORS_LIBRARY));
	struct stat status;

	stpcpy(stpcpy(library, handover->folder), library_for(fitness));
	return access(library, R_OK) == 0 &&
	       (handover_holds_journal(handover) ||
		(access(handover->journal_path, R_OK | W_OK) == 0 &&
		 stat(handover->journal_path, &status) == 0 && is_journal(handover, &status)));
}

static bool is_tight(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) || limit.rlim_cur < LEAST_MEMORY_LIMIT;
}

static enum absence judge_setting(const struct handover *handover, struct fitness fitness,
				  char *const *environment)
{
	/* Under ldd, or under a second numatop that has its own library to hand over. */
	if (value_of(environment, "LD_TRACE_LOADED_OBJECTS=") ||
	    value_of(environment, HANDOVER_VARIABLE) ||
	    handover_room(handover, environment) > MOST_ROOM)
		return ABSENCE_ENVIRONMENT;
	return is_within_reach(handover, fitness) ? ABSENCE_NONE : ABSENCE_OUT_OF_REACH;
}

struct fitness handover_judge(const struct handover *handover, const char *file, bool search,
			      char *const *environment)
{
	const char *folders = value_of(environ, "PATH=") ?: "/bin:/usr/bin";
	const char *preloads = value_of(environment, PRELOAD) ?: "";
	const struct fitness others = executable_judge_names(preloads, strlen(preloads));
	struct fitness fitness = executable_judge(file, search ? folders : NULL, &handover->loader);

	fitness.operators |= others.operators;
	if (fitness.absence != ABSENCE_NO_PROGRAM && (is_tight(RLIMIT_AS) || is_tight(RLIMIT_DATA)))
		fitness.absence = ABSENCE_LIMIT;
	if (!fitness.absence)
		fitness.absence = others.absence ?: judge_setting(handover, fitness, environment);
	return fitness;
}

void handover_note_absence(struct journal *journal, enum absence absence, const char *file)
{
	struct journal_absences *absences = &journal->absences;
	const char *name = basename(file);

	if (absence <= ABSENCE_NO_PROGRAM || absences->count++)
		return;
	absences->reason = absence;
	memcpy(absences->program, name, strnlen(name, sizeof(absences->program)));
}

size_t handover_room(const struct handover *handover, char *const *environment)
{
	return (count_of(environment) + 3) * sizeof(char *) + strlen(handover->folder) +
	       sizeof(PRELOAD HANDOVER_OPERATORS_LIBRARY ":") +
	       strlen(value_of(environment, PRELOAD) ?: "");
}

/* The program's own LD_PRELOAD stays where it is, to be all that is left afterwards. */
char **handover_extend(const struct handover *handover, struct fitness fitness,
		       char *const *environment, void *room)
{
	const size_t count = count_of(environment);
	char **extended = room, *text = (char *)(extended + count + 3);

	for (size_t i = 0; i < count; i++)
		extended[i] = environment[i];
	extended[count] = (char *)handover->variable;
	extended[count + 1] = text;
	extended[count + 2] = NULL;
	text = stpcpy(stpcpy(stpcpy(text, PRELOAD), handover->folder), library_for(fitness));
	stpcpy(stpcpy(text, ":"), value_of(environment, PRELOAD) ?: "");
	return extended;
}
