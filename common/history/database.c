#include "common/history/database.h"

#include "common/history/schema.h"
#include "common/util/clock.h"
#include "common/util/file.h"

#include <endian.h>
#include <math.h>
#include <unistd.h>

#define MAGIC "SQLite format 3"
/* Offsets in the file. */
#define AT_WRITE_VERSION 18
#define AT_USER_VERSION 60
#define AT_APPLICATION 68
#define WAL_VERSION 2

#define MOST_VALUE_BYTES (16 << 20)
/* The file is locked for a moment when a writer starts or ends. */
#define READER_PATIENCE_MS 2000

static uint32_t word_at(int fd, off_t offset)
{
	uint32_t word;

	return pread(fd, &word, sizeof(word), offset) == sizeof(word) ? be32toh(word) : 0;
}

bool database_recognise(int fd)
{
	char start[sizeof(MAGIC)];

	return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, MAGIC, sizeof(start)) == 0;
}

static int check_version(int64_t version, const char *path, struct error *error)
{
	if (version <= SCHEMA_VERSION)
		return 0;
	return error_set(error, ENOTSUP,
			 "'%s' is a history of version %u, and this numatop knows only version %d. "
			 "Use a newer numatop.",
			 path, (unsigned int)version, SCHEMA_VERSION);
}

int database_check_header(int fd, const char *path, struct error *error)
{
	if (!database_recognise(fd))
		return error_set(error, EINVAL, "'%s' is not a history, and is left as it is.",
				 path);
	if (word_at(fd, AT_APPLICATION) != SCHEMA_APPLICATION)
		return error_set(error, EINVAL,
				 "'%s' is an SQLite database, but not a history of numatop's.",
				 path);
	return check_version(word_at(fd, AT_USER_VERSION), path, error);
}

static void note(struct database *database, int code)
{
	const int cause = sqlite3_system_errno(database->handle);

	if (database->failure || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return;
	database->failure = code;
	snprintf(database->reason, sizeof(database->reason), "%s",
		 code == SQLITE_IOERR && cause ? strerror(cause)
					       : sqlite3_errmsg(database->handle));
}

void database_expect(struct database *database, bool sound)
{
	if (sound || database->failure)
		return;
	database->failure = SQLITE_CORRUPT;
	strcpy(database->reason, "its figures are not as they were written");
}

void database_script(struct database *database, const char *sql)
{
	if (!database->failure)
		note(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

/* A reader of a copy may be unable to make the two files that go with a log, and needs neither. */
static bool is_copy(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	const AUTO_CLOSE int fd =
		file_exists("%s-shm", real ?: path) ? -1 : file_open("%s", real ?: path);

	return word_at(fd, AT_WRITE_VERSION) >> 24 == WAL_VERSION;
}

static char *uri_of(const char *path, bool unlocked)
{
	AUTO_FREE char *real = realpath(path, NULL);
	const char *name = real ?: path;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fputs("file:", out);
	for (const char *at = name; *at; at++)
		fprintf(out, "%%%02x", (unsigned char)*at);
	if (unlocked)
		fputs(file_exists("%s-wal", name) ? "?vfs=unix-none" : "?immutable=1", out);
	return membuf_close(&buffer);
}

/* Nothing that the file defines is ever run. */
static void distrust(sqlite3 *handle)
{
	sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_drop_modules(handle, NULL);
	sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES);
}

/* It comes before the log is turned on, so the file's own header always says what it is. */
static void make_schema(struct database *database)
{
	AUTO_FREE char *script =
		xasprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
			  "PRAGMA application_id = %d; PRAGMA user_version = %d; %s %s COMMIT",
			  DATABASE_PAGE_BYTES, SCHEMA_APPLICATION, SCHEMA_VERSION, schema_tables,
			  schema_views);

	database_script(database, script);
}

int database_open(struct database *database, bool writable, struct error *error)
{
	const bool unlocked = !writable && is_copy(database->path);
	AUTO_FREE char *uri = uri_of(database->path, unlocked);
	const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
			  (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
	int64_t version;
	int status = sqlite3_open_v2(uri, &database->handle, flags, NULL);

	database->unlocked = unlocked;
	note(database, status);
	if (status == SQLITE_OK) {
		distrust(database->handle);
		sqlite3_busy_timeout(database->handle, writable ? 0 : READER_PATIENCE_MS);
		/* A reader without locks would remove the log of a writer that has just come. */
		sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !writable,
				  NULL);
	}
	if (unlocked)
		database_script(database, "PRAGMA locking_mode = EXCLUSIVE");
	database_script(database, "PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY;"
				  "PRAGMA cell_size_check = ON");
	if (writable && !NUMBER(database, "PRAGMA schema_version"))
		make_schema(database);
	version = NUMBER(database, "PRAGMA user_version");
	database_expect(database, version > 0);
	status = database_finish(database, error) ?: check_version(version, database->path, error);
	if (status)
		database_close(database);
	return status;
}

void database_follow(struct database *database)
{
	struct database shared = { database->path };
	struct error lacking;

	if (!database->unlocked || is_copy(database->path) ||
	    database_open(&shared, false, &lacking))
		return;
	database_close(database);
	*database = shared;
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

void database_close(struct database *database)
{
	intmap_clear(&database->statements, finalize);
	sqlite3_close(database->handle);
	database->handle = NULL;
}

static int bind(sqlite3_stmt *statement, int position, const struct bound *value)
{
	switch (value->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(statement, position, value->whole);
	case SQLITE_FLOAT:
		return sqlite3_bind_double(statement, position, value->real);
	case SQLITE_TEXT:
		return sqlite3_bind_text(statement, position, value->data, -1, SQLITE_STATIC);
	default:
		return sqlite3_bind_blob(statement, position, value->data, (int)value->whole,
					 SQLITE_STATIC);
	}
}

sqlite3_stmt *database_start(struct database *database, const char *sql, const struct bound *values)
{
	sqlite3_stmt *statement = intmap_get(&database->statements, (uintptr_t)sql);

	if (!statement && !database->failure) {
		note(database, sqlite3_prepare_v3(database->handle, sql, -1,
						  SQLITE_PREPARE_PERSISTENT, &statement, NULL));
		if (statement)
			intmap_put(&database->statements, (uintptr_t)sql, statement);
	}
	sqlite3_reset(statement);
	for (int i = 0; !database->failure && values[i].type; i++)
		note(database, bind(statement, i + 1, &values[i]));
	return statement;
}

bool database_row(struct database *database, sqlite3_stmt *statement)
{
	const int code = database->failure ?: sqlite3_step(statement);

	note(database, code);
	return code == SQLITE_ROW;
}

int64_t database_number(struct database *database, sqlite3_stmt *statement)
{
	const int64_t number =
		database_row(database, statement) ? sqlite3_column_int64(statement, 0) : 0;

	sqlite3_reset(statement);
	return number;
}

int database_finish(struct database *database, struct error *error)
{
	sqlite3_stmt *statement;
	int failure;

	intmap_each(statement, &database->statements)
		sqlite3_reset(statement);
	if (!database->failure && !sqlite3_get_autocommit(database->handle))
		EXECUTE(database, "COMMIT");
	failure = database->failure;
	database->failure = 0;
	if (!failure)
		return 0;
	sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
	if (failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB || failure == SQLITE_ERROR ||
	    failure == SQLITE_TOOBIG || failure == SQLITE_CONSTRAINT)
		return error_set(error, EBADMSG, "The history '%s' is damaged: %s.", database->path,
				 database->reason);
	return error_set(error, EIO, "Cannot use the history '%s': %s.", database->path,
			 database->reason);
}

uint64_t database_time_ns(struct database *database, sqlite3_stmt *statement, int column)
{
	const int type = sqlite3_column_type(statement, column);
	const int64_t ms = sqlite3_column_int64(statement, column);

	database_expect(database, (type == SQLITE_INTEGER || type == SQLITE_NULL) && ms >= 0 &&
					  ms < LATEST_MS);
	return database->failure ? 0 : (uint64_t)ms * NS_PER_MS;
}

double database_real(sqlite3_stmt *statement, int column)
{
	return sqlite3_column_type(statement, column) == SQLITE_NULL
		       ? NAN
		       : sqlite3_column_double(statement, column);
}

const char *database_text(sqlite3_stmt *statement, int column, struct arena *arena)
{
	return arena_text(arena, (const char *)sqlite3_column_text(statement, column));
}

struct codec database_blob(sqlite3_stmt *statement, int column, struct arena *arena)
{
	const void *blob = sqlite3_column_blob(statement, column);

	return codec_unpack(blob, (size_t)sqlite3_column_bytes(statement, column), arena);
}
