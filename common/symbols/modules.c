#include "common/symbols/modules.h"

#include "common/symbols/locate.h"
#include "common/util/clock.h"

#include <unistd.h>

#define BINDINGS_LIMIT 8192
/* Otherwise a long run would keep the names of every program that it had ever seen. */
#define IDLE_NS (600 * NS_PER_S)
/* A failure may pass, as when descriptors ran out. */
#define RETRY_NS (10 * NS_PER_S)

struct cached_module {
	struct module module;
	uint64_t key, used, used_at;
	size_t bytes;
};

struct module_binding {
	uint64_t key, retry_at;
};

static struct module_binding *find_binding(struct modules *modules, int pid,
					   const struct mapping *mapping, enum purpose purpose)
{
	const uint64_t key = HASH_WORDS(0, purpose, (uint64_t)pid, mapping->device, mapping->inode,
					mapping->start);

	if (modules->bindings.count >= BINDINGS_LIMIT && !intmap_get(&modules->bindings, key))
		intmap_clear(&modules->bindings, free);
	return intmap_obtain(&modules->bindings, key, sizeof(struct module_binding), NULL);
}

static void release(void *pointer)
{
	struct cached_module *cached = pointer;

	module_free(&cached->module);
	free(cached);
}

/* A module grows as it is used, so the latest is weighed again. That one always stays. */
static void trim(struct modules *modules)
{
	struct cached_module *latest = modules->latest, *cached;

	if (!latest)
		return;
	modules->bytes -= latest->bytes;
	latest->bytes = module_bytes(&latest->module);
	modules->bytes += latest->bytes;
	while (modules->by_file.count > MODULES_LIMIT || modules->bytes > MODULES_BYTES_LIMIT) {
		struct cached_module *oldest = latest;

		intmap_each(cached, &modules->by_file)
			if (cached->used < oldest->used)
				oldest = cached;
		if (oldest == latest)
			break;
		modules->bytes -= oldest->bytes;
		release(intmap_remove(&modules->by_file, oldest->key));
	}
}

static void expire(struct modules *modules, uint64_t now)
{
	struct cached_module *cached;

	if (now < modules->expired_at + IDLE_NS / 10)
		return;
	modules->expired_at = now;
	intmap_each_safe(cached, &modules->by_file) {
		if (cached == modules->latest || cached->used_at + IDLE_NS >= now)
			continue;
		modules->bytes -= cached->bytes;
		release(intmap_remove(&modules->by_file, cached->key));
	}
}

static struct cached_module *fetch(struct modules *modules, int pid, const struct mapping *mapping,
				   const char *name, enum purpose purpose)
{
	AUTO_FREE char *root = modules->recorded ? xstrdup(modules->symfs ? modules->symfs : "/")
						 : xasprintf("/proc/%d/root", pid);
	struct cached_module *cached;
	struct foreign file;
	uint64_t key;

	if (modules->recorded ? !locate_by_id(&file, modules->symfs, mapping, name)
			      : !locate_binary(&file, pid, mapping, name))
		return NULL;
	/* Size and time tell a rebuilt program from the one whose inode it was given. */
	key = HASH_WORDS(0, purpose, file.status.st_dev, file.status.st_ino,
			 (uint64_t)file.status.st_size, timespec_ns(file.status.st_mtim));
	cached = intmap_get(&modules->by_file, key);
	if (cached) {
		close(file.fd);
		return cached;
	}
	cached = xcalloc(1, sizeof(*cached));
	cached->key = key;
	module_load(&cached->module, &file, root, name, purpose);
	intmap_put(&modules->by_file, key, cached);
	return cached;
}

struct module *modules_get(struct modules *modules, int pid, const struct mapping *mapping,
			   enum purpose purpose)
{
	const char *name = mapping ? locate_name(mapping, purpose) : NULL;
	struct cached_module *cached;
	struct module_binding *binding;

	if (!name)
		return NULL;
	if (modules->small && purpose == FOR_CODE)
		purpose = FOR_FUNCTIONS;
	trim(modules);
	expire(modules, clock_now());
	binding = find_binding(modules, pid, mapping, purpose);
	cached = intmap_get(&modules->by_file, binding->key);
	if (!cached && clock_now() >= binding->retry_at) {
		cached = fetch(modules, pid, mapping, name, purpose);
		binding->retry_at = cached ? 0 : clock_now() + RETRY_NS;
	}
	if (!cached)
		return NULL;
	binding->key = cached->key;
	cached->used = ++modules->uses;
	cached->used_at = clock_now();
	modules->latest = cached;
	return &cached->module;
}

size_t modules_bytes(const struct modules *modules)
{
	const struct cached_module *latest = modules->latest;

	return latest ? modules->bytes - latest->bytes + module_bytes(&latest->module) : 0;
}

void modules_free(struct modules *modules)
{
	intmap_clear(&modules->by_file, release);
	intmap_clear(&modules->bindings, free);
	*modules = (struct modules){ 0 };
}
