#include "common/sys/wrappers.h"

#include "common/util/alloc.h"
#include "common/util/text.h"

#include <ctype.h>

#define BETWEEN_WORDS " \t\r\\\"';&|()`"
#define LONGEST_WORD 64

/* In a unit, the path can follow such characters as "-" and "+". */
static const char *program_of(const char *path)
{
	return basename(path + strspn(path, "-@:+!"));
}

bool wrapper_can_bind(const char *path, bool memory)
{
	return strcmp(program_of(path), "numactl") == 0 ||
	       (!memory && strcmp(program_of(path), "taskset") == 0);
}

static bool is_option_for(const char *word, bool memory)
{
	static const char *const of_memory[] = { "-m",	"-i",	"-p",  "-P",  "-l", "-w", "--m",
						 "--i", "--pr", "--l", "--w", "$",  NULL };
	static const char *const of_cpus[] = { "-N", "-C", "-c", "--c", "--ph", "$", NULL };

	return text_starts_any(word, memory ? of_memory : of_cpus);
}

static bool is_value(const char *word)
{
	return isdigit((unsigned char)*word) || *word == '!' || *word == '+' ||
	       strcmp(word, "all") == 0;
}

static void append(char **text, const char *word)
{
	char *longer = xasprintf("%s %.*s", *text, LONGEST_WORD, word);

	free(*text);
	*text = longer;
}

/* Takes the options that follow the program. Whatever taskset has is about CPUs. */
static char *take_options(const char *program, char **rest, bool memory)
{
	const bool is_taskset = strcmp(program, "taskset") == 0;
	char *found = xstrdup(program);
	bool wanted = is_taskset, any = is_taskset;

	for (;;) {
		const char *word;

		*rest += strspn(*rest, BETWEEN_WORDS);
		if (**rest != '-' && **rest != '$' && !is_value(*rest) &&
		    !text_starts(*rest, "all "))
			break;
		word = strtok_r(NULL, BETWEEN_WORDS, rest);
		if (!is_value(word))
			wanted = is_taskset || is_option_for(word, memory);
		if (wanted)
			append(&found, word);
		any |= wanted;
		/* What follows a variable may be the command, and so may a second variable. */
		if (*word == '$')
			break;
	}
	if (!any)
		free(found);
	return any ? found : NULL;
}

char *wrapper_find(const char *text, bool memory)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *last = NULL;

	for (char *lines = copy, *line; (line = strsep(&lines, "\n"));) {
		char *rest;

		for (char *word = strtok_r(line, BETWEEN_WORDS, &rest); word && *word != '#';
		     word = strtok_r(NULL, BETWEEN_WORDS, &rest)) {
			const char *path = strchr(word, '=') ? strchr(word, '=') + 1 : word;
			char *found = wrapper_can_bind(path, memory)
					      ? take_options(program_of(path), &rest, memory)
					      : NULL;

			if (found) {
				free(last);
				last = found;
			}
		}
	}
	return last;
}
