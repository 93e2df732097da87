#!/usr/bin/env bats
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# --history, and batch mode on what it wrote. bench-history generates machines whose truth is known:
# its intervals are of 15 s from 2026-12-21 00:00 UTC on, and each service is 2% remote.

load helpers

export TZ=UTC
START=1797811200
DAY=2026-12-21T

# generate FILE INTERVALS SERVICES MIB [OPTION]...: its figures go to the file "generated".
generate() {
	"$PROGRAMS/bench-history" -n "$2" "${@:5}" "$1" 0 "$3" "$4" | tr ' ' '\n' >generated
}

generated() {
	sed -n "s/^$1=//p" generated
}

sql() {
	sqlite3 -readonly -cmd '.timeout 10000' "${DATABASE:-h.db}" "$1"
}

has_intervals() {
	(($(sql 'SELECT count(*) FROM intervals') >= $1))
}

sql_says() {
	same "$(sql "$1")" "$2"
}

goes_on() {
	wait_until sql_says "SELECT count(*) > 1 FROM intervals WHERE from_ms > $(date +%s%3N)" 1
}

# checks STATUS ARGUMENT...: leaves the text, as one line, in "out".
checks() {
	run "-$1" numatop -i h.db --check "${@:2}"
	tr -s ' \n' ' ' <<<"$output" >out
}

@test "a history has the figures of the recording that it was made from" {
	local name views=processes,nodes,matrix,advice,functions
	local filter='if .view == "advice" or .view == "functions" then
		[.verdict, (.rows[0] | .pid, .cause, .lost_cores, .function, .remote_pct, .samples)]
		else del(.inventory_age_s, .rows[].largest, .rows[]["latency_p50_ns", "latency_p99_ns",
			"latency_p50_cycles", "latency_p99_cycles"]) end'

	for name in ibs timer; do
		tar -xf "$ROOT/test/replay/fixtures/advice/even-cause_${name}_misplaced.tar.xz" "$name.data"
		numatop -i "$name.data" --interval 0.01 --history "$name.db" >out
		[[ ! -s out ]]
		numatop -i "$name.db" --format json --view "$views" >out
		holds 'length >= 5 and all([.rows[].samples] | add > 100)'
		numatop -i "$name.data" --interval 0.01 --format json --view "$views" >replayed
		diff <(jq "$filter" replayed) <(jq "$filter" out)
		same "$(DATABASE=$name.db sql 'SELECT DISTINCT service, cause FROM findings')" 'tool-placed|misplaced'
	done
	fails_with 'already holds this time' numatop -i timer.data --interval 0.01 --history timer.db
}

@test "pressure, whose loss is not measured, comes first as it does live" {
	tar -xf "$ROOT/test/replay/fixtures/health/two-swapping_none.tar.xz" before.data
	generate h.db 8 3 1 -i 4 -s $((START - 86400))
	numatop -i before.data --interval 600 --history h.db
	run -3 numatop -i h.db --check --format json
	same "$(jq -c '[.rows[0].cause, any(.rows[]; .service == "svc1.service")]' <<<"$output")" '["pressure",true]'
}

@test "old intervals are summed within the size, and a minute's finding keeps its times" {
	generate h.db 1000 10 2 -i 42 -u 100
	(($(generated peak_bytes) <= 2 << 20 && $(generated failures) == 0))
	same "$(sql 'SELECT sum(seconds), min(seconds), max(seconds) >= 300 FROM intervals')" '15000.0|15.0|1'
	same "$(sql 'SELECT sum(samples) FROM services')" "$(generated samples)"
	numatop -i h.db --summary --format json >out
	holds '.[0] | .samples.total == $all and ([.rows[].samples] | add) == $all and (.rows | length) == 10' \
		--argjson all "$(generated samples)"
	holds '[.[0].rows[] | select(.comm != "worker1") | [.remote_pct, .cores]] | unique == [[2, 0.5]]'

	checks 3 --from ${DAY}00:11 --to 00:11:10
	contains out 'misplaced: worker1 \(1001\) of svc1.service lost 0.25 CPUs.* It was 90% remote'
	contains out 'began at 2026-12-21 00:10:30, and ended at 2026-12-21 00:11:30'
	lacks out migratepages
	run -3 numatop -i h.db --check --format json
	jq -e '.rows | map([.service, .began, .ended, .cores]) ==
		[["svc1.service", "2026-12-21T00:10:30.000Z", "2026-12-21T00:11:30.000Z", 0.5]]' <<<"$output"
	checks 3 --from ${DAY}00:05 --to 00:15 -p worker1
	checks 0 --from ${DAY}00:05 --to 00:15 -p worker2
	checks 1 --from ${DAY}00:05 --to 00:15 -p nobody

	# These are in the same sum as the finding, or the doubt.
	checks 0 --from ${DAY}00:11:30 --to 00:13
	contains out 'more coarsely'
	checks 0 --from ${DAY}00:25:15 --to 00:26
	checks 1 --from ${DAY}00:24 --to 00:26
	contains out 'worker1 .*too few samples. That was from 2026-12-21 00:25:00 to 00:25:15'
	run -0 numatop -i h.db --from ${DAY}04:00 --to 04:01 -p worker2 --fail-above remote_pct=10
	run -1 numatop -i h.db --from ${DAY}00:20 --to 00:21 -p worker2 --fail-above remote_pct=10
}

# bats test_tags=slow
@test "short processes keep their sums, their names are collected, and a smaller size shrinks the file" {
	generate h.db 200 4 2 -c 40
	(($(generated peak_bytes) <= 2 << 20))
	numatop -i h.db --summary --group service --format json >out
	holds '.[0].rows[] | select(.group == "build.service") | .processes == 8000 and .remote_pct == 2'
	same "$(sql 'SELECT count(*) FROM process WHERE id NOT IN (SELECT process FROM usage)')" 0

	generate h.db 800 4 1 -c 40 -s $((START + 3000))
	(($(stat -c %s h.db) <= 1 << 19))
	same "$(sql "SELECT min(time) > '2026-12-21 00:00:00', max(time) FROM intervals")" '1|2026-12-21 04:09:45'
	same "$(sql 'SELECT count(*) < 50 FROM process WHERE id NOT IN (SELECT process FROM usage)')" 1
}

@test "a gap, a restart, a reused pid, other nodes and a clock set back are each accounted for" {
	generate h.db 20 3 1
	generate h.db 20 3 1 -s $((START + 600)) -p reborn
	checks 0 --to ${DAY}00:05
	checks 0 --from ${DAY}00:11 --to 00:12 -p reborn
	checks 1 --from ${DAY}00:11 --to 00:12 -p worker1
	contains out 'No process that -p names ran'
	checks 1
	contains out '^UNKNOWN.*holds nothing from 2026-12-21 00:05:00 to 00:10:00'
	checks 1 --from ${DAY}00:12 --to 00:20
	fails_with 'holds nothing from 2026-12-21 00:06:00 to 00:07:00' numatop -i h.db --check --from ${DAY}00:06 --to 00:07
	numatop -i h.db --summary --format json >out
	holds '.[0] | .interval_s == 600 and ([.rows[] | [.pid, .comm, .cores]] | sort) ==
		[[1000, "worker0", 0.5], [1001, "reborn", 0.25], [1001, "worker1", 0.25], [1002, "worker2", 0.5]]'

	generate h.db 4 3 1 -s $((START + 900)) -N 4
	numatop -i h.db --summary --from ${DAY}00:10 --view nodes --format json >out
	holds '.[0] | .interval_s == 60 and (.rows | length) == 4 and (.notes[0] | test("leave out 300 s"))'

	generate h.db 8 3 1 -s $((START + 900)) -i 0 2>errors
	same "$(generated failures) $(grep -c 'already holds this time' errors)" '4 1'
	same "$(sql 'SELECT count(*), max(time) FROM intervals')" '48|2026-12-21 00:16:45'
	checks 3 --from ${DAY}00:15 --to 00:16
	sql_says "SELECT count(*), min(time) FROM intervals WHERE verdict = 'findings'" '4|2026-12-21 00:15:00'
}

@test "every format, each interval, and before and after" {
	local name=$'\'");--<b>\e[1m'

	generate h.db 8 3 1 -s $((START - 86400))
	generate h.db 8 3 1 -i 4 -p "$name"
	same "$(sql 'SELECT DISTINCT comm FROM findings')" "$name"
	numatop -i h.db --from ${DAY}00:00:30 --to 00:01:30 --format json -p 1001 >out
	holds 'map([.time[:19], .rows[].remote_pct]) == [["2026-12-21T00:00:45", 2], ["2026-12-21T00:01:00", 2],
		["2026-12-21T00:01:15", 90], ["2026-12-21T00:01:30", 90]]'
	numatop -i h.db --from ${DAY}00:00 --interval 60 --format csv --view matrix >out
	same "$(wc -l <out)" 9
	run -3 numatop -i h.db --check --format prometheus
	grep -q '^numatop_finding_lost_cores{.*service="svc1.service",cause="misplaced"} 0.25$' <<<"$output"
	numatop -i h.db --from ${DAY}00:00 --format html >out
	contains out 'of svc1.service: <span data-key="cause">misplaced'
	contains out '<polyline class="after" points="44.0,147.2 .*,[0-9]{2}\.'
	contains out '<rect class="head" .* x="377.0" .* width="333.0"'
	lacks out '--<b>'
	checks 3
	lacks out $'\e'

	numatop -i h.db --diff h.db --from ${DAY}00:01 --group service --format json >out
	holds '.[0].rows | map([.group, .before.remote_pct, .after.remote_pct, .change]) | sort ==
		[["svc0.service", 2, 2, "same"], ["svc1.service", 2, 90, "worse"], ["svc2.service", 2, 2, "same"]]'
	numatop -i h.db --diff h.db --from ${DAY}00:01 >out
	contains out 'from 2026-12-21 00:00:00 to 00:01:00, and from 2026-12-21 00:01:00 to 00:02:00'
	run -3 numatop -i h.db --diff h.db --from ${DAY}00:01 --fail-above remote_pct=10
	fails_with 'holds nothing before 2026-12-20 00:00:00' numatop -i h.db --diff h.db --from 0
}

@test "a time of day is today's or last night's, and never that of an earlier day" {
	local began=$((EPOCHSECONDS - 3600)) time

	time=$(date -d "@$((began + 60))" +%T)
	generate h.db 8 3 1 -s $((began - 86400))
	fails_with "holds nothing after $(date -d "@$((began + 60))" '+%F %T')" numatop -i h.db --check --from "$time"
	generate h.db 8 3 1 -s "$began" -i 4
	checks 3 --from "$time"
	contains out "history from $(date -d "@$((began + 60))" '+%F %T')"
}

@test "a history of some processes does not pass for the machine's" {
	start_mgen -k gather -m 8
	numatop --source timer --history h.db --interval 0.1 -n 1
	sql_says 'SELECT scope FROM intervals' machine
	run numatop -i h.db --check
	[[ $output != *'only some processes'* ]]
	numatop --source timer --history h.db --interval 0.1 -n 1 -p "$LOAD"
	sql_says 'SELECT group_concat(scope) FROM intervals' machine,processes
	run numatop -i h.db --check
	[[ $(xargs -d '\n' <<<"$output") == *'only some processes'* ]]

	generate all.db 4 3 1 -i 0
	numatop -i all.db --summary -p nosuch >out
	contains out 'Monitoring 0 processes \('
}

@test "a recording is compared with its own earlier part too" {
	tar -xf "$ROOT/test/replay/fixtures/advice/even-cause_timer_misplaced.tar.xz" timer.data
	numatop -i timer.data --diff timer.data --from 1 --to 1.5 --format json >out
	numatop -i timer.data --from 0.5 --to 1 --format json >earlier
	holds '.[0].rows[0] | .before.samples == $earlier[0].rows[0].samples and .before.samples != .after.samples' \
		--slurpfile earlier earlier
}

@test "it is private, has one writer, is read while written, and outlives kill -9" {
	local before

	start_mgen -k gather -m 8 -n h1dden -n busy
	start_mgen -k sleep -m 1 -n asleep
	freeze "$LOAD"
	umask 0
	start_monitor --history h.db
	wait_until has_intervals 3
	same "$(stat -c %a h.db h.db-wal h.db-shm | xargs)" '600 600 600'
	fails_with "Another numatop is writing the history 'h.db'" brief --history h.db
	wait_until sql_says "SELECT count(*) > 0 FROM processes WHERE comm = 'busy' AND cores > 0.01" 1
	numatop -i h.db --summary -p busy --format json >summary
	jq -e '.rows[0].samples >= 0' summary
	before=$(sql 'SELECT count(*) FROM intervals')
	kill -KILL "$MONITOR"
	reap "$MONITOR" || true
	same "$(cat h.db h.db-wal | grep -ac h1dden)" 0

	# A copy with no index of its log, which the reader does not make either.
	mkdir copy
	cp h.db h.db-wal copy
	numatop -i copy/h.db --format json >out
	holds 'length >= $before' --argjson before "$before"
	same "$(echo copy/*)" 'copy/h.db copy/h.db-wal'

	start_monitor --history h.db --record-arguments --group service
	wait_until sql_says "SELECT count(*) > 0 FROM processes WHERE cmdline LIKE '%h1dden%'" 1
	stop_monitor
	same "$(sql 'PRAGMA integrity_check') $(echo h.db*)" 'ok h.db'
	has_intervals $((before + 1))
	same "$(sql "SELECT count(*) FROM process WHERE pid = $LOAD")" 0
}

@test "a reader that comes as a writer starts shares its log, and never removes one" {
	generate h.db 4 3 1 -i 0
	start_monitor --history h.db -p $$ --interval 600
	wait_until test -e h.db-shm
	stop_monitor

	# As it is for a moment: the log has been made, and its index has not.
	sqlite3 h.db 'PRAGMA journal_mode = WAL' >/dev/null
	touch h.db-wal
	numatop -i h.db -b >out
	same "$(echo h.db*)" 'h.db h.db-wal'
}

@test "a user reads a copy in a folder that is not theirs to write" {
	local medium name

	become_user
	generate h.db 4 3 1 -i 0
	# SQLite goes by the whole path, so the user has to be able to enter every parent.
	medium=$(mktemp -d /tmp/numatop.XXXXXX)
	cp h.db "$medium/plain.db"
	sqlite3 h.db 'PRAGMA journal_mode = WAL' >/dev/null
	cp h.db "$medium/live?%.db"
	chmod -R a+rX "$medium"
	for name in "$medium"/*; do
		numatop -i "$name" --check >>out || echo "status $?" >>out
	done
	rm -r "$medium"
	same "$(grep -c '^status 3$' out)" 2
}

@test "while nothing can be written it goes on, says so once, and then resumes" {
	start_monitor --history h.db -p $$ -o /dev/null 2> >(cat >errors)
	wait_until has_intervals 2
	prlimit --pid "$MONITOR" --fsize=1:
	wait_until contains errors "Cannot use the history 'h.db'"
	let_run "$MONITOR" 0.02
	prlimit --pid "$MONITOR" --fsize=unlimited:
	goes_on
	stop_monitor
	same "$(wc -l <errors) $(sql 'PRAGMA integrity_check')" '1 ok'
	checks 1
	contains out 'The history holds nothing from'
}

# bats test_tags=slow
@test "a reader that never ends its transaction cannot make it outgrow its size" {
	start_monitor --history h.db --history-size 1 --interval 0.05 -p $$ 2>errors
	wait_until has_intervals 1
	mkfifo orders
	exec 7<>orders
	spawn sqlite3 -init orders h.db .quit >/dev/null 7>&-
	echo 'BEGIN; SELECT count(*) FROM intervals;' >&7
	wait_until contains errors 'keeps a transaction open'
	(($(cat h.db* | wc -c) <= 1 << 20))
	kill "$PID"
	goes_on
	stop_monitor
}

# refused REGEX FILE: by both options, and left as it was.
refused() {
	cp "$2" kept
	fails_with "$1" numatop -i "$2" --check
	fails_with "$1" brief --history "$2"
	cmp kept "$2"
}

@test "a foreign, newer or damaged file, and a time outside, get one line each" {
	local change

	generate h.db 40 3 1 -i 4
	sqlite3 foreign.db 'PRAGMA journal_mode = WAL; CREATE TABLE period(x)' >/dev/null
	refused 'not a history of numatop' foreign.db
	cp h.db newer.db
	sqlite3 newer.db 'PRAGMA user_version = 2'
	refused 'version 2.*newer numatop' newer.db
	head -c 20000 h.db >short.db
	refused 'is damaged' short.db
	cp "$ROOT/test/fixtures/version1.data" perf.data
	fails_with 'is not a history' brief --history perf.data
	fails_with 'is not a history' numatop -i perf.data --history perf.data
	cmp perf.data "$ROOT/test/fixtures/version1.data"
	fails_with 'has to be a file' brief --history /dev/null
	fails_with 'Two options both name' brief --history h.db -o h.db
	fails_with 'Two options both name' brief --history new.db -o new.db
	fails_with 'takes no --check' numatop --history new.db --check
	fails_with 'a history already' numatop -i h.db --history new.db
	[[ ! -e new.db ]]

	fails_with 'nothing after 2026-12-22 03:10:00. It goes from 2026-12-21 00:00:00 to 00:10:00' \
		numatop -i h.db --check --from '2026-12-22 03:10'
	fails_with 'nothing before 1970-01-01' numatop -i h.db --summary --to '1969-01-01 00:00'
	fails_with 'does not hold the view areas' numatop -i h.db --view nodes,areas
	fails_with 'does not hold the view callchains' numatop -i h.db --format folded

	for change in 'DELETE FROM result' 'DELETE FROM usage WHERE id % 2' 'DELETE FROM process' \
		'UPDATE usage SET data = substr(data, 2)' 'UPDATE machine SET data = NULL' \
		"UPDATE period SET until_ms = until_ms || 'x'" 'UPDATE period SET level = -1' \
		'UPDATE result SET kind = 7' "UPDATE process SET comm = 'other'" \
		'DROP TABLE period; CREATE VIEW period AS WITH RECURSIVE n(from_ms) AS
			(SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n'; do
		cp h.db bad.db
		sqlite3 bad.db "$change"
		fails_with 'is damaged' numatop -i bad.db --check
	done
}

@test "a history that is moved away stays whole, and a new one takes its place" {
	start_monitor --history h.db -p $$
	wait_until has_intervals 2
	mv h.db old.db
	wait_until test -e h.db
	goes_on
	stop_monitor
	DATABASE=old.db has_intervals 2
	DATABASE=old.db sql_says 'PRAGMA integrity_check' ok
	needs_root
	chown 40000 h.db
	fails_with "is another user's" brief --history h.db
}

@test "with no source it keeps run times, and shows no figure that needs samples" {
	start_mgen -k gather -m 8
	start_monitor --source none --history h.db -p "$LOAD"
	wait_until sql_says 'SELECT count(*) > 1 FROM processes WHERE cores > 0' 1
	stop_monitor
	same "$(sql 'SELECT count(samples) + count(remote_pct) FROM processes')" 0
	numatop -i h.db --summary --format json >out
	holds '.[0].rows[0] | .cores > 0 and .samples == null and .remote_pct == null'
}
