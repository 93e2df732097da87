#!/usr/bin/env bats
# Recordings that are damaged, and files that are past a limit.

load helpers

TOOLS=$ROOT/test/tools

# record FILE: several intervals of a load.
record() {
	numatop --source timer -s high --interval 0.1 --record "$1" -- "$MGEN" -k gather -m 4 -s 1 >/dev/null
}

# damage KIND...: what ../tools/damage says of "data" goes to the file "outcomes".
damage() {
	"$TOOLS/damage" "$@" data "$NUMATOP" --format json --view processes,areas,nodes,placement >outcomes
	contains outcomes '^0 wrong'
}

# counted OUTCOME
counted() {
	grep -oE "[0-9]+ $1" outcomes | cut -d' ' -f1
}

# cannot_judge ARGUMENT...
cannot_judge() {
	run -1 --separate-stderr numatop --fail-above stall_pct=100 "$@"
	# shellcheck disable=SC2154 # run sets it.
	[[ $stderr == *'cannot judge a recording that is damaged'*Warning:* ||
		$stderr == *Warning:*'cannot judge a recording that is damaged'* ]]
}

# opens KIND COUNT
opens() {
	"$TOOLS/oversize" "$@" >small
	numatop -i small --format json >out 2>err || fail "$1: $(<err)"
	same "$(<err)" ""
	holds '.[0].samples.memory > 0'
}

# refuses REGEX KIND COUNT [ARGUMENT]...: within 1 GiB of address space and 20 s of CPU time.
refuses() {
	"$TOOLS/oversize" "$2" "$3" >large
	(
		is_sanitized || ulimit -v $((1 << 20)) -t 20
		fails_with "'large' $1" numatop -i large "${@:4}" || fail "That was: $2"
	)
}

needs_plain_heap() {
	! is_sanitized || skip "a sanitizer has its own allocator"
}

@test "of 1,000 flipped bits and cuts, none changes a figure silently, and what precedes each is shown" {
	local copies=1000

	# A sanitized program takes ten times as long to start.
	! is_sanitized || copies=200
	record data
	damage flips $copies
	(($(counted warned) > copies / 2 && $(counted harmless) < copies / 20))
}

@test "a cut between two records is noticed, and so is a frame that is missing or repeated" {
	record data
	damage boundaries
	(($(counted warned) > 10 && $(counted harmless) == 0))
	cat data data >twice
	numatop -i twice >out 2>err
	contains err "^numatop: Warning: 'twice' has a damaged"
}

@test "damage to the seal does not turn the checks off" {
	record data
	damage heading
	(($(counted refused) >= 240))
}

@test "a recording that is written to a pipe is whole" {
	mkfifo pipe
	spawn cp pipe data
	record pipe
	reap "$PID"
	numatop -i data --format json >out 2>err
	same "$(<err)" ""
	holds '.[0].samples.memory > 0'
}

@test "a gate does not judge a damaged recording, on either side of a comparison" {
	record whole
	head -c -1 whole >short
	run -0 numatop --fail-above stall_pct=100 -i whole
	run -0 numatop --fail-above stall_pct=100 -i whole --diff whole
	cannot_judge -i short
	[[ $output == *mgen* ]]
	cannot_judge -i short --diff whole
	cannot_judge -i whole --diff short
	"$PROGRAMS/tool-perfdata" -p 8000 | head -c -100 >short
	cannot_judge -i short --fail-above remote_pct=1
}

@test "a replay in steps tells of damage that follows its last interval" {
	record whole
	head -c -1 whole >short
	numatop -i short --interval 0.01 --format json >out 2>err
	contains err "Warning: 'short' is cut short"
	holds 'map(any(.notes[]; test("cut short"))) | [first, last] == [false, true]'
}

# bats test_tags=slow
@test "whatever a small file holds too much of, it is refused within the limit on memory" {
	local kind count

	needs_plain_heap
	while read -r kind count; do
		opens "$kind" 2
		refuses 'takes more memory than a replay may keep' "$kind" "$count"
	done <<-END
		arguments 6000
		threads 500000
		policies 1000000
		names 6000
		forks 1000
		perf-mappings 6000
	END
	# Names are read ahead for a replay in steps.
	refuses 'takes more memory' variables 6000 --interval 1
}

# bats test_tags=slow
@test "a small file that keeps little but takes long is refused too" {
	opens unknown 10
	refuses 'takes more CPU time than a replay may use' unknown 15000
}

# bats test_tags=slow
@test "the largest machine opens, and a larger one is refused" {
	local kind most what

	while read -r kind most what; do
		opens "$kind" "$most"
		refuses "is past the limit of $most $what" "$kind" $((most + 1))
	done <<-END
		nodes 1024 nodes
		perf-nodes 1024 nodes
		cpus 8192 CPUs
		perf-cpus 8192 CPUs
		cpu-reports 8192 CPUs
		perf-sampled-cpus 8192 CPUs
		caches 8192 caches
		perf-events 4096 perf events
	END
}

# bats test_tags=slow
@test "very many processes, or the deepest stacks, are within the limits" {
	opens perf-processes 30000
	holds 'rows | length == 30001'
	"$TOOLS/oversize" stacks 500 >data
	numatop -i data --view callchains --format json --rows 1 >out
	holds '.[0].samples.memory == 501'
}
