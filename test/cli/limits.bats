#!/usr/bin/env bats
# Running short of privilege, descriptors, locked memory or time.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# Starts a load, and sees it sampled with the given options.
samples_a_load() {
	start_mgen -k chase -m 1
	start_monitor -p "$LOAD" "$@"
	wait_until holds "rows($LOAD) | total(.samples) >= 20"
	stop_monitor
}

# limit PRLIMIT_OPTION: for all that the helpers start from now on.
limit() {
	AS=(prlimit "$1" "${AS[@]}")
}

@test "a low soft limit on open files is raised" {
	limit --nofile=8:
	samples_a_load
}

@test "a low hard limit on open files is named, with a number that is enough" {
	local most needed

	for most in 8 18; do
		(limit "--nofile=$most" &&
			fails_with "RLIMIT_NOFILE.* is $most\..*ulimit -n [0-9]+" brief -d dump -f log)
	done
	needed=$(sed -E 's/.*ulimit -n ([0-9]+).*/\1/' stderr)
	limit "--nofile=$needed"
	samples_a_load -d dump
}

@test "rings shrink to fit when no memory may be locked" {
	become_user --inh-caps +perfmon --ambient-caps +perfmon
	limit --memlock=0
	samples_a_load -s high
	holds 'all(.notes | all(test("Not privileged") | not))'
}

@test "threads that get no ring are counted, and the limit is named" {
	local threads

	# Every user may lock this much for each CPU, and a ring takes two pages at least.
	threads=$(($(</proc/sys/kernel/perf_event_mlock_kb) * $(getconf _NPROCESSORS_ONLN) / 8 + 10))
	((threads <= 1000)) || skip "needs too many threads on this machine"
	become_user
	start_mgen -k sleep -m 1 -t "$threads"
	limit --memlock=0
	brief -p "$LOAD" >text
	contains text "^[0-9]+ threads are not sampled.*ulimit -l"
}

@test "an ordinary user sees their own processes, and is told so" {
	local others

	start_mgen -k chase -m 1 -d 30
	others=$LOAD
	become_user
	start_mgen -k chase -t 1
	start_monitor --source auto --view processes,areas
	wait_until holds "view(\"areas\") | rows($LOAD) |
		total(select(.start == \"$(buffer_start local)\").samples) >= 20"
	stop_monitor
	holds "rows($others) == []"
	holds 'all(.source == "timer" and (.notes | any(test("only your own processes"))))'
}

@test "an ordinary user can watch a command and its children" {
	local code=0

	become_user
	start_monitor -- sh -c '"$0" -k chase -m 1 -s 600 -t 1 -n child >child; exit 7' "$MGEN"
	adopt child
	wait_until holds 'rows | total(select(.comm == "child").samples) >= 20'
	kill "$LOAD"
	reap "$MONITOR" || code=$?
	same "$code" 7
}

@test "an ordinary user is told that another's process needs root" {
	become_user
	fails_with "Process $$ belongs to another user.*root" brief -p $$
	numatop --probe --format json >out
	holds '.[0].sources | any(.name == "timer" and .available and .own_processes_only)'
}

@test "samples lost while the monitor was stopped are shown, and sampling goes on" {
	# Deep stacks make long records, and on one CPU they all go to the same ring.
	start_mgen -k chase -m 1 -D 120
	taskset -cp "$(last_cpu "$LOAD")" "$LOAD" >/dev/null
	start_monitor -s high -p "$LOAD"
	wait_until holds 'rows | total(.samples) >= 100'
	freeze "$MONITOR"
	let_run "$LOAD" 1.5
	kill -CONT "$MONITOR"
	wait_until holds 'any(.samples.lost > 0 and .samples.coverage_pct < 100 and
		(.notes | any(test("lost samples"))))'
	wait_until holds 'last | .samples.lost == 0 and .rows[0].samples > 0'
	stop_monitor
}
