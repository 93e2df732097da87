#include "common/migrate/undo_log.h"

#include "common/migrate/undo_file.h"
#include "common/util/file.h"
#include "common/util/pagesize.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct undo_log *journal;
static struct changes changes;
static struct error error;

static void start(void)
{
	ck_assert_int_eq(chdir(tree_new()), 0);
	ck_assert_int_eq(undo_log_open(&journal, "own", &error), 0);
}

static size_t reopen(void)
{
	undo_log_close(journal);
	changes_free(&changes);
	ck_assert_int_eq(undo_log_open(&journal, "own", &error), 0);
	ck_assert_int_eq(undo_log_read(journal, &changes), 0);
	return changes.list.count;
}

static void add(struct change change)
{
	ck_assert_int_eq(undo_log_add(journal, &change), 0);
}

static void add_move(struct identity task, struct moved_run run)
{
	add((struct change){ .task = task, .runs.list = { &run, 1 } });
}

static struct identity self(void)
{
	struct identity identity;

	ck_assert(identity_read(&identity, getpid()));
	return identity;
}

static struct stat status_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(lstat(path, &status), 0);
	return status;
}

TEST(a_change_comes_back_byte_for_byte_from_files_that_are_private)
{
	const struct change *change;

	start();
	add((struct change){ 70, 3, self(), true, true, "/a\n\xff\xfe b", "0-1" });
	ck_assert_uint_eq(reopen(), 1);
	change = changes.list.items;
	ck_assert(change->step == 70 && change->kind == 3 && change->task.pid == getpid() &&
		  change->outlives_task && change->after_pages);
	ck_assert_str_eq(change->what, "/a\n\xff\xfe b");
	ck_assert_str_eq(change->before, "0-1");
	ck_assert_str_eq(change->after, "");
	ck_assert_uint_gt(undo_log_new_step(journal), 70);
	ck_assert_uint_eq(status_of("own").st_mode & 0777, 0700);
	ck_assert_uint_eq(status_of("own/journal").st_mode & 0777, 0600);
}

TEST(a_last_entry_that_is_torn_anywhere_costs_only_itself)
{
	off_t whole, length;

	start();
	add_move(self(), (struct moved_run){ 0, 5, 0, 1 });
	whole = status_of("own/journal").st_size;
	add((struct change){ 1, 1, .what = "later" });
	length = status_of("own/journal").st_size - whole;
	for (off_t torn = 0; torn < length; torn++) {
		ck_assert_int_eq(truncate("own/journal", whole + torn), 0);
		ck_assert_uint_eq(reopen(), 1);
		add((struct change){ 1, 1, .what = "later" });
		ck_assert_uint_eq(reopen(), 2);
	}
}

TEST(an_entry_of_another_boot_is_void)
{
	struct membuf buffer;
	AUTO_FREE char *bytes = NULL;

	undo_file_put(membuf_open(&buffer), &(struct change){ 1, 1 }, 41);
	bytes = membuf_close(&buffer);
	undo_file_parse(&changes, bytes, buffer.size, 42);
	ck_assert_uint_eq(changes.list.count, 0);
	undo_file_parse(&changes, bytes, buffer.size, 41);
	ck_assert_uint_eq(changes.list.count, 1);
}

TEST(a_second_actor_is_told_who_holds_it_until_that_one_is_killed)
{
	AUTO_FREE char *holder = NULL;
	pid_t child;

	start();
	undo_log_close(journal);
	journal = NULL;
	child = fork();
	if (!child)
		_exit(undo_log_open(&journal, "own", &error) || raise(SIGSTOP));
	ck_assert_int_eq(waitpid(child, NULL, WUNTRACED), child);
	holder = xasprintf("(%d) holds the journal", child);
	ck_assert_int_eq(undo_log_open(&journal, "own", &error), -EBUSY);
	assert_has(error.text, holder);
	kill(child, SIGKILL);
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
	ck_assert_uint_eq(reopen(), 0);
}

TEST_TIMES(a_link_or_a_folder_that_is_open_to_others_is_refused, 6)
{
	struct undo_log *second;
	AUTO_FREE char *kept = NULL;

	start();
	tree_put("precious", "file");
	ck_assert_int_eq(mkdir("other", 0700), 0);
	if (_i == 0)
		ck_assert(rmdir("other") == 0 && symlink("own", "other") == 0);
	else if (_i <= 2)
		ck_assert_int_eq(symlink("../file", _i == 1 ? "other/lock" : "other/journal"), 0);
	else if (_i == 3)
		ck_assert_int_eq(link("file", "other/lock"), 0);
	else if (_i == 4 || chown("other", geteuid() + 1, (gid_t)-1))
		ck_assert_int_eq(chmod("other", 0777), 0);
	ck_assert_int_eq(undo_log_open(&second, "other", &error), -EPERM);
	kept = file_read("file");
	ck_assert_str_eq(kept, "precious");
}

TEST(what_went_with_its_process_or_its_program_is_dropped)
{
	struct identity earlier = self(), before_exec = self();

	start();
	earlier.started--;
	before_exec.program ^= 2;
	add_move(earlier, (struct moved_run){ 0, 5, 0, 1 });
	add_move(before_exec, (struct moved_run){ 0, 5, 0, 1 });
	add((struct change){ 1, 1, earlier, .what = "mask of an earlier process" });
	add((struct change){ 1, 1, earlier, .outlives_task = true, .what = "cpuset" });
	add((struct change){ 1, 1, before_exec, .what = "mask" });
	ck_assert_uint_eq(reopen(), 2);
	ck_assert_str_eq(changes.list.items[0].what, "cpuset");
	ck_assert_str_eq(changes.list.items[1].what, "mask");
}

/* All of the entries would take 1.5 MB. */
TEST(it_stays_small_while_processes_come_and_go_and_moves_repeat)
{
	struct identity own = self(), gone = own;
	struct moved_runs history = { 0 };

	start();
	add_move(own, (struct moved_run){ 0, 20, 2, 0 });
	for (int i = 0; i < 10000; i++) {
		gone.started = own.started + 1 + (uint64_t)i / 100;
		add_move(gone, (struct moved_run){ 0, 10, 0, 1 });
		add_move(own, (struct moved_run){ 0, 10, 0, 1 });
	}
	ck_assert_int_lt(status_of("own/journal").st_size, 100000);
	ck_assert_uint_eq(reopen(), 2);
	vec_add(&history.list, *changes.list.items[1].runs.list.items);
	vec_add(&history.list, *changes.list.items[0].runs.list.items);
	ck_assert_int_eq(moved_runs_origin(&history, 0, 1), 2);
	ck_assert_int_eq(moved_runs_origin(&history, 10 * page_bytes(), 1), 1);
	vec_free(&history.list);
}
