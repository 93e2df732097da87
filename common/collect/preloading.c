#include "common/collect/preloading.h"

#include "common/symbols/foreign.h"
#include "common/util/alloc.h"

#include <errno.h>
#include <gelf.h>
#include <unistd.h>

/* These have operators new and delete of their own. */
static bool names_allocator(const char *text)
{
	return text && (strstr(text, "libjemalloc") || strstr(text, "libtcmalloc") ||
			strstr(text, "libmimalloc"));
}

static bool needs_allocator(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Dyn entry;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++)
			if (entry.d_tag == DT_NEEDED &&
			    names_allocator(elf_strptr(elf, header.sh_link, entry.d_un.d_val)))
				return true;
	}
	return false;
}

static bool is_linked_with_allocator(const char *name)
{
	AUTO_FREE char *folders =
		xstrdup(!strchr(name, '/') && getenv("PATH") ? getenv("PATH") : "");
	struct foreign file = { .fd = -1 };
	bool linked;
	Elf *elf;

	for (char *rest = folders, *folder; file.fd < 0 && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s%s%s", folder, *folder ? "/" : "", name);

		foreign_open_link(&file, path, UINT64_MAX);
	}
	if (file.fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(file.fd, ELF_C_READ, NULL);
	linked = needs_allocator(elf);
	elf_end(elf);
	close(file.fd);
	return linked;
}

static const char *choose(char *const *argv)
{
	bool operators = names_allocator(getenv("LD_PRELOAD")) || is_linked_with_allocator(argv[0]);

	for (; *argv; argv++)
		operators |= names_allocator(*argv);
	return operators ? "libnumatop-operators.so" : "libnumatop-objects.so";
}

/* Beside the program, as in the build folder; or where it is installed. */
int preloading_find_library(char *const *argv, char **library, struct error *error)
{
	static const char *const folders[] = { "", "/../lib/numatop" };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	const char *name = choose(argv);

	for (size_t i = 0; program && !*library && i < ARRAY_SIZE(folders); i++) {
		AUTO_FREE char *path =
			xasprintf("%.*s%s/%s", (int)(strrchr(program, '/') - program), program,
				  folders[i], name);

		*library = realpath(path, NULL);
	}
	if (!*library)
		return error_set(
			error, ENOENT,
			"--objects needs %s, beside numatop or in ../lib/numatop from there.",
			name);
	if (strpbrk(*library, " :"))
		return error_set(error, EINVAL,
				 "Cannot preload '%s': its path has a space or a colon.", *library);
	return 0;
}
