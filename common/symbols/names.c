#include "common/symbols/names.h"

void names_add(struct names *names, uint64_t start, uint64_t size, const char *name)
{
	const size_t at = names->text.count, length = strnlen(name, NAME_LIMIT);

	if (!length)
		return;
	vec_reserve(&names->text, at + length + 1);
	memcpy(names->text.items + at, name, length);
	names->text.items[at + length] = 0;
	names->text.count += length + 1;
	spans_add(&names->spans, start, start + size, at);
}

const char *names_find(const struct names *names, uint64_t address)
{
	const size_t at = spans_find(&names->spans, address);

	return at == NO_SPAN ? NULL : names->text.items + at;
}

size_t names_bytes(const struct names *names)
{
	return spans_bytes(&names->spans) + names->text.capacity;
}

void names_free(struct names *names)
{
	spans_free(&names->spans);
	vec_free(&names->text);
}
