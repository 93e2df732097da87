#!/usr/bin/env bats
# The morning after: a service was remote for a minute, and only the shipped unit's history is left.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

load replay
load ../cli/helpers
load ../cli/screen

# The unit's interval.
INTERVAL=15
export TZ=Asia/Kolkata

setup_file() {
	play unit --systemd -- incident
}

# By the scene's own clock, in seconds since 1970.
time_of() {
	start_of times.truth "$1"
}

# local_time SECONDS
local_time() {
	date -d "@$1" '+%F %T'
}

enter() {
	scene unit incident
	cp history.db ./*.truth "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR" || return
	same "$(awk '$1 == "placement" { print $6 }' till.truth | xargs)" '100 100 100'
}

open_history() {
	open_terminal 80x24 "exec \"\$NUMATOP\" -i history.db ${*@Q}"
	see 'interval: '
}

# clock_is_between FROM TO: the interval on the screen starts then.
clock_is_between() {
	local shown

	shown=$(date -d "$(sed -n '2s/ for .*//p' screen)" +%s) && ((shown >= $1 && shown <= $2))
}

# shows_time SECONDS: the interval on the screen holds it.
shows_time() {
	eventually clock_is_between $(($1 - INTERVAL - 2)) "$1"
}

# check STATUS FROM TO: into the file "out".
check() {
	run "-$1" numatop -i history.db --check --from "$(local_time "$2")" --to "$(local_time "$3")"
	echo "$output" | tee out
}

@test "one key finds the incident, with its service and cause; W explains it and F has its functions" {
	enter
	open_history
	see '^HEALTHY: ' '^findings \(!\) +-+!+-+\^-*$' '^remote 0-(9|10)0% +▁.*█.*▁$' '\[\] Finding'
	press '['
	see '^FINDINGS: till.service is [0-9]+% remote: misplaced, [0-9.]+ CPUs lost'
	eventually clock_is_between $(($(time_of leaves) - 2)) $(($(time_of away) + 2 * INTERVAL))
	press '$' '*'
	see PAUSED '^FINDINGS: till.service is (9[0-9]|100)% remote: misplaced'
	press w
	see '^WHY +It began at' 'node 1'
	press f
	see 'FUNCTION' ' read_'
	quit
}

@test "the pids of the past are not acted on" {
	enter
	open_history
	press '[' w
	see '^WHY '
	run -1 grep -E 'Apply|Migrate' screen
	# If either asked its question, the help key would only answer it.
	press '!' '?'
	see 'Moving in time'
	press Escape
	see '^WHY '
	press x '?'
	see 'Moving in time'
	quit
}

@test "a typed time is local, and --from and --to bound the screen" {
	local middle

	enter
	middle=$(($(time_of away) + 30))
	open_history
	press @ "$(date -d "@$middle" +%T)" Enter
	shows_time "$middle"
	see '^FINDINGS: till.service is (9[0-9]|100)% remote'
	press ']'
	see '^No finding begins later'
	quit

	open_history --from "$(local_time "$middle")" --to "$(local_time "$(time_of after_from)")"
	shows_time "$(time_of after_from)"
	press '['
	shows_time "$middle"
	press ,
	see '^There is no earlier interval'
	press @ "$(local_time "$(time_of before_from)")" Enter
	see "^That time is not between $(local_time "$middle") and "
	quit
}

@test "--check names the service and the cause for that minute, and is healthy before and after" {
	enter
	check 3 "$(time_of away)" "$(time_of returns)"
	contains out '^1\. misplaced: .*till'
	check 0 "$(time_of before_from)" "$(time_of before_to)"
	check 0 "$(time_of after_from)" "$(time_of after_to)"
}

@test "in a recording the key finds the finding too, and the details bring its command" {
	tar -xmf "$BATS_TEST_DIRNAME/fixtures/advice/even-cause_ibs_misplaced.tar.xz"
	open_terminal 80x24 'exec "$NUMATOP" -i ibs.data'
	see 'the whole recording'
	press '[' w
	see PAUSED '^findings \(!\) +!+\^!+$' "^RUN +migratepages $(start_of load.truth pid) 1 0"
	quit
}
