#!/usr/bin/env bats
# Whatever the watched processes and the machine do: no crash, no hang, and no wrong attribution.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# bats file_tags=slow

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/../cli/screen.bash"

EVERY_VIEW=processes,threads,areas,functions,callchains,nodes,matrix,levels,pages,sharing,advice

descriptors() {
	find "/proc/$1/fd" -mindepth 1 | wc -l
}

# more_intervals COUNT: waits until "out" has so many more lines.
more_intervals() {
	wait_until has_lines $(($(wc -l <out) + $1))
}

has_lines() {
	(($(wc -l <out) >= $1))
}

# bats test_tags=measures
@test "in a storm of 10,000 forks each row has its own name, and a bystander its own memory" {
	local before
	needs_root
	start_mgen -k gather -r 0 -m 64
	start_monitor -s high --interval 0.5 --view processes,areas
	more_intervals 2
	before=$(descriptors "$MONITOR")
	"$PROGRAMS/tool-churn" storm 10000
	more_intervals 6
	near "$(descriptors "$MONITOR")" "$before" 3
	stop_monitor
	holds '[.[] | select(.view == "processes").rows[] | select(.comm // "" | test("^c[0-9]+$"))]
		| length > 500 and all(.comm == "c\(.pid)")'
	holds '[.[] | select(.view == "areas").rows[] | select(.size == 64 * 1048576 and .comm == "mgen")]
		| all(.pid == $load) and (map(.samples) | add) > 500' --argjson load "$LOAD"
	holds 'map(select(.view == "processes"))[-1].rows | all(.comm // "" | test("^c[0-9]+$") | not)'
}

# survives MODE COUNT: every view, with unwinding and migration, of a command that churns.
survives() {
	numatop --source timer -s high --format json --interval 0.05 --call-graph dwarf --migrate \
		--view "$EVERY_VIEW" --record run.data -- "$PROGRAMS/tool-churn" "$@" >out
	# Under a sanitizer the code is gone before it can be read.
	is_sanitized || holds '[.[] | select(.view == "functions").rows[]] | (map(.samples) | add) as $all
		| $all > 50 and (map(select(.function == "use_memory").samples) | add) > 0.8 * $all'
	holds 'group_by(.time) | all(map(select(.view | IN("processes", "threads", "areas", "functions"))
		| [.rows[].samples] | add // 0) | unique | length == 1)'
	numatop -i run.data --format json >/dev/null
}

# bats test_tags=measures
@test "a target that unmaps and calls exec while it is read" {
	survives shift 60
}

# bats test_tags=measures
@test "targets that die while they are read" {
	survives die 150
	holds '[.[] | select(.view == "processes").rows[] | select(.comm // "" | startswith("c"))]
		| length > 10 and all(.comm == "c\(.pid)")'
	# On a busy machine a few of the 150 are killed before they take their name.
	holds 'any(.samples.lost > 0) or
		(view("processes") | rows | map(select(.comm == "c\(.pid)").pid) | unique | length > 110)'
}

needs_namespaces() {
	needs_root
	unshare -pf --mount-proc true || skip "needs PID namespaces"
}

@test "a process in a PID namespace has the pid that we know it by" {
	needs_namespaces
	spawn unshare -pf --kill-child --mount-proc "$MGEN" -k gather -r 0 -s 600 -n inmate >truth
	wait_until grep -qx ready truth
	numatop --source timer --format json -n 1 --interval 1 -p inmate --view processes,functions >out
	holds 'all(.rows[0].pid == $pid) and .[1].rows[0].function == "gather"' \
		--argjson pid "$(pgrep -P "$PID")"
}

@test "from inside one, those outside are given to nobody" {
	needs_namespaces
	start_mgen -k gather -r 0 -n outsider
	timeout 60 unshare -pf --mount-proc bash -c '
		"$0" -k alu -r 0 -s 60 -n inmate >/dev/null &
		"$1" --source timer --format json -n 2 --interval 1' "$MGEN" "$NUMATOP" >out
	holds '.[-1] | .samples.total > 100 and ([.rows[].comm] - ["bash", "numatop"] == ["inmate"])
		and (.rows[] | select(.comm == "inmate") | .pid == 2 and .memory_time_pct < 10)'
}

@test "another namespace's /proc is refused, since its pids are not ours" {
	needs_namespaces
	fails_with 'another PID namespace' timeout 60 unshare -pf "$NUMATOP" -n 1
}

@test "a target that is stopped and continued is idle, and then sampled again" {
	start_mgen -k gather -r 0
	start_monitor -p "$LOAD"
	freeze "$LOAD"
	more_intervals 4
	holds '.[-1].rows[0] | .samples == 0 and .cpu_pct == 0'
	kill -CONT "$LOAD"
	wait_until holds '.[-1].rows[0].samples > 0'
	stop_monitor
}

@test "a screen that is stopped and continued goes on, and gives the terminal back" {
	start_mgen -k gather -r 0
	open_screen 80x24 -p "$LOAD"
	freeze "$(<pid)"
	kill -CONT "$(<pid)"
	press n
	see 'Node Overview'
	quit
}

@test "a reader that stalls and returns gets every line whole, and the time between in one interval" {
	start_mgen -k gather -r 0
	mkfifo pipe
	spawn bash -c 'exec <pipe; read -r; : >stalled; until [[ -e go ]]; do sleep 0.05; done; exec cat >out'
	spawn "$NUMATOP" --source timer --format json --interval 0.02 --view "$EVERY_VIEW" -p "$LOAD" >pipe
	MONITOR=$PID
	wait_until test -e stalled
	let_run "$LOAD" 3
	touch go
	wait_until grep -qE '"interval_s":([1-9][0-9]*)\.' out
	freeze "$MONITOR"
	finished_output | jq -e . >/dev/null
	kill -CONT "$MONITOR"
	stop_monitor
}

@test "a disk that fills ends each kind of output with its reason" {
	local option
	needs_namespaces
	start_mgen -k gather -r 0
	mkdir disk
	for option in '--format json --output' '-b -d' '-b --record'; do
		# shellcheck disable=SC2086 # It is two or three words.
		run -1 timeout 60 unshare -m bash -c 'mount -t tmpfs -o size=16k none disk && exec "$@" >/dev/null' - \
			"$NUMATOP" --source timer --interval 0.02 -s high -p "$LOAD" $option disk/file
		same "$output" "numatop: Cannot write to 'disk/file'. No space left on device."
	done
}

make_failing() {
	! is_sanitized || skip "a sanitizer has its own allocator"
	cc -shared -fPIC -O1 -o failing.so "$ROOT/test/fixtures/failing.c"
}

# starved TRIES ARGUMENT...: fails one allocation, at places spread over the first two thirds of the
# run, since live runs differ in length.
starved() {
	local count at code
	count=$(LD_PRELOAD=./failing.so "$NUMATOP" "${@:2}" 2>&1 >/dev/null | tail -n 1)
	((count > 100))
	for ((at = 1; at < count * 2 / 3; at += count / $1 + 1)); do
		code=0
		timeout -s KILL 60 env LD_PRELOAD=./failing.so FAIL_AT=$at "$NUMATOP" "${@:2}" >out 2>err || code=$?
		same "$at: $code $(<err)" "$at: 1 numatop: Out of memory."
		[[ ! -s out ]]
	done
}

@test "a failed allocation in a replay, ours or a library's, gives one line and no figures" {
	make_failing
	"$PROGRAMS/tool-perfdata" -gz 40 >perf.data
	starved 400 -i perf.data --format json --view "$EVERY_VIEW"
	starved 400 -i "$ROOT/test/fixtures/version1.data" --view processes,areas,nodes
}

@test "so it does in a live run" {
	make_failing
	start_mgen -k gather -r 0
	starved 150 --source timer -n 1 --interval 0.05 --format json --view "$EVERY_VIEW" -p "$LOAD"
}

@test "and the screen gives the terminal back" {
	local at
	make_failing
	start_mgen -k gather -r 0
	for at in 20 200 300 400 500 700 1000 1500 2500 4000; do
		open_terminal 80x24 "LD_PRELOAD=./failing.so FAIL_AT=$at exec \"\$NUMATOP\" --source timer --interval 0.05 --view functions -p $LOAD"
		exits_with 1
		see 'Out of memory'
	done
}

@test "whichever allocation fails while the screen is set up" {
	make_failing
	run -0 python3 "$BATS_TEST_DIRNAME/starve_screen.py" "$NUMATOP" --source none --interval 0.05 -p $$
	same "$output" ''
}
