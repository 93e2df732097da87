#!/usr/bin/env bats
# The journal and --undo. Where the pages are is the kernel's count, or the load's own account.
# shellcheck disable=SC2016 # The variables are those of jq.

load host

setup_file() {
	boot three --nodes 3 -- undo 'undo_killed 4' undo_reused undo_user \
		--all 'undo_killed 1 10 20 28' undo_hindered undo_anchored undo_key
}

# Each is of the pages on the three nodes, and may differ by 2% of them all.
ALIKE='def alike($start): [., $start] | transpose | map(.[0] - .[1] | fabs) | add / 2
	| between(0; 0.02 * ($start | add));'

@test "after --undo the pages are where they were, and a dry run or another scope moves none" {
	scene three undo
	expect load.memory "$ALIKE"' .[0] as $start | (.[1][0] - $start[0] | above(29 * 256)), (.[2] | alike($start))'
	[[ $(grep -c placement load.truth) == 2 && $(grep placement load.truth | uniq | wc -l) == 1 ]]
	shows dry.out 'would return 3[01]\.[0-9] MiB to nodes 1-2'
	shows undo.out 'tool-placed .*: returned 3[01]\.[0-9] MiB to nodes 1-2'
	shows undo.status '^0$'
	shows other.out 'nothing to take back'
	shows again.out 'nothing to take back'
	shows load.truth 'checksum right'
}

@test "a second actor is refused, and told of the first" {
	local name

	scene three undo
	for name in second early; do
		shows "$name.err" "numatop \\($(<holder)\\) holds the journal in /run/numatop"
		shows "$name.status" '^1$'
	done
}

# The counts are of the start, and then in turn after a kill and after --undo.
came_back() {
	scene three "undo_killed $*"
	expect load.memory "$ALIKE"' .[0] as $start | (length | is(1 + 2 * $kills)), (range($kills) as $i
		| (.[1 + 2 * $i][0] - $start[0] | above(200)), (.[2 + 2 * $i] | alike($start)))' --argjson kills $#
	shows load.truth 'checksum right'
}

@test "kill -9 of --migrate, and then of --undo, loses nothing" {
	came_back 4
}

@test "so it is at other moments" {
	needs_all_tests
	came_back 1 10 20 28
}

@test "what has no room waits in the journal, and what someone else moved stays" {
	needs_all_tests
	scene three undo_hindered
	shows full.out 'left [1-9][0-9.]+ MiB for want of room'
	shows full.err 'stays in the journal'
	shows full.status '^1$'
	shows undo.out 'left 10\.0 MiB that someone else has moved since'
	shows undo.status '^0$'
	expect load.memory 'map(map(. / 256)) | (.[0][0] | above(10)), (.[1] | (.[1] | near(40; 1)), (.[2] | near(10; 1)))'
	shows load.truth 'checksum right'
	shows hog.truth 'checksum right'
}

@test "a later process with the pid and the addresses of one that exited is left alone" {
	scene three undo_reused
	[[ $(head -n 2 load.truth) == "$(head -n 2 heir.truth)" ]]
	shows heir.truth '^placement( 100){10}$'
	shows undo.out 'nothing to take back'
	shows undo.status '^0$'
}

@test "a user without root has a journal of their own, and is refused without one" {
	scene three undo_user
	shows refused.err 'needs root'
	shows refused.status '^1$'
	sed -n 's/^placement //p' load.truth | jq -Rc 'split(" ") | map(tonumber) | add / 10' >placements
	expect placements '(.[0] | above(95)), (.[1] | is(0))'
}

@test "one huge page that cannot move holds up no other" {
	needs_all_tests
	scene three undo_anchored
	lacks news '([3-9]|[0-9]{2})\.[0-9] MiB (failed|that the kernel could not move)'
	expect load.memory 'map(map(. / 256)) | (.[0][1] | near(2; 1)), (.[1][1] | near(64; 1))'
	shows undo.status '^0$'
	shows load.truth 'checksum right'
}

@test "the X key holds the journal while it is in force, and --undo takes back what it moved" {
	needs_all_tests
	scene three undo_key
	shows early.err 'holds the journal'
	expect load.memory "$ALIKE"' .[0] as $start | (.[1][0] - $start[0] | above(29 * 256)), (.[2] | alike($start))'
}
