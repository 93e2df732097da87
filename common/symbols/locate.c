#include "common/symbols/locate.h"

#include "common/util/alloc.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

const char *locate_name(const struct mapping *mapping, enum purpose purpose)
{
	if (purpose == FOR_VARIABLES)
		return mapping->file;
	/* A 32-bit task has a different vDSO from ours. */
	if (strcmp(mapping->name, "[vdso]") == 0)
		return mapping->start > UINT32_MAX ? mapping->name : NULL;
	return mapping->inode && mapping->name[0] == '/' ? mapping->name : NULL;
}

static bool copy_own_vdso(struct foreign *file)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!header)
		return false;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	*file = (struct foreign){ .fd = memfd_create("vdso", MFD_CLOEXEC) };
	if (file->fd < 0)
		return false;
	file->status.st_size = write(file->fd, header, size);
	return true;
}

/* Closes the file unless it is the one that was mapped. */
static bool confirm(const struct foreign *file, const struct mapping *mapping)
{
	const dev_t device = makedev(mapping->device >> 20, mapping->device & 0xfffff);

	if (file->status.st_ino == mapping->inode &&
	    (!device || file->layered || file->status.st_dev == device))
		return true;
	close(file->fd);
	return false;
}

static bool open_link(struct foreign *file, const char *link, const struct mapping *mapping)
{
	return foreign_open_link(file, link, IMAGE_FILE_LIMIT) && confirm(file, mapping);
}

/* The kernel gives paths without symbolic links, so a link in one is an impostor. */
static bool open_path(struct foreign *file, const char *root, const char *path,
		      const struct mapping *mapping)
{
	return foreign_open(file, root, path, LINKS_REFUSED, IMAGE_FILE_LIMIT) &&
	       confirm(file, mapping);
}

/* A .bss has no entry of its own, and a mapping may have been split since we heard of it. */
static bool search_map_files(struct foreign *file, int pid, const struct mapping *mapping)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/map_files", pid);
	DIR *folder = opendir(path);
	bool found = false;

	if (!folder)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(folder));) {
		const uint64_t start = strtoull(entry->d_name, NULL, 16);

		if (start && (start == mapping->start || start == mapping->base)) {
			AUTO_FREE char *link = xasprintf("%s/%s", path, entry->d_name);

			found = open_link(file, link, mapping);
		}
	}
	closedir(folder);
	return found;
}

bool locate_binary(struct foreign *file, int pid, const struct mapping *mapping, const char *name)
{
	AUTO_FREE char *entry = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					  mapping->start, mapping->end);
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", pid);
	AUTO_FREE char *root = xasprintf("/proc/%d/root", pid);

	if (strcmp(name, "[vdso]") == 0)
		return copy_own_vdso(file);
	return open_link(file, entry, mapping) || open_link(file, program, mapping) ||
	       open_path(file, root, name, mapping) || open_path(file, "/", name, mapping) ||
	       search_map_files(file, pid, mapping);
}
