#!/usr/bin/env bats
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# Tasks, mappings and code that change under the monitor, and what it says of what it cannot see.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

FLEETING=$PROGRAMS/tool-fleeting

# start_fleeting MODE [NUMBER]...: sets LOAD. What it prints goes to the file "truth".
start_fleeting() {
	spawn "${AS[@]}" "$FLEETING" "$@" >truth
	LOAD=$PID
	wait_until grep -qx ready truth
}

# The same, but it waits for SIGCONT before it does anything.
hold_fleeting() {
	spawn sh -c 'kill -STOP $$ && exec "$@"' - "$FLEETING" "$@" >truth
	LOAD=$PID
	wait_until is_stopped "$LOAD"
}

needs_userfaultfd() {
	local code=0

	needs_root
	timeout 0.2 "$FLEETING" beside-absent >/dev/null || code=$?
	((code != 3)) || skip "needs userfaultfd"
}

# gather SAMPLES: until the areas of LOAD have so many.
gather() {
	wait_until holds "rows($LOAD) | total(.samples) >= $1"
}

# share_in REGEX: the percentage of LOAD's memory samples in the areas of that name.
share_in() {
	figure "rows($LOAD) | 100 * (map(select(.name | test(\$name))) | total(.samples)) / total(.samples)" \
		--arg name "$1"
}

# bats test_tags=measures,slow
@test "files that take turns at one address each get their own samples" {
	needs_root
	# The load times all of its turns, so the monitor has to see the first and the last.
	hold_fleeting files 70
	start_monitor -p "$LOAD" -s high --view areas
	kill -CONT "$LOAD"
	gather 4000
	kill "$LOAD"
	reap "$LOAD"
	reap "$MONITOR"
	near "$(share_in '/b$')" "$(sed -n 's/^b_pct //p' truth)" 5
	# A turn of 70 ms has at most 140 ticks, so intervals that have more between them have both files.
	# On an idle CPU one interval of 100 ms is enough.
	holds '[foreach .[].rows as $rows ([]; (if total(.samples) > 150 then [] else . end) + $rows)
		| select(total(.samples) > 150) | map(.name | select(test("/[ab]$"))) | unique]
		| (map(select(length == 2)) | length) > 0.9 * length'
}

# The kernel reports the new mapping only in a narrow scope.
replaced_file_is_forgotten() {
	local later

	needs_root
	start_fleeting once 10 60000
	start_monitor -s high --view areas "${@/#LOAD/$LOAD}"
	wait_until holds "rows($LOAD) | any(.samples > 0 and (.name | test(\"/a\$\")))"
	touch switch
	wait_until grep -qx switched truth
	let_run "$LOAD" 1
	# The intervals that begin from now on. A busy monitor may still print older ones.
	later="map(select(.time > \"$(date -u +%FT%T.%3NZ)\"))[1:] | rows($LOAD)"
	wait_until holds "$later | total(.samples) >= 500"
	holds "$later | all(.samples == 0 or (.name | endswith(\"/a\") | not))"
	# Areas without samples are listed from the inventory, which is read less often on a busy CPU.
	wait_until holds ".[-1:] | rows($LOAD) | length > 0 and all(.name | endswith(\"/a\") | not)"
}

# bats test_tags=slow
@test "a file that has been replaced is not named, however many mappings there are" {
	replaced_file_is_forgotten -p LOAD
	holds ".[-3:] | rows($LOAD) | any(.name | test(\"/b\$\"))"
}

# bats test_tags=slow
@test "nor is it when the whole machine is watched" {
	replaced_file_is_forgotten
}

# bats test_tags=measures,slow
@test "samples in brief mappings are in known areas" {
	needs_root
	start_fleeting fresh 20
	start_monitor -p "$LOAD" -s high --view areas
	gather 2000
	near "$(share_in unknown)" 0 2
	near "$(share_in anon)" 100 5
}

# Half of its time is in them. At ten look-ups a second, nine tenths of that would be too late.
# bats test_tags=measures,slow
@test "the ticks of children that live for 20 ms are mostly resolved" {
	needs_root
	start_fleeting children 20
	start_monitor -p "$LOAD,tool-fleeting" -s high --interval 0.5
	wait_until holds '.[2:] | total(.samples.total) >= 3000'
	holds '.[2:] | total(.samples.unresolved) / total(.samples.total) < 0.25'
}

# bats test_tags=measures,slow
@test "ticks are not decoded with code that has been rewritten" {
	local in_file

	for in_file in 0 1; do
		start_fleeting rewritten 500 "$in_file"
		start_monitor -p "$LOAD" -s high --view areas
		gather 4000
		near "$(share_in /idle)" 0 2
		near "$(share_in /hot)" 100 3
		stop_monitor
		kill -KILL "$LOAD"
	done
}

@test "code beside a page that never comes is decoded" {
	needs_userfaultfd
	start_fleeting beside-absent
	start_monitor -p "$LOAD" -s high
	gather 500
	holds '(map(.samples.unresolved) | add) < 0.1 * (map(.samples.total) | add)'
}

# bats test_tags=measures,slow
@test "a process that blocks the reading of its code holds up no other" {
	local steady

	needs_userfaultfd
	start_mgen -k gather -m 4
	steady=$LOAD
	start_fleeting blocking
	# The leak check at exit has to stop every thread, which a blocked one does not allow.
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 start_monitor -p "$steady,$LOAD" -s high
	# It has blocked a thread, for good.
	wait_until sh -c 'test "$(cat /proc/$1/task/*/comm | grep -c numatop-resolve)" = 2' - "$MONITOR"
	wait_until holds "rows($steady) | total(.samples) >= 2000"
	holds 'map(.samples.unresolved) | add > 200'
	# Two threads have at most 2000 ticks a second each, and a round can be late.
	holds 'all(.samples.total <= 4000 * (.interval_s + 0.25))'
	stop_monitor
}

@test "the resident part of a sparse mapping is found" {
	start_fleeting sparse
	start_monitor -p "$LOAD" --view areas
	gather 20
	# A sanitizer's own mappings are larger still.
	near "$(figure '[rows[] | select(.size | between(1e12; 1.2e12)).resident] | last / 1048576')" 65 3
}

@test "the CPUs of a process that exits still count as sampled in that interval" {
	needs_root
	start_mgen -k gather -m 4 -s 1
	numatop --source timer --format json --interval 2.5 -p "$LOAD" >out
	holds 'map(select(.samples.total > 0)) | length > 0 and all(.cpus_sampled > 0)'
}

# bats test_tags=measures,slow
@test "threads that are too brief to follow without privilege lower the coverage" {
	become_user
	install -m 755 "$FLEETING" .
	FLEETING=./tool-fleeting
	start_fleeting threads 1000
	numatop --format json -n 2 --interval 1 -p "$LOAD" >out
	holds '.[1] | .samples.coverage_pct < 30 and any(.notes[]; test("of the run time was sampled"))'
	kill -KILL "$LOAD"
	start_mgen -k gather -m 4
	numatop --format json -n 2 --interval 1 -p "$LOAD" >out
	holds '.[1].samples.coverage_pct == 100'
}

@test "so does a setuid command" {
	become_user
	chmod u+s mgen
	numatop --format json --interval 1 -- ./mgen -k gather -m 4 -s 2.5 | grep '^{' >out
	holds '.[1].samples | .total == 0 and .coverage_pct < 10'
}

@test "the lack of CAP_SYS_PTRACE is told beside the cost of unwinding" {
	needs_root
	AS=(setpriv --bounding-set -sys_ptrace)
	brief --format json --call-graph dwarf >out
	holds '.[0].notes | any(test("CAP_SYS_PTRACE")) and any(test("unwinding"))'
}

@test "an interrupted command's status is the exit status" {
	local code=0

	# A shell starts its background jobs with SIGINT ignored.
	spawn env --default-signal=INT "$NUMATOP" -b -- \
		perl -e '$SIG{INT} = sub { select(undef, undef, undef, 0.3); exit 7 }; open(F, ">ready"); sleep 600' >out
	wait_until test -e ready
	kill -INT "$PID"
	reap "$PID" || code=$?
	same "$code" 7
}

@test "so it is after Ctrl-C, however soon the command dies of it" {
	local run

	for run in 1 2 3 4 5; do
		open_terminal 80x24 "exec \"\$NUMATOP\" -b -- sh -c ': >ready.$run; exec sleep 600'"
		wait_until test -e "ready.$run"
		press C-c
		exits_with 130
	done
}

# is_held BYTES: some process has a file of that size open in the folder "held".
is_held() {
	find /proc/[0-9]*/fd -lname "$PWD/held/*" -exec stat -L -c %s {} + 2>/dev/null | grep -qx "$1"
}

@test "what a command writes under the screen waits in a file, and none of it is lost" {
	mkdir held
	tmux -S tmux new-session -d -x 80 -y 24 "TMPDIR=held script -qec \"'$NUMATOP' -- sh -c \
		'head -c 3000000 /dev/zero | tr -c x =; until [ -e go ]; do sleep 0.05; done'\" shown; : >ended"
	wait_until is_held 3000000
	same "$(ls -A held)" ''
	touch go
	wait_until test -e ended
	same "$(grep -ao '=\{1000,\}' shown | tr -d '\n' | wc -c)" 3000000
}
