#include "common/migrate/undo_log.h"

#include "common/migrate/segments.h"
#include "common/migrate/undo_file.h"
#include "common/sys/procfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL "journal"
#define NEXT_JOURNAL "journal.new"
#define LOCK "lock"
/* What can no longer be undone is dropped whenever the file has doubled, and grown by this. */
#define LEAST_GROWTH (64 << 10)

struct undo_log {
	pthread_mutex_t mutex;
	int folder, lock, file;
	uint64_t boot;
	uint64_t last_number; /* Of a step or a change. */
	size_t size, tidied_size;
};

static bool is_private(const struct stat *status)
{
	return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* A user with no session has no runtime folder. A journal that was begun then stays in use. */
char *undo_log_folder(void)
{
	AUTO_FREE char *spare = xasprintf("/tmp/numatop-%u", geteuid());
	struct stat status;

	if (geteuid() == 0)
		return xstrdup("/run/numatop");
	if ((lstat(spare, &status) == 0 && is_private(&status)) ||
	    !file_exists("/run/user/%u", geteuid()))
		return xstrdup(spare);
	return xasprintf("/run/user/%u/numatop", geteuid());
}

/* A descriptor or a negative errno, which is -EPERM for what is not ours alone. */
static int open_private(int folder, const char *name, int flags)
{
	const int fd = openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0)
		return errno == ELOOP || errno == ENOTDIR ? -EPERM : -errno;
	if (fstat(fd, &status) == 0 && is_private(&status) &&
	    (flags & O_DIRECTORY || (S_ISREG(status.st_mode) && status.st_nlink == 1)))
		return fd;
	close(fd);
	return -EPERM;
}

static int write_at(int fd, const struct membuf *buffer, size_t offset)
{
	for (size_t done = 0; done < buffer->size;) {
		const ssize_t written = pwrite(fd, buffer->text + done, buffer->size - done,
					       (off_t)(offset + done));

		if (written < 0)
			return -errno;
		done += (size_t)written;
	}
	return 0;
}

static int read_changes(const struct undo_log *log, struct changes *changes)
{
	AUTO_FREE char *bytes = xcalloc(log->size + 1, 1);
	const ssize_t size = pread(log->file, bytes, log->size, 0);

	if (size != (ssize_t)log->size)
		return size < 0 ? -errno : -EIO;
	undo_file_parse(changes, bytes, log->size, log->boot);
	return 0;
}

/* The new file takes the old one's place in one move, so a kill leaves either of them whole. */
static int replace_file(struct undo_log *log, const struct membuf *buffer)
{
	int fd, status;

	unlinkat(log->folder, NEXT_JOURNAL, 0);
	fd = open_private(log->folder, NEXT_JOURNAL, O_RDWR | O_CREAT | O_EXCL);
	if (fd < 0)
		return fd;
	status = write_at(fd, buffer, 0);
	if (status == 0 && renameat(log->folder, NEXT_JOURNAL, log->folder, JOURNAL))
		status = -errno;
	close(status ? fd : log->file);
	if (status == 0) {
		log->file = fd;
		log->size = log->tidied_size = buffer->size;
	}
	return status;
}

/* What tidying knows of one task, or of one segment. */
struct logged_task {
	bool lives, keeps_memory;
	struct intmap later; /* For moved_runs_drop_repeated(). */
};

static void logged_task_free(void *object)
{
	intmap_clear(&((struct logged_task *)object)->later, free);
	free(object);
}

/* For the changes from the newest to the oldest. It may shorten the runs. */
static bool still_matters(struct change *change, struct intmap *tasks,
			  struct segment_index *segments)
{
	const uint64_t segment = segment_of_change(change),
		       key = segment ?: identity_key(&change->task);
	struct logged_task *task = intmap_get(tasks, key);

	if (!task) {
		task = intmap_obtain(tasks, key, sizeof(*task), NULL);
		task->lives = identity_lives(&change->task);
		task->keeps_memory = identity_keeps_memory(&change->task) ||
				     (segment && !segment_is_freed(segments, change));
	}
	if (change->kind != CHANGE_PAGES)
		return task->lives || change->outlives_task || !change->task.pid;
	if (task->keeps_memory)
		moved_runs_drop_repeated(&change->runs, &task->later);
	return task->keeps_memory && change->runs.list.count;
}

/* Writes the file again, without these changes and without those that no longer matter. */
static int tidy(struct undo_log *log, const struct intmap *dropped)
{
	AUTO(changes_free) struct changes changes = { 0 };
	int status = read_changes(log, &changes);
	AUTO_FREE bool *kept = xcalloc(changes.list.count + 1, sizeof(*kept));
	AUTO(segment_index_free) struct segment_index segments = { 0 };
	struct intmap tasks = { 0 };
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (size_t i = changes.list.count; i--;) {
		struct change *change = &changes.list.items[i];

		log->last_number = MAX(log->last_number, MAX(change->serial, change->step));
		kept[i] = !intmap_get(dropped, change->serial) &&
			  still_matters(change, &tasks, &segments);
	}
	intmap_clear(&tasks, logged_task_free);
	for (size_t i = 0; i < changes.list.count; i++)
		if (kept[i])
			undo_file_put(out, &changes.list.items[i], log->boot);
	membuf_close(&buffer);
	status = status ?: replace_file(log, &buffer);
	free(buffer.text);
	return status;
}

/* The kernel releases the lock however its holder ends. The file only says who that is. */
static int take_lock(struct undo_log *log)
{
	log->lock = open_private(log->folder, LOCK, O_RDWR | O_CREAT);
	if (log->lock < 0)
		return log->lock;
	if (flock(log->lock, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? -EBUSY : -errno;
	return dprintf(log->lock, "%-10d\n", getpid()) < 0 ? -errno : 0;
}

static int open_files(struct undo_log *log, const char *folder)
{
	struct stat file;
	int status;

	if (mkdir(folder, 0700) && errno != EEXIST)
		return -errno;
	log->folder = open_private(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
	status = log->folder < 0 ? log->folder : take_lock(log);
	if (status)
		return status;
	log->file = open_private(log->folder, JOURNAL, O_RDWR | O_CREAT);
	if (log->file < 0)
		return log->file;
	if (fstat(log->file, &file))
		return -errno;
	log->size = (size_t)file.st_size;
	return tidy(log, &(struct intmap){ 0 });
}

static int explain(int status, const char *folder, struct error *error)
{
	char name[NAME_SIZE] = "numatop";
	int holder;

	if (status == -EPERM)
		return error_set(error, EPERM,
				 "The journal in %s is refused. It has a link, or someone else may "
				 "write to it.",
				 folder);
	if (status != -EBUSY)
		return error_set(error, -status, "Cannot keep a journal in %s. %s.", folder,
				 strerror(-status));
	holder = (int)file_number(0, "%s/" LOCK, folder);
	procfs_name("", holder, holder, name);
	return error_set(error, EBUSY,
			 "%s (%d) holds the journal in %s, and only one may act at a time. Wait "
			 "for it, or stop it.",
			 name, holder, folder);
}

int undo_log_open(struct undo_log **result, const char *folder, struct error *error)
{
	AUTO_FREE char *path = folder ? xstrdup(folder) : undo_log_folder();
	AUTO_FREE char *boot = file_read("/proc/sys/kernel/random/boot_id");
	struct undo_log *log = xcalloc(1, sizeof(*log));
	int status;

	*log = (struct undo_log){ PTHREAD_MUTEX_INITIALIZER, -1, -1, -1, hash_text(0, boot ?: "") };
	status = open_files(log, path);
	if (status) {
		undo_log_close(log);
		return explain(status, path, error);
	}
	*result = log;
	return 0;
}

void undo_log_close(struct undo_log *log)
{
	if (!log)
		return;
	close_indirect(&log->file);
	close_indirect(&log->lock);
	close_indirect(&log->folder);
	free(log);
}

uint64_t undo_log_new_step(struct undo_log *log)
{
	uint64_t step;

	pthread_mutex_lock(&log->mutex);
	step = ++log->last_number;
	pthread_mutex_unlock(&log->mutex);
	return step;
}

/* A record that is written in part is overwritten by the next one. */
int undo_log_add(struct undo_log *log, const struct change *change)
{
	struct change numbered = *change;
	struct membuf buffer;
	int status;

	pthread_mutex_lock(&log->mutex);
	if (log->size > 2 * log->tidied_size + LEAST_GROWTH)
		tidy(log, &(struct intmap){ 0 });
	numbered.serial = ++log->last_number;
	undo_file_put(membuf_open(&buffer), &numbered, log->boot);
	membuf_close(&buffer);
	status = write_at(log->file, &buffer, log->size);
	log->size += status ? 0 : buffer.size;
	pthread_mutex_unlock(&log->mutex);
	free(buffer.text);
	return status;
}

int undo_log_read(struct undo_log *log, struct changes *changes)
{
	int status;

	pthread_mutex_lock(&log->mutex);
	status = read_changes(log, changes);
	pthread_mutex_unlock(&log->mutex);
	return status;
}

int undo_log_drop(struct undo_log *log, const struct intmap *serials)
{
	int status;

	pthread_mutex_lock(&log->mutex);
	status = tidy(log, serials);
	pthread_mutex_unlock(&log->mutex);
	return status;
}

void changes_free(struct changes *changes)
{
	vec_each(change, &changes->list) {
		free((void *)change->what);
		free((void *)change->before);
		free((void *)change->after);
		vec_free(&change->runs.list);
	}
	vec_free(&changes->list);
}
