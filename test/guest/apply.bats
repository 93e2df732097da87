#!/usr/bin/env bats
# --apply and --undo, from end to end. Where the pages are is the load's own account, page by page,
# and the masks are the kernel's.

load host

setup_file() {
	boot even -- 'apply misplaced' 'apply_wrong misplaced' 'apply_killed moving' \
		--all apply_healthy 'apply misplaced --source '{timer,none} 'apply heavy' 'apply_wrong heavy' \
		'apply_killed '{plan,measuring,pinned,returning} apply_{outlived,full,stuck,twice,unasked}
	boot realistic --ibs zen3 --realistic --nodes 3 -- --all 'apply misplaced' 'apply_wrong misplaced'
}

# played MACHINE SCENE
played() {
	scene "$@"
	tail -n 20 ./*.out ./*.err
	shows load.truth 'checksum right'
}

# is_as_at_start STATE
is_as_at_start() {
	expect "$1" '.[0].displaced | is(0)'
	[[ -s start.masks ]]
	diff start.masks "$1.masks"
}

was_undone() {
	shows undo.status '^0$'
	is_as_at_start undone
}

was_kept() {
	played "$@"
	expect start '.[0].remote_pct | above(70)'
	shows apply.status '^0$'
	shows apply.out '^PLAN '
	shows apply.out '^KEPT '
	shows apply.out '^KEEP '
	lacks apply.out '^TAKEN BACK'
	expect applied '.[0].remote_pct | between(0; 5)'
	was_undone
}

was_taken_back() {
	played "$@"
	shows apply.status '^3$'
	shows apply.out '^TAKEN BACK '
	lacks apply.out '^KEPT'
	is_as_at_start applied
}

# was_killed MOMENT
was_killed() {
	played even "apply_killed $1"
	shows apply.status '^137$'
	lacks apply.out '^KEPT'
	was_undone
}

@test "a misplaced load is mended, and --undo takes back the pages that moved and no others" {
	was_kept even 'apply misplaced'
}

@test "so it is with the timer, with no source, and with as few samples as on silicon" {
	needs_all_tests
	was_kept even 'apply misplaced --source timer'
	was_kept even 'apply misplaced --source none'
	was_kept realistic 'apply misplaced'
}

@test "the thread of a large load goes to its pages, and --undo restores each mask" {
	needs_all_tests
	was_kept even 'apply heavy'
	expect applied '.[0].displaced | is(0)'
}

@test "a load that is well placed is left alone" {
	needs_all_tests
	played even apply_healthy
	shows apply.status '^0$'
	lacks apply.out '^PLAN'
	is_as_at_start applied
}

@test "a move of pages is taken back if the load changes in mid-step" {
	was_taken_back even 'apply_wrong misplaced'
	expect midway '.[0].displaced | above(0)'
}

@test "so is a move of threads, and one that is judged by few samples" {
	needs_all_tests
	was_taken_back even 'apply_wrong heavy'
	[[ $(<midway.masks) != "$(<start.masks)" ]]
	was_taken_back realistic 'apply_wrong misplaced'
}

@test "--undo restores the start after a kill in the middle of a move" {
	was_killed moving
	expect killed '.[0].displaced | above(0)'
}

@test "so it does after a kill at each other step" {
	needs_all_tests
	was_killed plan
	was_killed measuring
	expect killed '.[0].remote_pct | is(0)'
	was_killed pinned
	[[ $(<killed.masks) != "$(<start.masks)" ]]
	was_killed returning
	expect killed '.[0].displaced | above(0)'
}

@test "a target may exit in mid-step, and the process that gets its pid is not touched" {
	needs_all_tests
	played even apply_outlived
	shows first.truth 'checksum right'
	shows load.truth "^pid $(start_of first.truth pid)$"
	shows apply.status '^0$'
	shows apply.out '^LEFT .*exited'
	lacks apply.out '^KEPT'
	is_as_at_start applied
	was_undone
}

@test "a full node harms nobody" {
	needs_all_tests
	played even apply_full
	shows hog.truth 'checksum right'
	shows neighbour.truth 'checksum right'
	shows apply.status '^1$'
	shows apply.out '^LEFT .*node-full'
	is_as_at_start applied
	was_undone
}

@test "where pages will not move, it plans again and brings the threads to them" {
	needs_all_tests
	played even apply_stuck
	shows load.truth '^placement( 0){10}$'
	[[ $(grep -c '^PLAN' apply.out) == 2 ]]
	shows apply.out '^KEPT '
	[[ $(cut -d ' ' -f 2 start.masks | sort -u) == 0 ]]
	[[ $(cut -d ' ' -f 2 applied.masks | sort -u) == 1 ]]
	diff start.masks undone.masks
}

@test "a second actor is refused, and the first one finishes" {
	local run

	needs_all_tests
	played even apply_twice
	for run in second auto migrate early; do
		shows $run.status '^1$'
		shows $run.err 'only one may act'
	done
	shows apply.status '^0$'
	expect applied '.[0].remote_pct | is(0)'
	was_undone
}

@test "nothing moves without the privilege, in a dry run, or without the flag" {
	local run

	needs_all_tests
	played even apply_unasked
	for run in apply auto; do
		shows $run.status '^1$'
		shows $run.err 'root|CAP_SYS_NICE'
		[[ ! -s $run.out ]]
	done
	shows dry.out '^PLAN '
	shows check.status '^3$'
	shows advice.out misplaced
	is_as_at_start applied
}
