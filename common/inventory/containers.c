#include "common/inventory/containers.h"

#include "common/util/file.h"

#include <glob.h>
#include <json-c/json.h>

#define LONGEST_NAME 255

/* The first path that matches, or NULL. The caller frees it. */
static char *find_path(const char *root, const char *before, const char *id, const char *after)
{
	AUTO_FREE char *pattern = xasprintf("%s%s%s%s", root, before, id, after);
	AUTO(globfree) glob_t found = { 0 };

	return glob(pattern, 0, NULL, &found) == 0 ? xstrdup(found.gl_pathv[0]) : NULL;
}

static json_object *read_json(const char *root, const char *before, const char *id,
			      const char *after)
{
	AUTO_FREE char *path = find_path(root, before, id, after);
	AUTO_FREE char *text = path ? file_read("%s", path) : NULL;

	return text ? json_tokener_parse(text) : NULL;
}

/* The string at a JSON pointer, or NULL. */
static const char *text_at(json_object *object, const char *pointer)
{
	json_object *value = NULL;

	if (!object || json_pointer_get(object, pointer, &value))
		return NULL;
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static char *copy_name(const char *name)
{
	return name && *name ? xasprintf("%.*s", LONGEST_NAME, name) : NULL;
}

/* With any runtime the kubelet links a log as POD_NAMESPACE_CONTAINER-ID.log. */
static char *name_from_kubelet(const char *root, const char *id)
{
	AUTO_FREE char *path = find_path(root, "/var/log/containers/*_*_*-", id, ".log");
	char *pod = path ? strrchr(path, '/') + 1 : NULL;

	if (!pod)
		return NULL;
	*strrchr(pod, '-') = 0;
	return xasprintf("%.*s/%s", (int)strcspn(pod, "_"), pod, strrchr(pod, '_') + 1);
}

static char *name_from_docker(const char *root, const char *id)
{
	json_object *config = read_json(root, "/var/lib/docker/containers/", id, "/config.v2.json");
	const char *text = text_at(config, "/Name");
	char *name = copy_name(text && *text == '/' ? text + 1 : text);

	json_object_put(config);
	return name;
}

static char *name_from_containerd(const char *root, const char *id)
{
	json_object *config = read_json(root, "/run/containerd/io.containerd.runtime.v2.task/*/",
					id, "/config.json");
	const char *pod = text_at(config, "/annotations/io.kubernetes.cri.sandbox-name");
	const char *own = text_at(config, "/annotations/io.kubernetes.cri.container-name");
	AUTO_FREE char *both = pod ? xasprintf("%s/%s", pod, own ? own : "POD") : NULL;
	char *name = copy_name(both ? both : text_at(config, "/annotations/nerdctl~1name"));

	json_object_put(config);
	return name;
}

/* Podman and CRI-O keep one list of all containers. */
static char *name_from_storage(const char *root, const char *id)
{
	json_object *list = read_json(root, "/var/lib/containers/storage/overlay-containers/",
				      "containers", ".json");
	const size_t count =
		json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
	char *name = NULL;

	for (size_t i = 0; !name && i < count; i++) {
		json_object *container = json_object_array_get_idx(list, i);
		const char *own_id = text_at(container, "/id");

		if (own_id && strcmp(own_id, id) == 0)
			name = copy_name(text_at(container, "/names/0"));
	}
	json_object_put(list);
	return name;
}

static char *find_container(const char *root, const char *id)
{
	static char *(*const finders[])(const char *root, const char *id) = {
		name_from_kubelet, name_from_docker, name_from_containerd, name_from_storage
	};
	char *name = NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(finders); i++)
		name = finders[i](root, id);
	return name;
}

/* The kubelet keeps a pod's logs in NAMESPACE_NAME_UID, and neither name can hold an underscore. */
static char *find_pod(const char *root, const char *uid)
{
	AUTO_FREE char *path = find_path(root, "/var/log/pods/*_*_", uid, "");
	char *name = path ? strrchr(path, '/') + 1 : NULL;

	if (!name)
		return NULL;
	*strrchr(name, '_') = 0;
	*strchr(name, '_') = '/';
	return xstrdup(name);
}

static const char *remember(struct container_names *names, const char *id,
			    char *(*find)(const char *root, const char *id))
{
	char *name = intmap_get(&names->known, hash_text(0, id));

	if (!name) {
		AUTO_FREE char *found = find(names->root, id);

		name = arena_text(names->text, found ? found : "");
		intmap_put(&names->known, hash_text(0, id), name);
	}
	return *name ? name : NULL;
}

const char *containers_name(struct container_names *names, const char *id)
{
	return remember(names, id, find_container);
}

const char *containers_pod_name(struct container_names *names, const char *uid)
{
	return remember(names, uid, find_pod);
}

void containers_free(struct container_names *names)
{
	intmap_clear(&names->known, NULL);
}
