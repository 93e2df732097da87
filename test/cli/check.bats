#!/usr/bin/env bats
# --check on this machine: when it stops, how it falls back, and what its exit status means.
# ../replay/check.bats has its verdicts on several nodes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# check ARGUMENT...: into "out", and sets `code`.
check() {
	code=0
	numatop --check "$@" >out || code=$?
}

# is_judged: the status is that of the verdict in "out", and there is one.
is_judged() {
	same "$code" "$(figure 'select(length == 1)[0] | { healthy: 0, unknown: 1, findings: 3 }[.verdict]')"
}

# On one node. In a virtual machine the host's nodes stay in doubt.
finds_nothing() {
	is_judged
	holds '.[0] | .verdict == "healthy" or [.unadvised[].reason] == ["host-unseen"]'
}

@test "it prints once, and stops after half a second where it is sure" {
	local source

	needs_one_node
	start_mgen -k alu -m 1
	for source in auto none; do
		check --source $source --format json -t 1000 -p "$LOAD"
		finds_nothing
		holds '.[0] | .view == "advice" and .interval_s >= 0.45'
	done
}

@test "a glimpse is not called healthy, however many intervals it has" {
	start_mgen -k sleep -m 1
	check --format json --interval 0.01 -p "$LOAD"
	holds '.[0].interval_s >= 0.45'
	numatop -n 1 --interval 0.01 --source none -p "$LOAD" --record glimpse.data >/dev/null
	numatop -i glimpse.data --format json >out
	holds '.[0].interval_s < 0.45' || skip 'the machine is too busy for a glimpse'
	check -i glimpse.data
	same "$code" 1
	contains out '^UNKNOWN: '
	contains out 'too short'
}

@test "where perf events are refused it goes by placement, and says why" {
	start_mgen -k sleep -m 1
	AS=("$PROGRAMS/tool-contained")
	check --format json -p "$LOAD"
	is_judged
	holds '.[0] | .source == "none" and .basis == "placement" and any(.notes[]; test("No source works"))'
	check --format html -p "$LOAD"
	contains out '</html>'
	fails_with 'Cannot use --source timer' numatop --check --source timer
}

@test "an error prints no verdict" {
	fails_with 'No process is named' numatop --check -p no-such-name
	fails_with 'Cannot open' numatop --check -i missing
	fails_with 'takes no --view' numatop --check --view nodes
	fails_with 'takes no --view' numatop --check --fail-above stall_pct=1
	fails_with 'does not go with --probe' numatop --check --probe
	fails_with 'Cannot write' numatop --check --source none -o /dev/full
}

@test "a command's status does not pass for a verdict, and the command is not ended" {
	check --format json -- sh -c 'sleep 0.6; exit 3'
	same "$code" 1
	holds '.[0] | .verdict == "unknown" and any(.notes[]; test("command failed"))'
	check --format json -- sh -c 'sleep 1.2; touch finished'
	is_judged
	holds '.[0].interval_s > 1'
	[[ -e finished ]]
}

@test "a signal ends it with the verdict so far, and its recording gets the same" {
	needs_one_node
	start_mgen -k alu -m 1
	spawn "$NUMATOP" --check --format json --interval 1000 -t 1000 -l 1 -f log -p "$LOAD" --record run.data >out
	wait_until grep -q Sampling log
	let_run "$LOAD" 0.6
	kill -TERM "$PID"
	code=0
	reap "$PID" || code=$?
	finds_nothing
	check -i run.data --format json
	finds_nothing
}
