#include "common/history/schema.h"

/* clang-format off */
const char schema_tables[] =
	/* It is narrow, since a chart reads all of it. */
	"CREATE TABLE period(from_ms INTEGER PRIMARY KEY, until_ms INTEGER, run INTEGER,\n"
	"  level INTEGER, verdict TEXT, local INTEGER, remote INTEGER, ticked_ns INTEGER,\n"
	"  stalled_ns INTEGER, found_from_ms INTEGER, found_until_ms INTEGER, basis INTEGER);"
	"CREATE TABLE machine(from_ms INTEGER PRIMARY KEY, source TEXT, nodes TEXT, matrix TEXT,\n"
	"  data BLOB, scope TEXT);"
	/* No period that starts before first_ms, or from lease_ms on, refers to such a row. */
	"CREATE TABLE process(id INTEGER PRIMARY KEY, first_ms INTEGER, lease_ms INTEGER,\n"
	"  serial INTEGER, pid INTEGER, comm TEXT, cgroup TEXT, service TEXT, service_kind INTEGER,\n"
	"  service_key INTEGER, service_root INTEGER, user TEXT, container TEXT, pod TEXT,\n"
	"  cmdline TEXT, rank INTEGER, ranks INTEGER);"
	"CREATE INDEX process_by_lease ON process(lease_ms);"
	"CREATE TABLE usage(id INTEGER PRIMARY KEY, process INTEGER, run_ns INTEGER, data BLOB,\n"
	"  samples INTEGER, local INTEGER, remote INTEGER);"
	"CREATE TABLE result(from_ms INTEGER, until_ms INTEGER, began_ms INTEGER, kind INTEGER,\n"
	"  key INTEGER, service_key INTEGER, service TEXT, pid INTEGER, comm TEXT, label TEXT,\n"
	"  lost_cores REAL, text TEXT, data BLOB, samples INTEGER, remote_pct REAL,\n"
	"  UNIQUE(from_ms, key));"
	"CREATE INDEX finding_by_start ON result(began_ms, key, until_ms) WHERE kind = 0;";

#define LOCAL_TIME(ms) "datetime(" ms " / 1000, 'unixepoch', 'localtime')"
#define TIMES LOCAL_TIME("from_ms") " AS time, (until_ms - from_ms) / 1000.0 AS seconds, from_ms,\n  "
#define PERCENT(part, whole) "round(100.0 * " part " / (" whole "), 1)"
#define CORES(ns) "round(" ns " / 1e6 / (until_ms - from_ms), 3) AS cores"
#define USAGE "\n  FROM period JOIN usage ON usage.id BETWEEN from_ms << 20 AND (from_ms + 1 << 20) - 1\n" \
	"  JOIN process ON process.id = usage.process"
#define EACH(list) "\n  FROM period JOIN machine USING (from_ms), json_each(machine." list ");"
#define ITEM(index, name) "json_extract(value, '$[" #index "]') AS " name

const char schema_views[] =
	"CREATE VIEW intervals AS SELECT " TIMES "source, scope, verdict, "
	PERCENT("remote", "local + remote") " AS remote_pct,\n  "
	PERCENT("stalled_ns", "ticked_ns") " AS stall_pct FROM period JOIN machine USING (from_ms);"
	"CREATE VIEW processes AS SELECT " TIMES "pid, comm, service, user, container, pod, cgroup, "
	"cmdline,\n  " CORES("run_ns") ", samples, usage.local, usage.remote,\n  "
	PERCENT("usage.remote", "usage.local + usage.remote") " AS remote_pct" USAGE ";"
	"CREATE VIEW services AS SELECT " TIMES "service, " CORES("sum(run_ns)") ",\n  "
	"sum(samples) AS samples, sum(usage.local) AS local, sum(usage.remote) AS remote,\n  "
	PERCENT("sum(usage.remote)", "sum(usage.local + usage.remote)") " AS remote_pct"
	USAGE " GROUP BY from_ms, service;"
	"CREATE VIEW nodes AS SELECT " TIMES ITEM(0, "node") ", " ITEM(1, "cpu_pct") ",\n  "
	ITEM(2, "total_bytes") ", " ITEM(3, "free_bytes") ",\n  " ITEM(4, "remote_pct") EACH("nodes")
	"CREATE VIEW matrix AS SELECT " TIMES ITEM(0, "cpu_node") ", " ITEM(1, "mem_node") ",\n  "
	ITEM(2, "samples") ", " ITEM(3, "access_pct") EACH("matrix")
	"CREATE VIEW findings AS SELECT " TIMES LOCAL_TIME("began_ms") " AS began, service, pid, comm,\n"
	"  label AS cause, round(lost_cores, 2) AS lost_cores, remote_pct, text AS evidence\n"
	"  FROM result WHERE kind = 0;"
	"CREATE VIEW doubts AS SELECT " TIMES "service, pid, comm, label AS reason, text\n"
	"  FROM result WHERE kind = 1;"
	"CREATE VIEW functions AS SELECT " TIMES "service, label AS function, samples, remote_pct\n"
	"  FROM result WHERE kind = 2;";
/* clang-format on */
