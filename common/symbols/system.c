#include "common/symbols/system.h"

#include "common/util/text.h"

#include <string.h>

static bool has_any(const char *text, const char *const *parts)
{
	while (*parts && !strstr(text, *parts))
		parts++;
	return *parts;
}

bool system_is_python(const char *module)
{
	static const char *const names[] = { "python2", "python3", "libpython", NULL };
	static const char *const folders[] = { "/lib-dynload/", "-packages/numpy/",
					       "-packages/pandas/", "-packages/scipy/", NULL };

	return text_starts_any(basename(module), names) || has_any(module, folders);
}

bool system_has_module(const char *module)
{
	static const char *const names[] = {
		"libc.so",     "libc-",	 "ld-linux",   "libpthread",  "libstdc++",   "libc++",
		"libgomp",     "libomp", "libiomp",    "libgfortran", "libjemalloc", "libtcmalloc",
		"libmimalloc", "libtbb", "libnumatop", NULL
	};

	return text_starts_any(basename(module), names) || system_is_python(module);
}

bool system_has_source(const char *file)
{
	static const char *const starts[] = {
		"/usr/include/", "/usr/lib/gcc/", "/rustc/", "/usr/src/rustc-",
		"/rust/deps/",	 "<frozen ",	  NULL
	};
	static const char *const parts[] = { "/include/c++/",	"/include/oneapi/",
					     "/include/tbb/",	"/Eigen/src/",
					     "/library/alloc/", "/rustlib/src/",
					     "/lib/python3",	NULL };

	return file && (text_starts_any(file, starts) || has_any(file, parts));
}
