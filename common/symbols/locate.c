#include "common/symbols/locate.h"

#include "common/util/alloc.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool is_vdso(const char *name)
{
	return strcmp(name, "[vdso]") == 0;
}

const char *locate_name(const struct mapping *mapping, enum purpose purpose)
{
	if (purpose == FOR_VARIABLES || (purpose == FOR_FIELDS && !mapping->executable))
		return mapping->file;
	/* A 32-bit task has a different vDSO from ours. */
	if (is_vdso(mapping->name))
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

	if (is_vdso(name))
		return copy_own_vdso(file);
	return open_link(file, entry, mapping) || open_link(file, program, mapping) ||
	       open_path(file, root, name, mapping) || open_path(file, "/", name, mapping) ||
	       search_map_files(file, pid, mapping);
}

struct file_id locate_read_id(const struct foreign *file)
{
	struct foreign copy = *file;
	AUTO(image_close) struct image image = { 0 };

	copy.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (copy.fd >= 0 && image_open(&image, &copy, FOR_VARIABLES))
		return file_id_of(image.id.bytes, image.id.size);
	return (struct file_id){ 0 };
}

/* Closes the file if it has another build-id. */
static bool confirm_id(const struct foreign *file, const struct file_id *wanted)
{
	const struct file_id id = locate_read_id(file);

	if (!wanted->size || file_id_equal(&id, wanted))
		return true;
	close(file->fd);
	return false;
}

static bool open_with_id(struct foreign *file, const char *root, const char *path,
			 const struct file_id *wanted)
{
	return root && foreign_open(file, root, path, LINKS_INSIDE_ROOT, IMAGE_FILE_LIMIT) &&
	       confirm_id(file, wanted);
}

static bool open_local(struct foreign *file, const char *path, const struct file_id *wanted)
{
	return is_vdso(path) ? copy_own_vdso(file) && confirm_id(file, wanted)
			     : open_with_id(file, "/", path, wanted);
}

bool locate_by_id(struct foreign *file, const char *symfs, const struct mapping *mapping,
		  const char *name)
{
	const struct file_id_text hex = file_id_format(&mapping->id);
	const char *deleted = strstr(name, " (deleted)");
	AUTO_FREE char *path =
		xcheck(strndup(name, deleted ? (size_t)(deleted - name) : strlen(name)));
	/* perf keeps a copy of each file that it sampled, and 'perf archive' carries those
	 * elsewhere. */
	AUTO_FREE char *kept = xasprintf("/.debug/.build-id/%.2s/%s/%s", hex.text, hex.text + 2,
					 *name == '/' ? "elf" : "vdso");

	if (open_with_id(file, symfs, path, &mapping->id))
		return true;
	return mapping->id.size && (open_with_id(file, symfs, kept, &mapping->id) ||
				    open_local(file, path, &mapping->id) ||
				    open_with_id(file, getenv("HOME"), kept, &mapping->id));
}
