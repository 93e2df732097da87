#include "common/sys/unit_files.h"

#include "common/model/binders.h"
#include "common/util/file.h"
#include "common/util/text.h"

#include <dirent.h>
#include <fnmatch.h>

#define PROPERTIES "/etc/systemd/system.control"
#define TRANSIENT "/run/systemd/transient"
#define BLANKS " \t\r"

/* As in systemd.unit(5). Of two files with one name, the earlier counts. */
static const char *const folders[] = {
	PROPERTIES,
	"/run/systemd/system.control",
	TRANSIENT,
	"/run/systemd/generator.early",
	"/etc/systemd/system",
	"/etc/systemd/system.attached",
	"/run/systemd/system",
	"/run/systemd/system.attached",
	"/run/systemd/generator",
	"/usr/local/lib/systemd/system",
	"/usr/lib/systemd/system",
	"/lib/systemd/system",
	"/run/systemd/generator.late",
};

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, 0) == 0;
}

/* The last folder of the path, if only slices are above it. Anything below a unit is its own. */
static const char *name_in(const char *cgroup)
{
	const char *name = cgroup + strspn(cgroup, "/");

	for (const char *end; (end = strchr(name, '/')); name = end + 1)
		if (end - name < 6 || strncmp(end - 6, ".slice", 6) != 0)
			return NULL;
	if (!matches("?*.slice", name) && !matches("?*.service", name) &&
	    !matches("?*.scope", name))
		return NULL;
	/* That is how systemd escapes a name that a controller's file could have. */
	return name + (*name == '_');
}

static void find_file(struct unit_files *unit, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(folders) && !unit->has_file; i++) {
		if (!file_exists("%s%s/%s", unit->root, folders[i], name))
			continue;
		vec_add(&unit->paths, xasprintf("%s/%s", folders[i], name));
		unit->has_file = true;
		unit->transient = strcmp(folders[i], TRANSIENT) == 0;
	}
}

static void add_drop_ins(struct unit_files *unit, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s%s/%s.d", unit->root, folder, name);
	DIR *list = opendir(path);

	for (const struct dirent *entry; list && (entry = readdir(list));)
		if (matches("[!.]*.conf", entry->d_name) &&
		    !vec_find(other, &unit->paths, strcmp(basename(*other), entry->d_name) == 0))
			vec_add(&unit->paths, xasprintf("%s/%s.d/%s", folder, name, entry->d_name));
	if (list)
		closedir(list);
}

/* "a-b@c.service" also has those of "a-b@.service" and of "a-.service". */
static void add_named_drop_ins(struct unit_files *unit, const char *folder, const char *template)
{
	const char *type = strrchr(unit->name, '.');

	add_drop_ins(unit, folder, unit->name);
	if (template)
		add_drop_ins(unit, folder, template);
	for (size_t length = strcspn(unit->name, "@"); length > 1; length--) {
		AUTO_FREE char *prefix = xasprintf("%.*s%s", (int)length, unit->name, type);

		if (unit->name[length - 1] == '-')
			add_drop_ins(unit, folder, prefix);
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(basename(*(char *const *)a), basename(*(char *const *)b));
}

bool unit_files_find(struct unit_files *unit, const char *root, const char *cgroup)
{
	const char *name = name_in(cgroup), *type = name ? strrchr(name, '.') : NULL;
	AUTO_FREE char *template = NULL;

	*unit = (struct unit_files){ 0 };
	if (!name || !file_exists("%s/run/systemd/system", root))
		return false;
	*unit = (struct unit_files){ root, xstrdup(name) };
	find_file(unit, name);
	if (strchr(name, '@')) {
		template = xasprintf("%.*s@%s", (int)strcspn(name, "@"), name, type);
		find_file(unit, template);
	}
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		add_named_drop_ins(unit, folders[i], template);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		add_drop_ins(unit, folders[i], type + 1);
	if (unit->paths.count > unit->has_file)
		qsort(unit->paths.items + unit->has_file, unit->paths.count - unit->has_file,
		      sizeof(char *), compare_names);
	return true;
}

void unit_files_free(struct unit_files *unit)
{
	vec_each(path, &unit->paths)
		free(*path);
	vec_free(&unit->paths);
	free(unit->name);
	*unit = (struct unit_files){ 0 };
}

/* Blanks out the comments, and then joins each line that ends with a backslash to the next. */
static void join_lines(char *text)
{
	for (char *line = text, *end; *line; line = end + !!*end) {
		const char first = line[strspn(line, BLANKS)];

		end = strchrnul(line, '\n');
		if (first == '#' || first == ';')
			memset(line, ' ', (size_t)(end - line) + !!*end);
		else if (*end && end > line && end[-1] == '\\')
			end[-1] = *end = ' ';
	}
}

static void assign(struct unit_setting *setting, const char *value, const char *path)
{
	char *earlier = setting->value;

	setting->value = *value ? xasprintf("%s %s", earlier ?: "", value) : NULL;
	setting->file = path;
	if (!*value)
		setting->reset_in = path;
	free(earlier);
}

struct unit_setting unit_files_read(const struct unit_files *unit, const char *key)
{
	struct unit_setting setting = { 0 };

	vec_each(path, &unit->paths) {
		AUTO_FREE char *text = file_read("%s%s", unit->root, *path);

		if (text)
			join_lines(text);
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
			line += strspn(line, BLANKS);
			if (!text_starts(line, key))
				continue;
			line += strlen(key) + strspn(line + strlen(key), BLANKS);
			if (*line == '=')
				assign(&setting, line + 1 + strspn(line + 1, BLANKS), *path);
		}
	}
	return setting;
}

char *unit_files_name_drop_in(const struct unit_files *unit)
{
	const char *last =
		unit->paths.count > unit->has_file ? basename(*vec_last(&unit->paths)) : "";
	const char *ours = strstr(last, "numatop");

	if (strcmp(last, FIRST_DROP_IN) < 0)
		return xstrdup(FIRST_DROP_IN);
	if (ours && (matches("numatop.conf", ours) || matches("numatop-cpuset*.conf", ours)))
		return xasprintf("%.*snumatop", (int)(ours - last), last);
	/* An underscore sorts after the dot. */
	return xasprintf("%.*s_numatop", (int)(strlen(last) - strlen(".conf")), last);
}

/* systemd keeps such a property in the drop-in 50-KEY.conf. A lasting one hides a runtime one. */
bool unit_files_outrank_runtime(const struct unit_files *unit, const char *key)
{
	AUTO_FREE char *name = xasprintf("50-%s.conf", key);
	const struct unit_setting setting = unit_files_read(unit, key);

	free(setting.value);
	return file_exists("%s" PROPERTIES "/%s.d/%s", unit->root, unit->name, name) ||
	       (setting.reset_in && matches("*.conf", setting.reset_in) &&
		strcmp(basename(setting.reset_in), name) > 0);
}
