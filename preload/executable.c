/* This also runs between vfork() and exec, so it takes no lock and no memory from the heap. */
#include "preload/executable.h"

#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on scripts. */
#define MOST_INTERPRETERS 4
#define FIRST_LINE_BYTES 256

struct file_bytes {
	const char *start;
	size_t size;
};

static bool has_any(const char *names, size_t size, const char *const *words)
{
	for (; *words; words++)
		if (memmem(names, size, *words, strlen(*words)))
			return true;
	return false;
}

struct fitness executable_judge_names(const char *names, size_t size)
{
	static const char *const sanitizers[] = { "libasan.so", "libtsan.so",
						  "liblsan.so", "libclang_rt.",
						  "san_init",	"__sanitizer_symbolize",
						  NULL };
	static const char *const allocators[] = { "libjemalloc", "libtcmalloc", "libmimalloc",
						  NULL };

	return (struct fitness){ has_any(names, size, sanitizers) ? ABSENCE_SANITIZER
								  : ABSENCE_NONE,
				 has_any(names, size, allocators) };
}

/* NULL unless all of it is in the file. */
static const void *part(struct file_bytes file, uint64_t offset, uint64_t size, size_t alignment)
{
	return offset <= file.size && size <= file.size - offset && offset % alignment == 0
		       ? file.start + offset
		       : NULL;
}

static struct fitness judge_dynamic(struct file_bytes file, const ElfW(Phdr) * segments,
				    size_t count, const ElfW(Phdr) * dynamic)
{
	const ElfW(Dyn) *entries = part(file, dynamic->p_offset, dynamic->p_filesz, sizeof(long));
	const char *names = NULL;
	uint64_t address = 0, size = 0;

	for (size_t i = 0; entries && i < dynamic->p_filesz / sizeof(*entries); i++) {
		if (entries[i].d_tag == DT_STRTAB)
			address = entries[i].d_un.d_ptr;
		if (entries[i].d_tag == DT_STRSZ)
			size = entries[i].d_un.d_val;
	}
	for (const ElfW(Phdr) *each = segments; each < segments + count; each++)
		if (each->p_type == PT_LOAD && address - each->p_vaddr < each->p_filesz)
			names = part(file, address - each->p_vaddr + each->p_offset, size, 1);
	return names ? executable_judge_names(names, size) : (struct fitness){ ABSENCE_UNREADABLE };
}

static bool is_loader(struct file_bytes file, const ElfW(Phdr) * segment, const struct stat *loader)
{
	const char *path = part(file, segment->p_offset, segment->p_filesz, 1);
	struct stat status;

	return path && memchr(path, 0, segment->p_filesz) && stat(path, &status) == 0 &&
	       status.st_dev == loader->st_dev && status.st_ino == loader->st_ino;
}

static struct fitness judge_elf(struct file_bytes file, const struct stat *loader)
{
	const ElfW(Ehdr) *header = part(file, 0, sizeof(*header), 1);
	const ElfW(Phdr) * segments, *interpreter = NULL, *dynamic = NULL;

	if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return (struct fitness){ ABSENCE_UNREADABLE };
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return (struct fitness){ ABSENCE_FOREIGN };
	segments = part(file, header->e_phoff, header->e_phnum * sizeof(*segments), sizeof(long));
	for (size_t i = 0; segments && i < header->e_phnum; i++) {
		if (segments[i].p_type == PT_INTERP)
			interpreter = &segments[i];
		if (segments[i].p_type == PT_DYNAMIC)
			dynamic = &segments[i];
	}
	if (!interpreter || !dynamic)
		return (struct fitness){ ABSENCE_STATIC };
	if (!is_loader(file, interpreter, loader))
		return (struct fitness){ ABSENCE_FOREIGN };
	return judge_dynamic(file, segments, header->e_phnum, dynamic);
}

/* Returns false if it is no script. */
static bool read_interpreter(struct file_bytes file, char path[FIRST_LINE_BYTES])
{
	const size_t size = MIN(file.size, FIRST_LINE_BYTES - 1);
	size_t at = 2, length = 0;

	if (size < 2 || memcmp(file.start, "#!", 2) != 0)
		return false;
	while (at < size && (file.start[at] == ' ' || file.start[at] == '\t'))
		at++;
	while (at < size && !strchr(" \t\n", file.start[at]))
		path[length++] = file.start[at++];
	path[length] = 0;
	return true;
}

/* By syscall(), where no thread is cancelled and no mapping is reported. */
static struct file_bytes map_file(const char *path, size_t size)
{
	const long fd = syscall(SYS_openat, (long)AT_FDCWD, path, (long)(O_RDONLY | O_CLOEXEC));
	const char *start;

	if (fd < 0)
		return (struct file_bytes){ 0 };
	start = (void *)syscall(SYS_mmap, NULL, size, (long)PROT_READ, (long)MAP_PRIVATE, fd, 0L);
	syscall(SYS_close, fd);
	return start == MAP_FAILED ? (struct file_bytes){ 0 } : (struct file_bytes){ start, size };
}

/* The loader would ignore the library, and leave our variable in the environment. */
static bool gains_privilege(const char *path, const struct stat *status)
{
	return (status->st_mode & S_ISUID ? status->st_uid : geteuid()) != getuid() ||
	       (status->st_mode & S_ISGID ? status->st_gid : getegid()) != getgid() ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static struct fitness judge_path(const char *path, const struct stat *loader)
{
	char interpreter[FIRST_LINE_BYTES];
	struct fitness fitness = { ABSENCE_NO_PROGRAM };
	bool script = true;

	for (int level = 0; script && level <= MOST_INTERPRETERS; level++, path = interpreter) {
		struct file_bytes file;
		struct stat status;

		if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
			return (struct fitness){ ABSENCE_NO_PROGRAM };
		file = map_file(path, (size_t)status.st_size);
		if (!file.start)
			return (struct fitness){ ABSENCE_UNREADABLE };
		script = read_interpreter(file, interpreter);
		if (!script)
			fitness = gains_privilege(path, &status)
					  ? (struct fitness){ ABSENCE_SETUID }
					  : judge_elf(file, loader);
		syscall(SYS_munmap, file.start, file.size);
	}
	return fitness;
}

static struct fitness judge_in_folder(const char *folder, size_t length, const char *file,
				      const struct stat *loader)
{
	const size_t size = strlen(file) + 1;
	char *path, *end;

	if (length + size >= PATH_MAX)
		return (struct fitness){ ABSENCE_NO_PROGRAM };
	path = alloca(length + 1 + size);
	end = mempcpy(path, folder, length);
	if (length)
		*end++ = '/';
	memcpy(end, file, size);
	return judge_path(path, loader);
}

struct fitness executable_judge(const char *file, const char *folders, const struct stat *loader)
{
	if (!folders || strchr(file, '/'))
		return judge_path(file, loader);
	for (;;) {
		const size_t length = strcspn(folders, ":");
		const struct fitness fitness = judge_in_folder(folders, length, file, loader);

		if (fitness.absence != ABSENCE_NO_PROGRAM || !folders[length])
			return fitness;
		folders += length + 1;
	}
}
