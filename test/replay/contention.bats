#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables too.
# Samples that are lost, throttled, or taken by another user of the hardware.

load replay

setup_file() {
	play zen4 -- starved overflow throttled second_user
}

@test "counters that never run are null, and the rest works" {
	scene zen4 starved
	expect timer 'rows("mgen") | map(.rma, .lma, .cpi) | unique | is([null])'
	is_remote timer mgen
}

@test "IBS estimates stand in for counters that never run" {
	scene zen4 starved
	expect ibs 'rows("mgen") | map(select(.remote > 0))
		| (map(.cpi) | unique | is([null])),
		  (map(.rma > 0 and (.estimated | contains(["rma"]))) | unique | is([true]))'
	is_remote ibs mgen
}

@test "samples lost to a full ring are shown, and counts are corrected" {
	scene zen4 overflow
	expect report '(total(.samples.lost) | above(0)), noted("\\(lost samples\\)"),
		(map(.samples.coverage_pct) | min | between(0; 50))'
	fills_are_true report mgen rma 25
}

@test "throttling is shown, and counts are corrected" {
	scene zen4 throttled
	expect report '(total(.samples.throttled) | above(0)), noted("\\(throttling\\)")'
	fills_are_true report mgen rma 25
}

@test "a second IBS user is shown, and counts are corrected" {
	scene zen4 second_user
	expect report 'noted("\\(another profiler\\)"),
		(map(.samples.coverage_pct) | median | near(50; 10))'
	is_remote report mgen
	# The two take turns, so each sample stands for two periods. Only the log has those.
	live test -s periods
	[[ -e periods ]] || return 0
	expect report '[., $periods, $periods[1:]] | transpose
		| map(select(.[0].rows[0].remote > 0 and .[1].ibs_op and .[1].ibs_op == .[2].ibs_op)
		      | .[0].rows[0].rma / .[0].rows[0].remote / .[1].ibs_op)
		| median | within(2; 25)' --argjson periods "$(periods_of periods)"
}
