#!/usr/bin/env bats
# --check on programs that others wrote, at their ordinary work. Each is misplaced, mended with RUN,
# and started again with KEEP. Three are also mended with --apply, and put back with --undo.
# shellcheck disable=SC2016 # jq has variables too.

load host
load datasets

SERVERS=(postgres mariadb redis memcached h2)

setup_file() {
	local guest=(--systemd --node-mib 768) usual=() thin=() program

	! has_all_tests || make_datasets
	for program in "${SERVERS[@]}"; do
		usual+=("server $program ibs timer none")
		thin+=("server $program ibs")
	done
	boot plain -- check
	boot usual "${guest[@]}" -- --all "${usual[@]}" 'job ibs timer none' \
		'server_applied '{postgres,redis,h2}
	boot realistic "${guest[@]}" --ibs zen3 --realistic -- --all "${thin[@]}" 'job ibs'
}

@test "with no flag it finds a misplaced load, also where perf events are refused" {
	local load

	scene plain check
	load="tool-placed \($(start_of load.truth pid)\)"
	shows misplaced.status '^3$'
	shows misplaced.out "^1\. misplaced: $load"
	shows contained.status '^3$'
	shows contained.out "^1\. misplaced: $load, judged by placement"
	shows mended.status '^0$'
	shows mended.out "^- $load: "
}

# A node has one CPU here, so a server's threads may really be queueing for it.
ROWS='.[0].rows | map(select(.cause != "queueing"))'

# is_found FILE CAUSE: --check gives up after 30 s, so a finding came within those.
is_found() {
	shows "$1.status" '^3$'
	expect "$1" "(.[0].source | is(\$source)), ($ROWS | map(.cause) | is([\$cause]))" \
		--arg source "${1#*.}" --arg cause "$2"
}

# came_true AFTER BEFORE
came_true() {
	expect "$1" ".[0].rows[0].remote_pct | near($(jq -s "$ROWS | .[0].predicted_remote_pct" "$2"); 5)"
}

is_healthy() {
	expect "$1" "$ROWS | is([])"
	expect "$1" '.[0] | (.verdict | check(. != "unknown"; "known")),
		(.unadvised | map(.reason) | check(length == 1 and (.[0] | IN("local", "cached", "spread")); "proven"))'
}

# is_advised SOURCE: one row for the whole service, with the moves that were made.
is_advised() {
	is_found "before.$1" misplaced
	expect "before.$1" "$ROWS"' | .[0] | (.pid | is($pid)), ([.command, $run] | map([scan("[a-z0-9]+")] | sort) | .[1] as $words | .[0] | is($words))' \
		--argjson pid "$(<server.pid)" --arg run "$(<./command)"
}

all_is_local() {
	came_true after.ibs predicted
	is_healthy kept.ibs
}

# From one of HPC Challenge's phases to the next, the kernel makes from 1 to 15% of its accesses.
own_memory_is_local() {
	expect after.ibs '.[0].rows[0] | .remote_pct * (100 - (.kernel_pct // 0)) / 100 | between(0; 5)'
	expect kept.ibs '.[0] | (.verdict | check(. != "unknown"; "known")), (.rows | map(.cause) - ["kernel"] | is([]))'
	is_found bound.ibs policy
	is_found bound.timer policy
	is_found bound.none policy
}

# is_served SCENE CHECK: the function CHECK is for what IBS saw.
# Only samples see the kernel's memory. Any other prediction is of the program's own, as the
# timer's share is.
is_served() {
	local source

	needs_all_tests
	scene usual "$1 ibs timer none"
	for source in ibs timer none; do
		is_advised $source
	done
	expect machine ".[0].rows | map(.pid) | includes($(<server.pid))"
	came_true after.timer before.timer
	came_true after.timer before.none
	is_healthy kept.timer
	# Placement proves nothing of a server that reads much through the kernel.
	expect kept.none "$ROWS | is([])"

	"$2"

	scene realistic "$1 ibs"
	is_advised ibs
	came_true after.timer before.ibs
	is_healthy kept.ibs
}

@test "PostgreSQL under pgbench, with one row for all of its processes" {
	is_served 'server postgres' all_is_local
	expect before.ibs '.[0].rows[0].pids | length | above(5)'
}

@test "MariaDB under sysbench" {
	is_served 'server mariadb' all_is_local
}

@test "Redis under redis-benchmark" {
	is_served 'server redis' all_is_local
}

@test "memcached under memcaslap" {
	is_served 'server memcached' all_is_local
}

@test "H2 on a JVM, under pgbench" {
	is_served 'server h2' all_is_local
}

@test "HPC Challenge under mpirun" {
	is_served job own_memory_is_local
	is_found bound.ibs policy
}

# is_applied_and_undone PROGRAM
is_applied_and_undone() {
	needs_all_tests
	scene usual "server_applied $1"
	cat apply.out apply.err undo.out undo.err
	shows apply.status '^0$'
	shows apply.out '^KEPT '
	expect predicted "$ROWS"' | .[0] | .remote_pct - .floor_pct | above(30)'
	expect after ".[0].rows[0].remote_pct | between(0; $(jq -s "$ROWS | .[0].floor_pct + 5" predicted))"

	shows undo.status '^0$'
	cat {start,applied,undone}.pages >pages
	expect pages '. as [$start, $applied, $undone] | ($start | add) as $all
		| (100 * ($applied[0] - $start[0]) / $all | above(30)),
		  (0, 1 | 100 * ($undone[.] - $start[.]) / $all | near(0; 2))'
	[[ -s start.masks ]]
	# A JVM starts and ends threads as it goes.
	diff <(cut -d ' ' -f 2- start.masks | sort -u) <(cut -d ' ' -f 2- undone.masks | sort -u)
	awk 'NR == FNR { had[$1] = $0; next } $1 in had && had[$1] != $0 { exit 1 }' start.masks undone.masks
	lacks client.log '[Ee]rror|abort| [1-9][0-9]* failed'
}

@test "--apply brings PostgreSQL to its floor and --undo puts it back, with no failed request" {
	is_applied_and_undone postgres
	shows client.log ' 0 failed' >/dev/null
}

@test "so they do for Redis" {
	is_applied_and_undone redis
	shows totals '^total_error_replies:0'
}

@test "so they do for H2 on a JVM" {
	is_applied_and_undone h2
	shows client.log ' 0 failed' >/dev/null
}
