#include "common/migrate/lever_kind.h"

#include "common/util/file.h"
#include "common/util/text.h"

#include <fcntl.h>
#include <unistd.h>

static const struct lever_kind *const kinds[] = { &lever_affinity, &lever_cpuset, &lever_unit,
						  &lever_setting };

void lever_words_add(struct lever_words *words, const char *format, ...)
{
	struct membuf buffer;
	va_list arguments;

	va_start(arguments, format);
	vfprintf(membuf_open(&buffer), format, arguments);
	va_end(arguments);
	vec_add(&words->list, membuf_close(&buffer));
}

void lever_words_add_ids(struct lever_words *words, const struct idset *ids)
{
	vec_add(&words->list, idset_format(ids));
}

/* Each word is in quotes, so that an empty one shows. Within them, %XX stands for a byte. */
char *lever_words_encode(const struct lever_words *words)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	vec_each(word, &words->list) {
		fputs(word == words->list.items ? "'" : " '", out);
		for (const unsigned char *at = (const unsigned char *)*word; *at; at++)
			fprintf(out, *at <= ' ' || *at > '~' || strchr("%'", *at) ? "%%%02X" : "%c",
				*at);
		fputc('\'', out);
	}
	return membuf_close(&buffer);
}

static char *decode_word(const char *at, const char *end)
{
	char *word = xcalloc((size_t)(end - at) + 1, 1);

	for (char *to = word; at < end; at++) {
		if (*at == '%' && end - at > 2) {
			*to++ = (char)strtoul((const char[]){ at[1], at[2], 0 }, NULL, 16);
			at += 2;
		} else {
			*to++ = *at;
		}
	}
	return word;
}

/* NULL if the record is damaged, or is of a later version. */
static const struct lever_kind *decode(struct lever_words *words, const char *record)
{
	for (const char *end; (record = strchr(record, '\'')); record = end + 1) {
		if (!(end = strchr(record + 1, '\'')))
			return NULL;
		vec_add(&words->list, decode_word(record + 1, end));
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (words->list.count && words->list.count >= kinds[i]->least_words &&
		    strcmp(words->list.items[0], kinds[i]->name) == 0)
			return kinds[i];
	return NULL;
}

void lever_words_free(struct lever_words *words)
{
	vec_each(word, &words->list)
		free(*word);
	vec_free(&words->list);
}

int lever_write(const char *path, const char *text, int flags, struct error *error)
{
	AUTO_FREE char *line = xasprintf("%s\n", text);
	AUTO_CLOSE const int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | flags, 0644);

	if (fd < 0 || write(fd, line, strlen(line)) < 0) {
		/* To our callers, EBUSY means that there is no point in trying again. */
		const int code = errno;

		return error_set(error, code == EBUSY ? EAGAIN : code, "Cannot write to %s: %s.",
				 path, strerror(code));
	}
	return 0;
}

static int refuse(struct error *error)
{
	return error_set(error, EINVAL, "The journal has a change of an unknown kind.");
}

int lever_apply(const char *record, struct error *error)
{
	AUTO(lever_words_free) struct lever_words words = { 0 };
	const struct lever_kind *kind = decode(&words, record);

	return kind ? kind->apply(&words, error) : refuse(error);
}

char *lever_cgroup(const struct change *change)
{
	AUTO(lever_words_free) struct lever_words words = { 0 };
	const struct lever_kind *kind =
		change->kind == CHANGE_LEVER ? decode(&words, change->what) : NULL;

	return kind == &lever_cpuset || kind == &lever_unit ? xstrdup(words.list.items[1]) : NULL;
}

enum restoration lever_restore(const struct change *change, bool dry_run, char **sentence)
{
	AUTO(lever_words_free) struct lever_words words = { 0 };
	const struct lever_kind *kind =
		change->kind == CHANGE_LEVER ? decode(&words, change->what) : NULL;
	struct error error = { 0 };
	const int status = kind ? kind->restore(&words, dry_run, &error) : refuse(&error);

	if (!status)
		return RESTORE_MOOT;
	if (status > 0) {
		AUTO_FREE char *what = kind->describe(&words);

		error_set(&error, 0, "%s %s.", dry_run ? "Would restore" : "Restored", what);
	}
	*sentence = text_escape(error.text);
	if (status > 0)
		return RESTORED;
	return status == -EBUSY ? RESTORE_FOREIGN : RESTORE_FAILED;
}
