#!/usr/bin/env bats
# --diff on a function with very many allocations.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "each of 250 like allocations in one function finds its counterpart, 7 lines further down" {
	local blank

	for blank in 0 7; do
		"$ROOT/test/tools/many-allocations" 250 "$blank" >many.c
		cc -O1 -g -o many many.c
		numatop --source timer -s high --objects --summary --record "$blank.data" -- ./many >/dev/null
	done
	numatop --diff 0.data -i 7.data --view objects --format json >out
	holds 'rows | map(select(.before.allocated_line and .after.allocated_line)) |
		length > 200 and all(.after.allocated_line == .before.allocated_line + 7)'
}
