#include "common/symbols/debugfile.h"

#include "common/util/arena.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"
/* A file without a build-id has to be read whole to be recognised. */
#define CHECKSUM_LIMIT ((off_t)512 << 20)

struct search {
	const struct image *asker;
	const struct build_id *id;
	const GElf_Word *checksum; /* NULL if only the build-id will do. */
	enum purpose purpose;
	VEC(const char *) paths;
	struct arena text;
};

static bool has_checksum(const struct foreign *file, uint32_t expected)
{
	uint32_t table[256], sum = UINT32_MAX;
	uint8_t block[16384];
	ssize_t got;

	if (file->status.st_size > CHECKSUM_LIMIT)
		return false;
	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (off_t at = 0; at < file->status.st_size; at += got) {
		got = pread(file->fd, block, sizeof(block), at);
		if (got <= 0)
			return false;
		for (ssize_t i = 0; i < got; i++)
			sum = sum >> 8 ^ table[(sum ^ block[i]) & 0xff];
	}
	return ~sum == expected;
}

static bool matches(const struct image *image, const struct search *search)
{
	if (search->id->size && image->id.size)
		return image->id.size == search->id->size &&
		       memcmp(image->id.bytes, search->id->bytes, image->id.size) == 0;
	return search->checksum && has_checksum(&image->file, *search->checksum);
}

static bool try_path(struct image *image, const struct search *search, const char *root,
		     const char *path)
{
	const struct stat *asker = &search->asker->file.status;
	struct foreign file;

	/* Distributions fill .build-id with links. */
	if (!foreign_open(&file, root, path, LINKS_INSIDE_ROOT, IMAGE_FILE_LIMIT))
		return false;
	/* Anyone can claim a build-id, so it gives no right to somebody else's private file. */
	if ((file.status.st_uid != asker->st_uid && !(file.status.st_mode & S_IROTH)) ||
	    (file.status.st_dev == asker->st_dev && file.status.st_ino == asker->st_ino)) {
		close(file.fd);
		return false;
	}
	if (image_open(image, &file, search->purpose) && !matches(image, search))
		image_close(image);
	return image->elf;
}

static void add_id_path(struct search *search)
{
	const struct build_id *id = search->id;
	char hex[2 * sizeof(id->bytes) + 1];

	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	if (id->size)
		vec_add(&search->paths,
			arena_printf(&search->text, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex,
				     hex + 2));
}

static void add_path(struct search *search, const char *prefix, const char *beside,
		     const char *folder, const char *name)
{
	const char *slash = strrchr(beside, '/');

	if (slash)
		vec_add(&search->paths, arena_printf(&search->text, "%s%.*s/%s%s", prefix,
						     (int)(slash - beside), beside, folder, name));
}

static bool finish(struct image *image, struct search *search, const char *root)
{
	const char *const roots[] = { root, "/" };
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		vec_each(path, &search->paths)
			found = found || try_path(image, search, roots[i], *path);
	vec_free(&search->paths);
	arena_free(&search->text);
	return found;
}

bool debugfile_open(struct image *debug, const struct image *binary, const char *root,
		    const char *path, enum purpose purpose)
{
	struct search search = { .asker = binary, .id = &binary->id, .purpose = purpose };
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);

	add_id_path(&search);
	if (link && !strchr(link, '/')) {
		search.checksum = &checksum;
		add_path(&search, "", path, "", link);
		add_path(&search, "", path, ".debug/", link);
		add_path(&search, DEBUG_FOLDER, path, "", link);
	}
	return finish(debug, &search, root);
}

bool debugfile_open_shared(struct image *shared, const struct image *user, const char *root,
			   const char *path)
{
	struct search search = { .asker = user, .id = &user->shared_id, .purpose = FOR_CODE };
	const char *link = user->shared_path, *packaged = strstr(link, "/.dwz/");

	add_id_path(&search);
	if (link[0] == '/')
		vec_add(&search.paths, link);
	else if (packaged)
		vec_add(&search.paths, arena_printf(&search.text, DEBUG_FOLDER "%s", packaged));
	else
		add_path(&search, "", path, "", link);
	return finish(shared, &search, root);
}
