#include "common/util/idset.h"

#include <ctype.h>
#include <errno.h>

#define WORD_BITS (8 * (int)sizeof(unsigned long))

void idset_add(struct idset *set, int id)
{
	vec_extend(&set->words, (size_t)(id / WORD_BITS) + 1);
	set->words.items[id / WORD_BITS] |= 1UL << id % WORD_BITS;
}

void idset_merge(struct idset *set, const struct idset *more)
{
	vec_extend(&set->words, more->words.count);
	for (size_t i = 0; i < more->words.count; i++)
		set->words.items[i] |= more->words.items[i];
}

bool idset_has(const struct idset *set, int id)
{
	return id >= 0 && (size_t)(id / WORD_BITS) < set->words.count &&
	       set->words.items[id / WORD_BITS] >> id % WORD_BITS & 1;
}

void idset_filter(struct idset *set, const struct idset *other, bool member)
{
	struct idset kept = { 0 };

	idset_each(id, set)
		if (idset_has(other, id) == member)
			idset_add(&kept, id);
	idset_free(set);
	*set = kept;
}

/* The last word of a set is never zero. */
bool idset_intersects(const struct idset *a, const struct idset *b)
{
	for (size_t i = 0; i < MIN(a->words.count, b->words.count); i++)
		if (a->words.items[i] & b->words.items[i])
			return true;
	return false;
}

bool idset_is_within(const struct idset *set, const struct idset *larger)
{
	idset_each(id, set)
		if (!idset_has(larger, id))
			return false;
	return true;
}

bool idset_equal(const struct idset *a, const struct idset *b)
{
	return a->words.count == b->words.count &&
	       (!a->words.count ||
		memcmp(a->words.items, b->words.items, a->words.count * sizeof(long)) == 0);
}

int idset_next(const struct idset *set, int from)
{
	for (int id = from; id < (int)set->words.count * WORD_BITS; id++)
		if (idset_has(set, id))
			return id;
	return -1;
}

int idset_count(const struct idset *set)
{
	int count = 0;

	vec_each(word, &set->words)
		count += __builtin_popcountl(*word);
	return count;
}

void idset_free(struct idset *set)
{
	vec_free(&set->words);
}

static int parse_id(const char **text)
{
	char *end;
	long id;

	if (!isdigit((unsigned char)**text))
		return -1;
	id = strtol(*text, &end, 10);
	*text = end;
	return id < IDSET_LIMIT ? (int)id : -1;
}

int idset_parse_list(struct idset *set, const char *text)
{
	while (*(text += strspn(text, ", \t\r\n"))) {
		const int first = parse_id(&text);
		int last = first;

		if (*text == '-') {
			text++;
			last = parse_id(&text);
		}
		if (first < 0 || last < first)
			return -EINVAL;
		for (int id = first; id <= last; id++)
			idset_add(set, id);
	}
	return 0;
}

int idset_parse_mask(struct idset *set, const char *text)
{
	int base = 0;

	for (size_t at = strlen(text); at-- > 0;) {
		const char digit[2] = { text[at], 0 };
		unsigned long bits;

		if (strchr(", \t\r\n", *digit))
			continue;
		if (!isxdigit((unsigned char)*digit) || base + 4 > IDSET_LIMIT)
			return -EINVAL;
		bits = strtoul(digit, NULL, 16);
		for (int bit = 0; bit < 4; bit++, base++)
			if (bits >> bit & 1)
				idset_add(set, base);
	}
	return 0;
}

char *idset_format(const struct idset *set)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	const char *comma = "";

	idset_each(id, set) {
		if (!idset_has(set, id - 1))
			fprintf(out, "%s%d", comma, id);
		else if (!idset_has(set, id + 1))
			fprintf(out, "-%d", id);
		comma = ",";
	}
	return membuf_close(&buffer);
}

void idset_parse_start(struct idset *set, const char *text)
{
	AUTO_FREE char *list =
		text ? xasprintf("%.*s", (int)strspn(text, "0123456789,-"), text) : NULL;

	if (list)
		idset_parse_list(set, list);
}
