/*
 * The nodes that a cgroup allows: in its own file, or through systemd, which would write that
 * again. A step only adds nodes. When they are taken away the kernel moves all that is still on
 * them, so the pages have to go back first. Neither is done if sys/rebinding.h finds harm in it.
 */
#include "common/migrate/lever_kind.h"

#include "common/migrate/systemd.h"
#include "common/sys/procfs.h"
#include "common/sys/rebinding.h"
#include "common/sys/unit_files.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define KEY "AllowedMemoryNodes"
#define OWN_DROP_INS "/run/systemd/system/"
/* systemd may answer before it has written to the cgroup. */
#define SETTLE_NS (2 * NS_PER_S)
#define SETTLE_STEP_US 10000

enum cpuset_word {
	FOLDER = 1,
	INODE, /* It tells the cgroup from a later one of the same name. */
	BEFORE,
	AFTER,
	SERVICE, /* The cgroup of the service for which it is done; or empty. */
	CPUSET_WORDS,
	UNIT = CPUSET_WORDS,
	DROP_IN,     /* The file under /run that holds the change, whoever writes it. */
	FORMER_TEXT, /* Of that file; empty if there was none. */
	BY_HAND,     /* Not empty if the unit's files did not set the nodes that it had. */
	UNIT_WORDS
};

static uintmax_t inode_of(const char *folder)
{
	struct stat status;

	return stat(folder, &status) ? 0 : status.st_ino;
}

/* NULL if the cgroup has gone. The kernel spells a list as idset_format() does. */
static char *read_nodes(const char *folder)
{
	return file_read("%s/cpuset.mems", folder);
}

static bool is(const char *text, const char *expected)
{
	return text && strcmp(text, expected) == 0;
}

static int write_nodes(const char *folder, const char *nodes, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/cpuset.mems", folder);

	return lever_write(path, nodes, 0, error);
}

static void plan_unit(struct lever_words *words, const struct action *action)
{
	AUTO(unit_files_free) struct unit_files unit = { 0 };
	AUTO_FREE char *former = NULL, *setting = NULL;

	if (text_starts(action->folder, CGROUPS) &&
	    unit_files_find(&unit, "", action->folder + strlen(CGROUPS)))
		setting = unit_files_read(&unit, KEY).value;
	lever_words_add(words, "%s", action->unit);
	if (action->drop_in)
		lever_words_add(words, OWN_DROP_INS "%s.d/%s-cpuset-now.conf", action->unit,
				action->drop_in);
	else
		lever_words_add(words, "/run/systemd/%s/%s.d/50-" KEY ".conf",
				unit.transient ? "transient" : "system.control", action->unit);
	former = file_read("%s", words->list.items[DROP_IN]);
	lever_words_add(words, "%s", former ?: "");
	lever_words_add(words, "%s", setting && *setting ? "" : "by hand");
}

static char *describe(const struct lever_words *words)
{
	if (words->list.count > UNIT)
		return xasprintf("the memory nodes of %s", words->list.items[UNIT]);
	return xasprintf("the memory nodes of the cpuset %s", words->list.items[FOLDER]);
}

/* Of setting the nodes of BEFORE or AFTER. On the way back, the service's own pages may move. */
static int check_harm(const struct lever_words *words, enum cpuset_word target, struct error *error)
{
	char *const *word = words->list.items;
	AUTO_FREE char *what = describe(words), *harm = NULL;
	AUTO_FREE struct idset nodes = { 0 };

	idset_parse_start(&nodes, word[target]);
	harm = rebinding_harm("", word[FOLDER], &nodes,
			      target == BEFORE && *word[SERVICE] ? word[SERVICE] : NULL);
	return harm ? error_set(error, EAGAIN, "Did not set %s to %s, since the kernel would %s.",
				what, word[target], harm)
		    : 0;
}

int lever_plan_cpuset(char **record, const struct action *action, int pid, struct error *error)
{
	AUTO(lever_words_free) struct lever_words words = { 0 };
	AUTO_FREE char *now = read_nodes(action->folder), *service = procfs_cgroup("", pid);
	AUTO_FREE struct idset nodes = { 0 };
	int status;

	*record = NULL;
	if (!now)
		return error_set(error, ESRCH, "The cpuset %s has gone.", action->folder);
	idset_parse_start(&nodes, now);
	idset_merge(&nodes, &action->nodes);
	lever_words_add(&words, "%s", action->unit ? lever_unit.name : lever_cpuset.name);
	lever_words_add(&words, "%s", action->folder);
	lever_words_add(&words, "%ju", inode_of(action->folder));
	lever_words_add(&words, "%s", now);
	lever_words_add_ids(&words, &nodes);
	lever_words_add(&words, "%s", service ?: "");
	if (action->unit)
		plan_unit(&words, action);
	/* An empty list allows all that the parent does. */
	if (!*now || is(now, words.list.items[AFTER]))
		return 0;
	if (!(status = check_harm(&words, AFTER, error)))
		*record = lever_words_encode(&words);
	return status;
}

static int leave(const struct lever_words *words, const char *now, struct error *error)
{
	AUTO_FREE char *what = describe(words);

	return error_set(error, EBUSY, "Left %s at %s, since someone else has changed them.", what,
			 now && *now ? now : "their new setting");
}

static bool is_same_cgroup(char *const *word)
{
	return inode_of(word[FOLDER]) == strtoull(word[INODE], NULL, 10);
}

static int apply_to_file(const struct lever_words *words, struct error *error)
{
	return write_nodes(words->list.items[FOLDER], words->list.items[AFTER], error);
}

static int restore_file(const struct lever_words *words, bool dry_run, struct error *error)
{
	char *const *word = words->list.items;
	AUTO_FREE char *now = read_nodes(word[FOLDER]);

	if (!now || !is_same_cgroup(word) || is(now, word[BEFORE]))
		return 0;
	if (!is(now, word[AFTER]))
		return leave(words, now, error);
	return check_harm(words, BEFORE, error) ?: dry_run ? 1 : write_nodes(word[FOLDER], word[BEFORE], error) ?: 1;
}

static bool comes_to_have(const char *folder, const char *nodes)
{
	for (const uint64_t until = clock_now() + SETTLE_NS;; usleep(SETTLE_STEP_US)) {
		AUTO_FREE char *now = read_nodes(folder);

		if (is(now, nodes))
			return true;
		if (!now || clock_now() > until)
			return false;
	}
}

static char *folder_of(const char *path)
{
	const char *last = strrchr(path, '/');

	return xasprintf("%.*s", last ? (int)(last - path) : 0, path);
}

/* systemd reads only what ends in ".conf", and so never half of it. Empty text removes it. */
static int put_drop_in(const char *path, const char *text, struct error *error)
{
	AUTO_FREE char *folder = folder_of(path), *draft = xasprintf("%s.new", path);
	int status;

	if (!*text) {
		unlink(draft);
		status = unlink(path) && errno != ENOENT;
	} else {
		mkdir(folder, 0755);
		if ((status = lever_write(draft, text, O_CREAT, error)))
			return status;
		status = rename(draft, path);
	}
	if (status)
		return error_set(error, EIO, "Cannot change %s: %s.", path, strerror(errno));
	if (!*text)
		rmdir(folder);
	return 0;
}

static int apply_to_unit(const struct lever_words *words, struct error *error)
{
	char *const *word = words->list.items;
	AUTO_FREE char *text =
		xasprintf("[%s]\n" KEY "=\n" KEY "=%s",
			  unit_is_slice(word[UNIT]) ? "Slice" : "Service", word[AFTER]);
	AUTO_FREE struct idset nodes = { 0 };
	int status;

	idset_parse_start(&nodes, word[AFTER]);
	if (text_starts(word[DROP_IN], OWN_DROP_INS))
		status = put_drop_in(word[DROP_IN], text, error) ?: systemd_reload(error);
	else
		status = systemd_allow_nodes(word[UNIT], &nodes, error);
	if (!status && !comes_to_have(word[FOLDER], word[AFTER]))
		return error_set(error, EIO, "systemd has not given %s the nodes %s.", word[UNIT],
				 word[AFTER]);
	return status;
}

/* Whether a drop-in ends by setting these nodes. systemd puts blanks between ranges. */
static bool sets_nodes(const char *text, const char *nodes)
{
	const char *last = text ? strrchr(text, '=') : NULL;
	AUTO_FREE char *list = xstrdup(last ? last + 1 : "");

	list[strcspn(list, "\n")] = 0;
	for (char *blank; (blank = strchr(list, ' '));)
		*blank = ',';
	return is(list, nodes);
}

/* To set the old value would leave a drop-in behind, which hides later changes to the unit. */
static int restore_unit(const struct lever_words *words, bool dry_run, struct error *error)
{
	char *const *word = words->list.items;
	AUTO_FREE char *text = file_read("%s", word[DROP_IN]), *now = read_nodes(word[FOLDER]);
	const bool ours = sets_nodes(text, word[AFTER]);
	int status;

	if (text && !ours && !is(text, word[FORMER_TEXT]))
		return leave(words, now, error);
	if (is(now, word[AFTER]) && (status = check_harm(words, BEFORE, error)))
		return status;
	if (ours && !dry_run && (status = put_drop_in(word[DROP_IN], word[FORMER_TEXT], error)))
		return status;
	if (now && !is(now, word[AFTER]) && !is(now, word[BEFORE]))
		return leave(words, now, error);
	if (!ours && !is(now, word[AFTER]))
		return 0;
	if (dry_run)
		return 1;
	if ((status = systemd_reload(error)) || !file_exists("%s/cpuset.mems", word[FOLDER]))
		return status ?: 1;
	if (*word[BY_HAND] && is_same_cgroup(word) && comes_to_have(word[FOLDER], ""))
		return write_nodes(word[FOLDER], word[BEFORE], error) ?: 1;
	if (comes_to_have(word[FOLDER], word[BEFORE]))
		return 1;
	free(now);
	now = read_nodes(word[FOLDER]);
	return leave(words, now, error);
}

const struct lever_kind lever_cpuset = { "cpuset", CPUSET_WORDS, apply_to_file, restore_file,
					 describe };
const struct lever_kind lever_unit = { "unit", UNIT_WORDS, apply_to_unit, restore_unit, describe };
