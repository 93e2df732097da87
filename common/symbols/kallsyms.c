#include "common/symbols/kallsyms.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"

/* No sizes are given. The last function of a module must not claim the gap after it. */
#define FUNCTION_LIMIT (UINT64_C(64) << 10)
/* Modules and BPF programs come and go. */
#define REFRESH_NS (60 * NS_PER_S)

struct kernel_symbol {
	uint64_t address;
	const char *name; /* NULL for what only ends the function before it. */
};

/* Of aliases, the one with the fewest leading underscores comes last, and gets the range. */
static int compare_entries(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (!a->name || !b->name)
		return COMPARE(!b->name, !a->name);
	return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
}

/* "address type name", and for a module a tab and its name. */
static bool parse_line(char *at, struct kernel_symbol *entry)
{
	*entry = (struct kernel_symbol){ .address = strtoull(at, &at, 16) };
	if (!address_is_kernel(entry->address) || strnlen(at, 4) < 4)
		return false;
	at[strcspn(at, "\t")] = 0;
	if (strchr("tTwW", at[1]) && strcmp(at + 3, "_etext") != 0 &&
	    strcmp(at + 3, "_einittext") != 0)
		entry->name = at + 3;
	return true;
}

void kallsyms_parse(struct names *names, char *text)
{
	AUTO_FREE VEC(struct kernel_symbol) entries = { 0 };
	struct kernel_symbol entry;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (parse_line(line, &entry))
			vec_add(&entries, entry);
	vec_sort(&entries, compare_entries);
	vec_each(item, &entries) {
		const uint64_t next = item == vec_last(&entries) ? UINT64_MAX : item[1].address;

		if (item->name)
			names_add(names, item->address, MIN(next - item->address, FUNCTION_LIMIT),
				  item->name);
	}
	spans_seal(&names->spans);
}

/* Of the line that ends so; or 0. */
static uint64_t address_of(const char *text, const char *ending)
{
	const char *at = text ? strstr(text, ending) : NULL;

	while (at && at > text && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

const char *kallsyms_find(struct kallsyms *kallsyms, uint64_t address)
{
	if ((address < kallsyms->core_start || address >= kallsyms->core_end) &&
	    clock_now() >= kallsyms->stale_at) {
		AUTO_FREE char *text = procfs_kernel_symbols("");

		kallsyms->core_start = address_of(text, " _stext\n");
		kallsyms->core_end = kallsyms->core_start ? address_of(text, " _etext\n") : 0;
		names_free(&kallsyms->names);
		kallsyms_parse(&kallsyms->names, text);
		kallsyms->stale_at = clock_now() + REFRESH_NS;
	}
	return names_find(&kallsyms->names, address);
}
