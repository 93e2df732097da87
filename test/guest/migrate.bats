#!/usr/bin/env bats
# --migrate. Where the pages are is the load's own account, by tenths of its buffer.

load host

setup_file() {
	boot even -- 'migrate ibs 0' killed restraint 'migrate_layout '{policy,pinned} migrate_family migrate_pool \
		no_room --all 'migrate timer 1' 'migrate ibs 0 -H' sparse hot_first contested \
		'migrate_layout '{sparse,small,leaderless,low}
	boot realistic --ibs zen3 --realistic -- --all thin_moving
	boot scant --ibs zen3 --memory-ppm 100 -- --all ticks_moving
	boot no-counters --ibs zen3 --realistic --no-core-pmu -- --all ticks_moving
	# Here the kernel will not say where a page is while NUMA balancing has it marked.
	boot old --kernel 6.1 --ibs zen3 -- --all 'migrate ibs 1'
}

# placements FILTER: over an array of the accounts, each ten percentages on node 0.
placements() {
	sed -n 's/^placement //p' load.truth | jq -Rc 'split(" ") | map(tonumber)' >placements
	expect placements "$1"
}

came_home() {
	scene "$@"
	expect report '(length | is(10)), (.[0].rows[0].remote_pct | above(90)),
		(.[-1].rows[0].remote_pct | between(0; 10))'
	shows news 'moved .*; remote (9[0-9]|100)\.[0-9]% before, [0-9]\.[0-9]% now'
	shows load.truth 'checksum right'
}

@test "a misplaced load comes home within ten intervals" {
	came_home even 'migrate ibs 0'
	placements '.[0] | min | is(100)'
}

@test "so it does in huge pages" {
	needs_all_tests
	came_home even 'migrate ibs 0 -H'
	shows news 'moved 128\.[0-9] MiB'
}

# The kernel may move them all first.
@test "so it does beside the kernel's balancing" {
	needs_all_tests
	came_home even 'migrate timer 1'
}

@test "so it does beside the balancing of Linux 6.1" {
	needs_all_tests
	came_home old 'migrate ibs 1'
}

@test "so it does with under one sample for 100 pages" {
	needs_all_tests
	came_home even sparse
	# In all the intervals that it took, of 384 MiB.
	expect report 'map(.rows[0] | select(.remote_pct > 10)) | total(.samples) | between(1; 983)'
	placements '.[0] | add / 10 | above(90)'
}

is_home() {
	shows load.truth '^placement( (9[0-9]|100)){10}$'
	shows load.truth 'checksum right'
}

@test "so it does within 60 s where samples are as few as on silicon" {
	needs_all_tests
	scene realistic thin_moving
	expect moving 'total(.interval_s) | between(0; 60)'
	is_home
}

@test "so it does where only ticks supply the addresses, or nominate the CPU" {
	needs_all_tests
	scene scant ticks_moving
	is_home
	scene no-counters ticks_moving
	is_home
}

@test "the hot tenth moves first" {
	needs_all_tests
	scene even hot_first
	placements '.[0] | (.[6] | above(90)), (del(.[6]) | add / 9 | between(0; 15))'
	shows load.truth 'checksum right'
}

@test "pages that two nodes use equally stay where they are" {
	needs_all_tests
	scene even contested
	expect report 'map(.rows[0]) | mean(.remote_pct) | between(35; 65)'
	placements '.[0] | min | is(100)'
	expect migrated '.[1] - .[0] | between(0; 64)'
}

@test "a kill in the middle of a move harms nothing" {
	scene even killed
	placements '.[0] | add / 10 | between(5; 95)'
	shows load.truth 'checksum right'
}

@test "a full node takes what it has room for, and nobody is harmed" {
	local room

	scene even no_room
	# Of the buffer's 128 MiB about 50 fit, since 32 MiB of the node are kept free.
	room=$(($(head -n 1 spare) - 32))
	expect spare '(.[0] | between(60; 128)), (.[1] | near(32; 8))'
	placements ".[0] | add / 1000 * 128 | near($room; 12)"
	shows news 'left [1-9][0-9.]+ MiB for want of room'
	shows dry.err 'would move .*left [1-9][0-9.]+ MiB for want of room'
	sed -nE 's/.*would move ([0-9.]+) MiB.*/\1/p' dry.err >promised
	expect promised "max | near($room; 12)"
	shows load.truth 'checksum right'
	shows hog.truth 'checksum right'
}

@test "nothing moves without --migrate, against a binding, or in a dry run; --force moves it" {
	scene even restraint
	placements '(.[:3] | map(max) | is([0, 0, 0])), (.[3] | min | is(100))'
	shows bound.err 'moved 0\.0 MiB; left [0-9.]+ MiB where its memory policy put it'
	shows dry.err 'would move 3[2-4]\.[0-9] MiB to node 0'
}

@test "a sparse heap, small mappings and a process whose first thread has exited come home" {
	local layout

	needs_all_tests
	for layout in sparse small leaderless; do
		scene even "migrate_layout $layout"
		placements '.[0] | add / 10 | above(90)'
		shows load.truth 'checksum right'
	done
}

@test "what a thread's own policy or mbind binds stays, and so do pinned pages; the reason is given" {
	local case cases=('policy:where its memory policy put it' 'pinned:that the kernel could not move')

	! has_all_tests || cases+=('low:where its memory policy put it')
	for case in "${cases[@]}"; do
		scene even "migrate_layout ${case%:*}"
		placements '.[0] | max | is(0)'
		shows news "left 3[0-3]\.[0-9] MiB ${case#*:}"
	done
}

@test "shared memory moves only if all its processes are in scope, and counts once" {
	scene even migrate_family
	placements '(.[0] | max | is(0)), (.[1] | min | is(100))'
	shows part.err 'left 3[0-2]\.[0-9] MiB that other processes map'
	tail -n 1 news >total
	shows total "tool-placed \\($(sed -n 's/^pid //p' load.truth)\\): moved 3[23]\\.[0-9] MiB of 2 processes"
	shows load.truth 'checksum right'
}

@test "huge pages move as far as the pool has room, and the pools stay as they were" {
	scene even migrate_pool
	placements '.[0] | add / 10 | near(50; 3)'
	shows news 'left 16\.0 MiB for want of free huge pages'
	[[ $(<pools) == $'8 16\n8 16' ]]
}
