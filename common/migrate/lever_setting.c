/* A number in /proc/sys or /sys. */
#include "common/migrate/lever_kind.h"

#include "common/util/file.h"

enum setting_word { PATH = 1, BEFORE, AFTER, WORDS };

static int cannot_read(const char *path, struct error *error)
{
	const int code = errno;

	return error_set(error, code, "Cannot read %s: %s.", path, strerror(code));
}

int lever_plan_setting(char **record, const struct action *action, struct error *error)
{
	AUTO(lever_words_free) struct lever_words words = { 0 };
	AUTO_FREE char *now = file_read("%s", action->setting);

	*record = NULL;
	if (!now)
		return cannot_read(action->setting, error);
	lever_words_add(&words, "%s", lever_setting.name);
	lever_words_add(&words, "%s", action->setting);
	lever_words_add(&words, "%s", now);
	lever_words_add(&words, "%d", action->value);
	if (strcmp(now, words.list.items[AFTER]) != 0)
		*record = lever_words_encode(&words);
	return 0;
}

static int apply(const struct lever_words *words, struct error *error)
{
	return lever_write(words->list.items[PATH], words->list.items[AFTER], 0, error);
}

static int restore(const struct lever_words *words, bool dry_run, struct error *error)
{
	char *const *word = words->list.items;
	AUTO_FREE char *now = file_read("%s", word[PATH]);

	if (!now)
		return cannot_read(word[PATH], error);
	if (strcmp(now, word[AFTER]) == 0)
		return dry_run ? 1 : lever_write(word[PATH], word[BEFORE], 0, error) ?: 1;
	if (strcmp(now, word[BEFORE]) == 0)
		return 0;
	return error_set(error, EBUSY, "Left %s at %s, since someone else has changed it.",
			 word[PATH], now);
}

static char *describe(const struct lever_words *words)
{
	return xasprintf("the setting %s", words->list.items[PATH]);
}

const struct lever_kind lever_setting = { "setting", WORDS, apply, restore, describe };
