#!/usr/bin/env bats
# Which code is blamed for remote data, what a change would gain, and where that is said.
# shellcheck disable=SC2016 # jq has variables too.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

SOURCE=$ROOT/test/fixtures/blaming

# marked WORDS [SUFFIX]: the number of the line that has them in its comment.
marked() {
	grep -nF -- "$1" "$SOURCE.${2:-cpp}" | cut -d: -f1
}

# predict COMMAND...: leaves its recording in "data", and its tables in "out".
predict() {
	OMP_NUM_THREADS=2 numatop --source timer -s high --objects --summary --record data -- "$@" >/dev/null
	numatop -i data --what-if 2 --summary --format json --view processes,objects,callers,functions >out
}

# is_at_floor MODE: once it is fixed, the prediction is what the last run gave as its floor.
is_at_floor() {
	local floor

	floor=$(figure 'view("processes")[0].rows[0].whatif_floor_pct')
	predict "$PROGRAMS/blaming" "$1" fixed
	near "$(figure 'view("processes")[0].rows[0].whatif_remote_pct')" "$floor" 5
}

# bats test_tags=measures
@test "the vectors of one class are one finding, which the summary, the gate, the report and the screen name" {
	local said

	said="from [0-9]+% to [0-9]%\\. Most of it: blaming \\([0-9]+\\), [0-9] objects that are first touched in"
	said+=" Grid::Grid[^,]*, called at blaming.cpp:$(marked BUILDS)\\."
	predict "$PROGRAMS/blaming" members
	holds 'view("callers")[0].rows[0] | .objects >= 6 and .remote_cost_pct > 90 and .whatif_remote_pct > 25
		and .whatif_floor_pct < 10'
	holds 'view("objects")[0].rows | map(.remote_cost_pct) | . == (sort | reverse) and (add | between(99; 101))'
	holds 'view("objects")[0].rows[:6] | all(.allocated_chain, .touched_chain | test("Grid::Grid .* < members "))'
	holds 'view("functions")[0].rows[0] | .remote_cost_pct > 90 and (.function | test("solve"))'
	numatop -i data --what-if 2 --summary | head -n 1 >first
	contains first "^On 2 nodes, [0-9]+% would be remote\\. .*$said"
	run -3 numatop -i data --what-if 2 --fail-above whatif_remote_pct=10 --format html -o report
	[[ $output =~ $said ]]
	contains report "<p id=\"culprit\">.*$said"
	open_terminal 140x30 'exec "$NUMATOP" -i data --what-if 2 --view objects'
	see 'COST%' 'FLOOR%'
	press c
	see 'by the code that placed them' "blaming.cpp:$(marked BUILDS) +Grid::Grid"
	press Enter
	see 'Placed by Grid::Grid'
	quit
	is_at_floor members
}

# bats test_tags=measures
@test "a helper that is correct in a parallel region is not blamed for the call outside one" {
	predict "$PROGRAMS/blaming" helper
	holds 'view("objects")[0].rows | (.[0] | .allocated_line == $left and .touched_line == $call
		and (.touched_chain | startswith("fill"))) and any(.allocated_line == $right and .whatif_remote_pct < 5
		and .touched_function == .touched_chain[:(.touched_function | length)])' \
		--argjson left "$(marked 'ALLOCATES left')" --argjson right "$(marked 'ALLOCATES right')" \
		--argjson call "$(marked CALLS)"
	is_at_floor helper
}

# bats test_tags=measures,slow
@test "the touch that left pages remote is blamed, and not the first or the commonest" {
	predict "$PROGRAMS/blaming" minority
	holds 'view("objects")[0].rows[0].touched_line - $line | between(-1; 0)' --argjson line "$(marked SETS)"
	is_at_floor minority
	gfortran -O2 -g -fopenmp -o fortran "$SOURCE.f90"
	predict ./fortran
	holds 'view("objects")[0].rows[0].touched_line == $line' --argjson line "$(marked HEATS f90)"
}

# bats test_tags=measures,slow
@test "a loop that became a jump to memset() is still the one that touched" {
	predict "$PROGRAMS/blaming" tailcall
	holds 'view("objects")[0].rows | max_by(.samples) | .whatif_remote_pct < 5
		and (.touched_line - $line | between(0; 2))' --argjson line "$(marked ZEROES)"
}

# bats test_tags=measures,slow
@test "for a table that all threads read, only copies are advised" {
	predict "$PROGRAMS/blaming" table
	holds 'view("processes")[0].rows[0] | .whatif_floor_pct > 25 and .whatif_copy_floor_pct < 10'
	numatop -i data --what-if 2 --summary | head -n 1 >first
	contains first 'a copy for each node'
}
