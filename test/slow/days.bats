#!/usr/bin/env bats
# bats file_tags=slow
# The rules of --auto on a simulated machine, beside the same days with nothing done.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

setup_file() {
	"$PROGRAMS/tool-days" 1000 >"$BATS_FILE_TMPDIR/days"
}

# at_most LIMIT FILTER: the filter gets the list of all days, and gives a number.
at_most() {
	local figure

	figure=$(jq -s "def of(\$temper): map(.services[] | select(.temper == \$temper));
		def mean(f): map(f) | add / length; $2" "$BATS_FILE_TMPDIR/days")
	echo "$2: $figure, and at most $1"
	jq -ne "$figure | type == \"number\" and . <= $1"
}

@test "what can be mended is, and what was local stays so" {
	same "$(wc -l <"$BATS_FILE_TMPDIR/days")" 1000
	at_most -40 'of("steady") | mean(.remote_pct - .untouched_pct)'
	# A neighbour that changes during the trial costs it a step, and then a long wait.
	at_most 10 'of("steady") | map(.remote_pct) | max'
	at_most 0 'of("steady") | map(select(.untouched_pct < 5).steps) | max'
	at_most -40 'of("shifts") | mean(.remote_pct - .untouched_pct)'
	at_most -5 'of("restless") | mean(.remote_pct - .untouched_pct)'
}

@test "it settles, however fast the load changes and however wrong the advice is" {
	at_most 0 'of("steady") | map(.late_steps) | max'
	at_most 10 'map(.services[].vain_steps) | max'
	at_most 2 'of("shared") + of("crowds") | map(.late_steps) | max'
	at_most 2 'of("restless") | map(select(.stay_s | max < 60).late_steps) | max'
}

@test "it keeps to its budget" {
	at_most 0 'map(.overdraft_mib) | max'
}

# A load that changes back during a move makes that move a loss, and nothing can foresee it.
@test "no day is worse than with nothing done, but for the steps themselves" {
	at_most 0 'map(.services[] | select(.temper != "restless") | .remote_pct - .untouched_pct) | max'
	at_most 0.2 'of("restless") | map(.remote_pct - .untouched_pct) | max'
	at_most 0.1 'map(.swapping_pct) | max'
}
