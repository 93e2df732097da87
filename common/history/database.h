/*
 * The SQLite file of a history: its schema, and statements whose values are always bound. After a
 * failure they do nothing, and the end of the transaction reports it.
 */
#pragma once

#include "common/history/codec.h"
#include "common/util/error.h"
#include "common/util/intmap.h"

#include <sqlite3.h>

#define DATABASE_PAGE_BYTES 4096
/* A row of `usage` has its period's start above these bits, so that a period's rows are together.
 */
#define USAGE_BITS 20
/* Until the year 2248. */
#define LATEST_MS (INT64_MAX >> USAGE_BITS)

struct database {
	const char *path; /* For messages. */
	sqlite3 *handle;  /* NULL while it is closed. */
	bool unlocked;	  /* It is read as a copy, which no writer has. */
	struct intmap statements;
	int failure; /* SQLite's code for the first. */
	char reason[128];
};

struct bound {
	int type;      /* SQLITE_INTEGER and so on, or 0 after the last. */
	int64_t whole; /* Also the size of a blob. */
	double real;
	const void *data;
};

#define WHOLE(number)                             \
	{                                         \
		SQLITE_INTEGER, (int64_t)(number) \
	}
/* NAN and NULL are stored as NULL. */
#define REAL(number)                           \
	{                                      \
		SQLITE_FLOAT, .real = (number) \
	}
#define WORDS(text)                         \
	{                                   \
		SQLITE_TEXT, .data = (text) \
	}
#define BLOB(codec)                                                                      \
	{                                                                                \
		SQLITE_BLOB, (int64_t)(codec)->bytes.count, .data = (codec)->bytes.items \
	}
/* Starts a statement, given as a literal. Its values have to last until its last row is taken. */
#define SELECT(database, sql, ...)    \
	database_start(database, sql, \
		       (const struct bound[]){ { 0 }, __VA_ARGS__ __VA_OPT__(, ){ 0 } } + 1)
#define EXECUTE(database, ...) database_row(database, SELECT(database, __VA_ARGS__))
/* The first column of the first row; 0 if there is none. */
#define NUMBER(database, ...) database_number(database, SELECT(database, __VA_ARGS__))

/* Whether it is an SQLite database. */
bool database_recognise(int fd);
/* Refuses any file but a history, without handing it to SQLite, which might change it. */
int database_check_header(int fd, const char *path, struct error *error);
/* To write, it makes the schema in an empty file. It is left closed if that fails. */
int database_open(struct database *database, bool writable, struct error *error);
/* Before a reader's transaction: what was read as a copy is opened again if a writer has come. */
void database_follow(struct database *database);
void database_close(struct database *database);

sqlite3_stmt *database_start(struct database *database, const char *sql,
			     const struct bound *values);
/* On to the next row, if there is one. */
bool database_row(struct database *database, sqlite3_stmt *statement);
int64_t database_number(struct database *database, sqlite3_stmt *statement);
/* For statements that have no values, and are seldom run. */
void database_script(struct database *database, const char *sql);
/* Fails the transaction unless this holds. */
void database_expect(struct database *database, bool sound);
/* Commits or rolls back. Returns -EBADMSG for damage, and -EIO for trouble that may pass. */
int database_finish(struct database *database, struct error *error);

/* Of the present row. A time is stored in milliseconds. */
uint64_t database_time_ns(struct database *database, sqlite3_stmt *statement, int column);
double database_real(sqlite3_stmt *statement, int column);
const char *database_text(sqlite3_stmt *statement, int column, struct arena *arena);
struct codec database_blob(sqlite3_stmt *statement, int column, struct arena *arena);
