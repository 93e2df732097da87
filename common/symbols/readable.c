#include "common/symbols/readable.h"

#include "common/symbols/names.h"

#include <setjmp.h>
#include <stdbool.h>

/* libiberty declares its own functions under these names. */
#define xasprintf libiberty_xasprintf
#define xcalloc libiberty_xcalloc
#define xmemdup libiberty_xmemdup
#define xstrdup libiberty_xstrdup
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#undef xasprintf
#undef xcalloc
#undef xmemdup
#undef xstrdup

struct demangled {
	char text[NAME_LIMIT + 1];
	size_t length;
	jmp_buf full;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref put, void *context);

/* Back-references let a short symbol expand exponentially, and libiberty cannot be told to stop. */
static void put(const char *text, size_t length, void *context)
{
	struct demangled *output = context;
	const size_t taken = MIN(length, NAME_LIMIT - output->length);

	if (taken)
		memcpy(output->text + output->length, text, taken);
	output->length += taken;
	output->text[output->length] = 0;
	if (taken < length)
		longjmp(output->full, 1);
}

static bool demangle(demangler *language, const char *symbol, struct demangled *output)
{
	output->length = 0;
	if (setjmp(output->full))
		return true;
	return language(symbol, DMGL_NO_OPTS, put, output) && output->length;
}

const char *readable_name(struct arena *arena, const char *symbol)
{
	static const char *const suffixes[] = { "@",	      ".constprop.", ".isra.", ".part.",
						".lto_priv.", ".llvm.",	     ".cold." };
	char *name = arena_printf(arena, "%.*s", NAME_LIMIT, symbol), *last;
	struct demangled output;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		/* In a legacy Rust symbol, ".." separates the parts of a path. */
		if (suffix && suffix > name && suffix[-1] != '.')
			*suffix = 0;
	}
	last = strrchr(name, '.');
	if (last && strcmp(last, ".cold") == 0)
		*last = 0;
	/* Rust first: its legacy symbols are also valid C++. */
	if (name[0] == '_' && (demangle(rust_demangle_callback, name, &output) ||
			       demangle(cplus_demangle_v3_callback, name, &output)))
		return arena_text(arena, output.text);
	return name;
}

const char *readable_variable(struct arena *arena, const char *symbol)
{
	char *name = arena_text(arena, readable_name(arena, symbol));
	char *module_end = strstr(name, "_MOD_"), *dot = strrchr(name, '.');

	if (dot && dot > name && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = 0;
	return strncmp(name, "__", 2) == 0 && module_end && module_end[5] ? module_end + 5 : name;
}
