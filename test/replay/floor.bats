#!/usr/bin/env bats
# Services that are well above their floors, though no page is simply on the wrong node.
# shellcheck disable=SC2016 # They are jq's variables.

load replay

setup_file() {
	play even -- 'interleaved '{ibs,none} 'stripes ibs' 'blocks ibs' 'only_read timer' --all 'stripes timer' 'blocks timer' 'only_read ibs'
	play three --nodes 3 --node-mib 256 -- 'interleaved timer'
	play realistic --ibs zen3 --realistic --cpus-per-node 2 -- 'window ibs'
}

# found FILE CAUSE LEAST-FLOOR MOST-FLOOR
found() {
	expect "$1" '(.[-1].verdict | is("findings")),
		(all_rows("advice") | (map(.cause) | is([$cause])), (.[0].floor_pct | between($least; $most)))' \
		--arg cause "$2" --argjson least "$3" --argjson most "$4"
}

is_healthy() {
	expect "$1" '.[-1] | (.verdict | is("healthy")), (.unadvised[0].reason | is($reason))' --arg reason "$2"
}

# No plain command could put an interleave back.
went_home_and_back() {
	local looks

	mapfile -t looks < <(grep placement pages.truth)
	printf '%s\n' "${looks[@]}"
	[[ ${looks[0]} =~ ^placement( [345][0-9]){10}$ && ${looks[1]} =~ ^placement( 100){10}$ ]]
	[[ ${looks[2]} == "${looks[0]}" ]]
}

@test "an interleave that serves one node is a finding, and one that serves all is not" {
	local case

	for case in even:ibs three:timer even:none; do
		scene "${case%:*}" "interleaved ${case#*:}"
		found before policy 0 5
		shows before 'Its memory is interleaved, but each page is used from one node'
		ran command undo
		is_healthy after local
		went_home_and_back
		[[ $case == *none ]] || is_healthy twin spread
	done
}

sources() {
	echo "$1"
	! has_all_tests || echo "$2"
}

@test "threads that share huge pages are told from a serial start, and are healthy with small pages" {
	local source

	for source in $(sources ibs timer); do
		scene even "stripes $source"
		found before huge-pages 0 25
		shows before 'transparent_hugepage/enabled to madvise'
		found serial first-touch 0 25
		is_healthy after local
	done
}

@test "an allocator that hands blocks on is named, but not beside a table that is really shared" {
	local source

	for source in $(sources ibs timer); do
		scene even "blocks $source"
		found before allocator 0 35
		shows before 'percpu_arena:percpu in MALLOC_CONF'
		is_healthy after local
		is_healthy twin spread
	done
}

@test "a table that is only read could be copied" {
	local source

	for source in $(sources timer ibs); do
		scene even "only_read $source"
		found before shared 35 55
		shows before 'a copy or an instance for each node'
	done
}

@test "a worker whose node has no pool goes to the idle CPU beside the pages" {
	scene realistic 'window ibs'
	expect before 'all_rows("advice")[0].command | check(test("^numatop --apply "); "--apply")'
	lacks masks.truth '[23]'
	was_obeyed before
	is_healthy after local
}
