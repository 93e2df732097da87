#!/usr/bin/env bats
# Moving through the time of a recording or a history, on the screen.
# shellcheck disable=SC2016 # Code for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

# 30 s with no date, of two processes, since a remote one is slow to index. Each has
# 250 samples a second, and maps /data/second over /data/first after 15 s.
open_recording() {
	"$PROGRAMS/tool-perfdata" 30000 >data
	mkdir -p index
	open_terminal 80x24 "TMPDIR=${INDEX:-index} exec \"\$NUMATOP\" -i data -p 100,101 $*"
	see 'interval: '
}

# at SECONDS [REGEX]...: the clock shows that interval.
at() {
	see "^$1\\.0 s for 1\\.0 s" "${@:2}"
}

@test "a recording opens whole, and then steps, leaps and goes to its ends" {
	open_recording
	see '^0\.0 s for 30\.0 s, the whole recording' ',\. Step  \[\] Finding  \* Worst  @ Time'
	press ,
	at 29 'at 100% of 30\.0 s' '\^!$' '101 +load1 .* 250 '
	press .
	see '^There is no later interval'
	press '{' Left
	at 8
	press '^' Right '}'
	at 21 PAUSED
	press Space
	see '^2[2-9]\.0 s for 1\.0 s'
	press '$'
	at 29
	same "$(ls index)" ""
	quit
}

@test "the window and the selection outlast a jump, and show the details of that time" {
	open_recording
	press / load1 Enter Down Escape
	eventually has_selected 101
	press @ 25 Enter
	at 25
	eventually has_selected 101
	press l
	at 25 'pid: 101' /data/second
	press @ 10.5 Enter
	at 10 'pid: 101' /data/first
	run -1 grep /data/second screen
	press a .
	see '^10\.0 s for 2\.0 s' 'A returns to single steps'
	press a
	at 11 'pid: 101' /data/first
	press h g '$'
	at 29 '^load1 |  load1 ' GROUP
	quit
}

@test "a time that is none, or outside, gets one line and moves nothing" {
	open_recording --from 20 --to 28
	see ' for 8\.0 s, a part of the recording'
	press '^'
	at 20
	press @ soon Enter
	at 20 '^That is no time\. Give 03:10, .* from the start\.$'
	press @ 50 Enter
	at 20 '^That time is not between 20\.0 s and 28\.0 s\.$'
	press @ 03:10 Enter
	at 20 'so give seconds\.$'
	press @ 25.5 Enter
	at 25 '^Q Quit'
	quit
}

@test "a recording that cannot seek says why, and is still shown" {
	"$PROGRAMS/tool-perfdata" -p 640 >piped
	open_terminal 80x24 'cat piped | "$NUMATOP" -i -'
	see '103 +load3 .* 75\.0'
	press .
	see '^A recording from a pipe cannot seek' '103 +load3 .* 75\.0'
	quit

	INDEX=missing open_recording
	press @
	see '^Cannot make an index in missing\. No such file' '101 +load1 .* 7500 '
	quit
}

clock_has_left() {
	contains screen ' for ' && [[ $(sed -n '2s/ for .*//p' screen) != "$1" ]]
}

@test "a history grows on the screen, stays where it is paused, and has no window that it cannot fill" {
	local first

	start_mgen -k chase -t 1 -n chaser
	spawn "$NUMATOP" --source timer -p "$LOAD" --interval 0.2 --history history.db
	wait_until numatop -i history.db -b
	open_terminal 200x30 'exec "$NUMATOP" -i history.db'
	see 'HISTORY$' "$LOAD +chaser" '^(HEALTHY|UNKNOWN|FINDINGS): ' 'N Nodes' '^(stall|remote) '
	run -1 grep -E 'Chains|Objects' screen
	first=$(sed -n '2s/ for .*//p' screen)
	eventually clock_has_left "$first"
	press '^'
	see PAUSED 'at [1-9]?[0-9]% of '
	first=$(sed -n '2s/ for .*//p' screen)
	see "^$first for .* of ([3-9]|[1-9][0-9]+)\\.[0-9] s"
	press c
	see '[Hh]istory'
	quit
}

@test "a history that no writer had when it was opened is followed once one comes" {
	local first

	numatop --source timer -p $$ -n 2 --interval 0.1 --history history.db
	# As .backup leaves it: with a log, whose files are not there.
	sqlite3 history.db 'PRAGMA journal_mode = WAL' >/dev/null
	open_terminal 80x24 'exec "$NUMATOP" -i history.db'
	see 'HISTORY$' ' for '
	first=$(sed -n '2s/ for .*//p' screen)
	spawn "$NUMATOP" --source timer -p $$ --interval 0.2 --history history.db
	eventually clock_has_left "$first"
	quit
}
