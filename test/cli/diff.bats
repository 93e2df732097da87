#!/usr/bin/env bats
# Two recordings, before and after.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

SOURCE=$ROOT/test/fixtures/placing.c

# record_placing PROGRAM MODE: into MODE.data, which all tests share.
record_placing() {
	OMP_NUM_THREADS=2 numatop --source timer -s high --objects --summary \
		--record "$BATS_FILE_TMPDIR/$2.data" -- "$1" "$2" 3 >/dev/null
}

# The fix is rebuilt, with every line 7 further down.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	{ printf '\n\n\n\n\n\n\n' && cat "$SOURCE"; } >placing.c
	"${CC:-cc}" -O2 -g -fopenmp -o placing placing.c
	record_placing "$PROGRAMS/placing" serial
	record_placing ./placing parallel
}

# compare BEFORE AFTER ARGUMENT...
compare() {
	numatop --diff "$BATS_FILE_TMPDIR/$1.data" -i "$BATS_FILE_TMPDIR/$2.data" --what-if 2 "${@:3}"
}

@test "a fix is better on the right object and function, across a rebuild that moved their lines" {
	compare serial parallel --format json --view processes,objects,functions >out
	holds 'all(.compared == "whatif_remote_pct" and .rows[0].change == "better")'
	holds 'view("objects")[0].rows[0] | .before.allocated_line == $line and .after.allocated_line == $line + 7
		and .figure_before == .before.whatif_remote_pct and .figure_after == .after.whatif_remote_pct' \
		--argjson line "$(grep -n ALLOCATES "$SOURCE" | cut -d: -f1)"
	holds 'view("functions")[0].rows[0].function == "sum"'
	holds 'rows | all(.change != "worse")'
}

@test "a command's service has its own name, and not numatop's" {
	compare serial parallel --format json --view groups >out
	holds 'rows | length > 0 and all(.group != "numatop")'
}

@test "the rows that are asked for do not change the pairs" {
	compare serial parallel --format json --view objects >out
	compare serial parallel --format json --view objects --sort -weight_pct --rows 1 >>out
	holds '.[1].rows[0] as $row | .[0].rows | any(. == $row)'
}

@test "the way back is worse, and the gate judges the rise" {
	run -3 compare parallel serial --fail-above whatif_remote_pct=10
	[[ $output == *' worse '*'rose by'*placing.c:* ]]
	run -0 compare serial parallel --fail-above whatif_remote_pct=10
	run -0 compare serial serial --fail-above whatif_remote_pct=30
}

@test "a report of a comparison opens with the change" {
	compare serial parallel --format html >out
	contains out '<h1 class="better">'
}

@test "like runs are the same in every view, and short ones unsure" {
	"$PROGRAMS/tool-perfdata" 16000 >long
	"$PROGRAMS/tool-perfdata" -t 8000 >shorter
	"$PROGRAMS/tool-perfdata" 40 >short
	numatop --diff long -i shorter --format json --view processes,functions,nodes >out
	holds 'map(.rows | length) == [4, 4, 2] and (rows | all(.change == "same"))'
	numatop --diff long -i short --format json >out
	holds 'rows | length == 4 and all(.change == "unsure" and .figure_after == null)'
}

@test "a row of one run alone has no figures for the other" {
	"$PROGRAMS/tool-perfdata" -n 3 8000 >three
	"$PROGRAMS/tool-perfdata" 8000 >two
	numatop --diff three -i two --format json --view nodes >out
	holds 'rows | map(select(.node == 2))[0] | .after == null and .figure_before > 0 and .change == "unsure"'
	numatop --diff three -i two --format json --view nodes --columns node,remote_pct >out
	holds 'rows | any(. == {node: 2, remote_pct: null})'
}

@test "the screen's title names no run's pid, and a row of the earlier run alone offers no way in" {
	open_terminal 100x24 "exec \"\$NUMATOP\" --diff $BATS_FILE_TMPDIR/serial.data \
		-i $BATS_FILE_TMPDIR/parallel.data --what-if 2"
	see ' better +placing'
	press j
	see '^Data objects \(what if' ' better .*placing\.c:'
	quit
	"$PROGRAMS/tool-perfdata" -n 3 8000 >three
	"$PROGRAMS/tool-perfdata" 8000 >two
	open_terminal 100x24 'exec "$NUMATOP" --diff three -i two'
	see 'before and after'
	press n
	see 'Enter Detail'
	press End
	see 'unsure' 'Q Quit.* Back +[^E ]'
	quit
}

@test "what cannot be compared gets one line, and no output file is touched" {
	"$PROGRAMS/tool-perfdata" 100 >loads
	echo kept >out
	echo 'These words are no recording, whatever their length.' >words
	fails_with 'do not compare' numatop --diff loads -i "$BATS_FILE_TMPDIR/serial.data" --output out
	fails_with "'words'" numatop --diff words -i loads --output out
	fails_with "'words'" numatop --diff loads -i words --output out
	fails_with "'absent'" numatop --diff absent -i loads --output new
	fails_with 'for use with -i' numatop --diff loads --output out
	fails_with 'no view pages' numatop --diff loads -i loads --view pages --output out
	cp loads earlier
	fails_with '' numatop --diff earlier -i loads --output earlier
	cmp loads earlier
	same "$(<out)" kept
	[[ ! -e new ]]
}
