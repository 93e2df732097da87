#!/usr/bin/env bats
# Advice on libraries that others wrote, and on layouts that a simple rule gets wrong.

load replay

setup_file() {
	play even -- 'own_policy low' cached_file pool_is_room busy_node spilt churn health_check family \
		--all 'own_policy policy' pinned_stranger any_scope
	play three --nodes 3 --node-mib 256 -- interleaved_elsewhere
	play libraries -- --all {sqlite,openmp}' '{ibs,timer}
	play realistic --ibs zen3 --realistic -- --all {sqlite,openmp}' ibs 0'
}

# advised FILE CAUSE COMMAND-REGEX: in its one row.
advised() {
	# shellcheck disable=SC2016 # They are jq's variables.
	expect "$1" '(.[-1].verdict | is("findings")), (all_rows("advice") | (map(.cause) | is([$cause])),
		(.[0].command | check(test($command); $command)))' --arg cause "$2" --arg command "$3"
}

# came_true BEFORE AFTER: the prediction, within 5 points; and nothing more is advised.
came_true() {
	expect "$2" "(.[0].rows[0].remote_pct | near($(jq -s '.[-1].rows[0].predicted_remote_pct' "$1"); 5)),
		(.[-1].verdict | is(\"healthy\"))"
}

@test "SQLite on a mapped file has the cached pages moved, and is healthy once it is made anew" {
	local case

	needs_all_tests
	for case in 'libraries:ibs' 'libraries:timer' 'realistic:ibs 0'; do
		scene "${case%:*}" "sqlite ${case#*:}"
		advised before page-cache 'migratepages|taskset'
		expect before "all_rows(\"advice\")[0] | (.pid | is($(<server.pid))), (.pids[0] | is($(<server.pid)))"
		was_obeyed before
		came_true before after
		expect after ".[0].rows[0].cores | above($(jq -s '.[0].rows[0].cores' before) - 0.2)"
		live cmp affinity.before affinity.undone
		expect restarted '(.[-1].verdict | is("healthy")), (.[0].rows[0].remote_pct | between(0; 5))'
	done
}

@test "OpenBLAS with OpenMP, on data that one thread filled, has each part moved to its thread" {
	local case

	needs_all_tests
	for case in 'libraries:ibs' 'libraries:timer' 'realistic:ibs 0'; do
		scene "${case%:*}" "openmp ${case#*:}"
		advised before first-touch '^numatop --migrate '
		came_true before after
		expect restarted '.[-1].verdict | is("healthy")'
	done
}

@test "a policy that the program sets itself is told from one that numactl could override" {
	scene even 'own_policy low'
	advised report policy '^taskset -apc 1 '
	shows report 'itself, with mbind\(\), and numactl cannot override it'
	has_all_tests || return 0
	scene even 'own_policy policy'
	advised report policy '^taskset -apc 1 '
	shows report 'One of its threads sets that policy'
}

@test "an interleave is judged by where the pages are" {
	scene even cached_file
	advised report page-cache '^numatop --migrate -p '
	was_obeyed report
	came_true report after
	scene three interleaved_elsewhere
	advised report policy .
}

@test "another program's failure to move pages is no evidence that these cannot move" {
	needs_all_tests
	scene even pinned_stranger
	awk '{ rise = $2 - rise } END { exit rise < 16000 }' failures.truth
	expect report 'all_rows("advice") | (map(.cause) | unique | is(["misplaced"]))'
}

@test "the pages of several processes are moved, and moved back" {
	scene even family
	advised report misplaced '^for p in [0-9]+ [0-9]+; do .*migratepages'
	was_obeyed report
	came_true report after
	[[ $(grep placement load.truth | xargs) =~ ^placement( 100){10}\ placement( 0){10}$ ]]
}

pools_are_unchanged() {
	[[ $(wc -l <pools) == 2 && $(uniq pools | wc -l) == 1 ]]
}

@test "free huge pages are room for huge pages, and the pools stay as they were" {
	scene even pool_is_room
	advised report misplaced '^migratepages '
	was_obeyed report
	came_true report after
	live pools_are_unchanged
}

@test "threads are not sent to CPUs that are busy" {
	scene even busy_node
	advised report policy '--migrate --force'
	shows report 'node 1 has 0\.[0-2] idle CPUs'
}

@test "the cause and the command are the same for any process of a service" {
	local file

	needs_all_tests
	scene even any_scope
	for file in whole first last; do
		advised $file shared '--migrate --interleave -p [0-9]+,[0-9]+,[0-9]+ '
		came_true $file after
	done
	was_obeyed whole
	live shows command.err 'moved 1[2-6]\.[0-9] MiB of 2 processes to node 1'
}

@test "a full node is named, and so is a balancer that never settles" {
	scene even spilt
	advised report spill '--view nodes'
	scene even churn
	advised report balancing '--view nodes'
	shows report 'balancing costs the machine [1-9][0-9]+ hint faults a second'
}

@test "a health check says why it is silent, and notes an idle process that is misplaced" {
	local idle

	scene even health_check
	idle="^No advice for tool-placed \\($(start_of idler.truth pid)\\)\\. It is idle, but 9[67] MiB"
	expect report '.[-1] | (.verdict | is("healthy")), (.unadvised | map(.reason) | is(["local", "idle"]))'
	live shows text "$idle"
	"$NUMATOP" -i report.data --view advice >replayed
	shows replayed "$idle"
}
