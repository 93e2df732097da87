#!/usr/bin/env bats
# --check on the recordings of advice.bats, whose loads were placed rightly or wrongly on purpose.

load replay

# recording SCENE: unpacks it into the test's folder.
recording() {
	cd "$BATS_TEST_TMPDIR" || return
	tar -xmf "$BATS_TEST_DIRNAME/fixtures/advice/even-$1.tar.xz"
}

# check STATUS ARGUMENT...: into the file "out".
check() {
	local status=0

	"$NUMATOP" --check "${@:2}" >out || status=$?
	echo "status $status"
	((status == $1))
}

fits_a_screen() {
	cat out
	(($(fold -w 80 out | wc -l) < 24))
}

@test "a misplaced load is a finding with its commands, and is healthy after them" {
	recording cause_ibs_misplaced
	check 3 -i ibs.data
	fits_a_screen
	shows out '^FINDINGS: '
	shows out "^1\. misplaced: tool-placed \($(start_of load.truth pid)\) .*by samples"
	shows out "^ +RUN +$(<./command)$"
	shows out '^ +UNDO +migratepages [0-9]+ 0 1$'
	shows out '^ +KEEP +numactl '
	check 0 -i after.data
	fits_a_screen
	shows out '^HEALTHY: '
	shows out '^- tool-placed \([0-9]+\): .* local'
}

@test "every format has the same verdict" {
	local format

	recording cause_ibs_misplaced
	for format in json csv folded prometheus html; do
		check 0 -i after.data --format $format
		mv out "healthy.$format"
		check 3 -i ibs.data --format $format
		mv out $format
	done
	expect json 'map([.verdict, .rows[].cause]) | is([["findings", "misplaced"]])'
	shows csv ',"misplaced",'
	shows folded '^tool-placed;.* [0-9]+$'
	shows html '<h1 class="findings">'
	shows prometheus '^numatop_verdict\{source="ibs",verdict="findings"\} 1$'
	shows prometheus '^numatop_finding_lost_cores\{source="ibs",service="tool-placed",cause="misplaced"\} [0-9]'
	shows healthy.prometheus 'verdict="findings"\} 0$'
	shows healthy.prometheus 'verdict="healthy"\} 1$'
	promtool check metrics <prometheus
}

@test "findings come by cost, and those that are not shown in full are counted" {
	recording ranking
	check 3 -i report.data
	fits_a_screen
	shows out '^1\. [a-z-]+: worker '
	shows out '^2\. [a-z-]+: idler '
	check 3 -i report.data --rows 1
	lacks out idler
	shows out 'add --rows 2'
}

@test "a damaged recording is not called healthy" {
	recording cause_ibs_misplaced
	head -c -100 after.data >cut.data
	check 1 -i cut.data
	shows out '^UNKNOWN: '
	shows out 'could not be read'
}
