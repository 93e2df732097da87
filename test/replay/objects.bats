#!/usr/bin/env bats
# Data objects with IBS, and --what-if against the remote share on two nodes.
# shellcheck disable=SC2016 # jq has variables too.

load replay

setup_file() {
	play even -- objects 'placing '{serial,parallel,shared} fix
}

# The last interval ends early, and the two before it come after the load has filled its memory.
STEADY='def steady($name): view($name)[-3:-1];'

@test "each object has its lines, its field and its share of the load's time" {
	local object

	scene even objects
	for object in first second nodes particles; do
		expect report "$STEADY"'steady("objects") | map(.rows[] | select(.allocated_line == $allocated))
			| (map(.touched_line) | unique | is([$touched])), (mean(.access_pct) | near($share; 5))' \
			--argjson allocated "$(line_of allocates_$object)" \
			--argjson touched "$(line_of touches_$object)" \
			--argjson share "$(sed -n 's/^shares //p' said | jq ".$object")"
	done
	expect report "$STEADY"'steady("fields")[0].rows[:3] | map("\(.type).\(.field)") | sort
		| is(["struct cell.link", "struct node.next", "struct particle.partner"])'
}

@test "--what-if 2 gives the remote share that two nodes have" {
	local case

	for case in serial:50 parallel:0 shared:50; do
		scene even "placing ${case%:*}"
		expect report 'view("processes")[-2].rows[0] | .remote_pct as $measured
			| (.whatif_remote_pct | near($measured; 5)), (.remote_pct | near($layout; 20))' \
			--argjson layout "${case#*:}"
	done
}

@test "so it does from a run on this machine" {
	local mode

	needs_all_tests
	for mode in serial parallel shared; do
		OMP_NUM_THREADS=2 "${BUILD:-build}/numatop" --format json -s high --what-if 2 --interval 600 \
			--output "$BATS_TEST_TMPDIR/host" -- "${BUILD:-build}/placing" $mode 3
		expect "$BATS_FILE_TMPDIR/even/placing_$mode/report" \
			'view("processes")[-3:-1] | map(.rows[0]) | mean(.remote_pct) | near($supposed; 5)' \
			--argjson supposed "$(jq '.rows[0].whatif_remote_pct' "$BATS_TEST_TMPDIR/host")"
	done
}

@test "the advice and the hot pages name the object, and the line to change" {
	local allocated touched

	scene even 'placing serial'
	allocated=$(line_of allocates_table) touched=$(line_of touches_table)
	expect report 'all_rows("advice")[-1] | (.cause | is("first-touch")), (.evidence | check(test($text); $text))' \
		--arg text "128M allocated at placing.c:$allocated. It was first touched on node 0, at placing.c:$touched"
	expect report 'view("pages")[-2].rows[:10] | map(.object) | check(index($line); $line)' \
		--arg line "placing.c:$allocated"
}

gate_tells_them_apart() {
	shows serial.gate "above 20.*placing.c:$(line_of allocates_table), first touched at placing.c:$(line_of touches_table)"
	shows serial.gate '^exit 3$'
	[[ ! -s parallel.gate ]]
	shows serial.html 'data-key="cause">first-touch<'
}

@test "the gate fails the bug and passes its fix, which is better on the right object and function" {
	local allocated mode

	scene even fix
	allocated=$(line_of allocates_table)
	live gate_tells_them_apart
	for mode in serial parallel; do
		"$NUMATOP" -i $mode.data --fail-above remote_pct=20 --format html >$mode.html 2>$mode.gate ||
			echo "exit $?" >>$mode.gate
	done
	gate_tells_them_apart
	"$NUMATOP" --diff serial.data -i parallel.data --format json --view objects,functions >report
	expect report 'all_rows("objects") | map(select(.object == $object).change) | is(["better"])' \
		--arg object "placing.c:$allocated"
	expect report 'all_rows("functions") | map(select(.function == "sum").change) | is(["better"])'
}
