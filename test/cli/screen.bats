#!/usr/bin/env bats
# The screen as a user sees it.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

# start_pair [MGEN OPTION]...: a sleeper, then a process that chases pointers. Sets SLEEPER, CHASER and SCOPE.
start_pair() {
	start_mgen -k sleep -m 1 -n sleeper
	SLEEPER=$LOAD
	start_mgen -k chase -t 1 -n chaser "$@"
	CHASER=$LOAD
	SCOPE=$SLEEPER,$CHASER
}

# The address of one of the latest mgen's buffers, as the screen writes it.
address() {
	printf '%X' "$(buffer_start "$1")"
}

COLOUR=$'\e\\[([0-9]+;)*[34][0-7][;m]'

@test "the header gives the source, each node, the sample counts, the CPUs and NUMA balancing" {
	start_pair
	open_screen 80x24 -p "$SCOPE"
	see '^numatop +timer: time at memory instructions' \
		'^N(ode )?[0-9]+ +(CPU|cpu)\[[| ]*[0-9]+%\] mem(ory)?\[.*\] (stall|r\.stall|r\.st)\[.*\]' \
		'^[1-9][0-9]* samples: [1-9][0-9]* memory, [0-9]+ unresolved, 0 lost' \
		"CPUs [1-9][0-9]*/$(getconf _NPROCESSORS_ONLN)" 'balancing (on|off|unknown)' \
		'^Monitoring 2 processes and 3 threads \(interval: 0\.2s\)' '^Q Quit'
	quit
}

@test "the home window has each process's figures, the busiest first" {
	start_pair -m 256 -p 0
	open_screen 80x24 -p "$SCOPE"
	eventually rows_are "$CHASER" "$SLEEPER"
	eventually cell_near "$CHASER" STALL% 100 10
	eventually cell_near "$SLEEPER" CPU% 0 0
	see "^ *$CHASER chaser " "^ *$SLEEPER sleeper .* -"
	quit
}

@test "with one node the screen says so" {
	needs_one_node
	start_pair
	open_screen 80x24 -p "$SCOPE"
	see '^One node' 'a miss costs [1-9][0-9]{1,2} ns'
	lacks screen 'MISS\(ns\)|R\.STALL%'
	eventually cell_near "$CHASER" REMOTE% 0 0
	quit
}

@test "columns that the source cannot fill are hidden, however wide the terminal" {
	open_screen 200x50 -p $$
	see 'PID +PROC .*STALL%.*MEMTIME%'
	lacks screen 'LAT\(ns\)'
	if [[ ! -e /sys/bus/event_source/devices/cpu ]]; then
		lacks screen 'RMA|LMA|CPI'
	fi
	quit
}

# bats test_tags=slow
@test "background notes leave the header for the help, by time or once that has been opened" {
	needs_one_node
	open_screen 80x24 -p $$
	see '^One node'
	press '?'
	see '^Notes' '^One node'
	press Escape
	see '^Monitoring .* \?: [1-9] notes?$'
	eventually lacks screen '^One node'
	quit

	open_screen 80x24 -p $$
	PATIENCE=$((${PATIENCE:-60} + 10)) see '^Monitoring .* \?: [1-9] notes?$'
	eventually lacks screen '^One node'
	quit
}

@test "a wide terminal has command lines, and offers no key that the timer cannot serve" {
	start_mgen -k sleep -m 1 -n sleeper
	open_screen 200x50 -p "$LOAD" -d dump
	see ' COMMAND' "^ *$LOAD sleeper .* /" 'F Code' 'T Threads'
	lacks screen 'V Levels|E Cache'
	press '?'
	see 'either case' '^V +Levels: which cache .* Not available'
	press Escape
	see '^Monitoring 1 process'
	press Enter t
	see '^Monitoring all threads in "sleeper"'
	press v
	see 'The timer cannot tell'
	quit
	lacks dump COMMAND
}

@test "idle processes are left off the whole machine's screen, but not out of the dump" {
	local test=$BASHPID

	has_dumped() { (($(grep -c '^\*\*\*' dump) >= $1)); }
	# The dump's latest table has more rows than the screen counts.
	dump_has_more() {
		local active dumped

		active=$(sed -nE 's/^Monitoring .*; ([0-9]+) active.*/\1/p' screen)
		dumped=$(awk '/^\*\*\*/ { rows = 0 } $1 ~ /^[0-9]+$/ { rows++ } END { print rows }' dump)
		((active > 0 && dumped > active))
	}

	# These wake for a moment now and then, and end with the test.
	for _ in {1..8}; do
		tail -f -s 0.5 --pid "$test" /dev/null >/dev/null 2>&1 3>&- &
		disown
	done
	open_screen 80x24 --interval 1 -d dump
	see '^Monitoring .*; [0-9]+ active'
	# Both hold still once the screen is paused.
	wait_until has_dumped 3
	press Space
	see PAUSED
	eventually dump_has_more
	quit
}

@test "a comparison keeps its order on the digit keys, and says which windows it is not in" {
	"$PROGRAMS/tool-perfdata" -gt 640 >data
	open_terminal 80x24 'exec "$NUMATOP" --diff data -i data'
	see 'LATER RUN' '^REMOTE% before and after' '\*WEIGHT% +BEFORE .* CHANGE PROC' ' load3$'
	press 1 Enter
	see '^This window shows the later run alone'
	press b
	see '\*WEIGHT% .* PROC'
	press f
	see '\*WEIGHT% .* FUNCTION'
	quit
}

@test "a larger terminal gets more columns and rows, and a smaller one gives them back" {
	# has_size LINES: the key bar is on the last line, and rows fill the space above it.
	has_size() {
		same "$(wc -l <screen)" "$1" &&
			tail -n 1 screen | grep -q Quit && tail -n 4 screen | grep -q ' sleeper '
	}
	titles() { table | head -n 1 | wc -w; }
	has_more_titles() { (($(titles) > $1)); }
	local narrow

	start_sleepers 60
	open_screen 80x24 -p "$SCOPE" -d dump
	eventually has_size 24
	resize 200x50
	eventually has_size 50
	resize 80x24
	eventually has_size 24
	quit
	same "$(grep -c ' sleeper ' dump)" $((60 * $(grep -c '^\*\*\*' dump)))

	open_screen 80x24 --view nodes
	see MEM.FREE
	narrow=$(titles)
	resize 200x50
	eventually has_more_titles "$narrow"
	quit
}

@test "a terminal that is too small gets a notice until it grows" {
	open_terminal 79x24 '"$NUMATOP" --interval 0.2'
	see '^Terminal size is too small\.' '80x24'
	resize 80x24
	see '^Monitoring'
	resize 80x23
	see 'too small'
	resize 2x2
	resize 100x30
	see '^Monitoring'
	quit
}

@test "the screen has colour, unless NO_COLOR is set or the terminal has none" {
	open_screen 80x24 -p $$
	STYLED=1 see "$COLOUR"
	quit
	for setting in NO_COLOR=1 TERM=vt100; do
		WITH=$setting open_screen 80x24 -p $$
		wait_until has_selected $$
		lacks screen "$COLOUR"
		quit
	done
}

@test "Enter leads from a process through its nodes and threads to one thread, and B leads back" {
	local worker

	start_pair
	worker=$(mgen_says tid)
	open_screen 80x24 -p "$CHASER"
	press Enter
	see "^Monitoring the process \"chaser\" \($CHASER\)"
	eventually cell_near 0 MEMTIME% 100 10
	press Enter
	see "^Monitoring all threads in \"chaser\" \($CHASER\)"
	eventually rows_are "$worker" "$CHASER"
	eventually cell_near "$worker" MEMTIME% 100 10
	wait_until has_selected "$worker"
	press Enter
	see "^Monitoring the thread $worker in \"chaser\""
	press b
	see '^Monitoring all threads'
	press b
	see '^Monitoring the process'
	press b b
	see '^Monitoring 1 process'
	quit
}

@test "L shows the selected process's areas, and T its threads" {
	start_pair
	open_screen 80x24 -p "$CHASER" -s high
	press l
	see "^Monitoring memory areas \(pid: $CHASER," "$(address local) +16M " "$(address remote) +16M "
	eventually cell_near "$(address local)" ACCESS% 75 10
	eventually cell_near "$(address remote)" ACCESS% 25 10
	press h t
	see "^Monitoring all threads in \"chaser\"" "^ *$(mgen_says tid) worker0 "
	quit
}

@test "N shows the nodes and Enter one of them, in upper case too, and H goes home" {
	local node=/sys/devices/system/node/node0 size

	size=$(awk '/MemTotal/ { printf "%.1fG", $4 / 2 ^ 20 }' $node/meminfo)
	open_screen 200x50 -p $$
	press N
	see '^Node Overview' "^ *0 .* $size "
	press Enter
	see '^Node0 information' "^MEM total: +$size" "^CPU: +$(grep -oE '^[0-9-]+' $node/cpulist)"
	press H
	see '^Monitoring 1 process'
	press Q
	exits_with 0
}

@test "Up and Down move the selection, which stops at the ends and decides what opens" {
	start_sleepers 3
	open_screen 80x24 -p "$SCOPE"
	# No samples and no ratio: these rows tie, and so are in the order of their pids.
	press 3
	see '\*(REMOTE%|RMA/LMA)'
	eventually rows_are "${SLEEPERS[@]}"
	press Up Down
	wait_until has_selected "${SLEEPERS[1]}"
	press Down Down Down
	wait_until has_selected "${SLEEPERS[2]}"
	press Up Enter
	see "^Monitoring the process .* \(${SLEEPERS[1]}\)"
	quit
}

@test "the digits sort the home window, and the dump marks the original's column" {
	local key
	local titles=('' 'RMA\(K\)' 'LMA\(K\)' RMA/LMA CPI CPU%%)

	open_screen 80x24 -p $$ -d dump --interval 1000
	for key in 1 2 3 4 5; do
		press "$key"
	done
	press i
	quit
	for key in 1 2 3 4 5; do
		grep -A 3 "key '$key'" dump >after
		contains after "\*${titles[key]}"
	done
	grep -A 3 "key 'i'" dump >after
	contains after 'PID +PROC +RPI\(K\) +LPI\(K\) +RMA/LMA +CPI +\*CPU%%'
}

@test "sorting by local accesses and by CPU give different orders" {
	local adder

	needs_one_node
	[[ ! -e /sys/bus/event_source/devices/cpu ]] || skip "core counters decide the order here"
	start_mgen -k alu -m 1 -t 2
	adder=$LOAD
	start_mgen -k chase -d 10
	open_screen 80x24 -p "$adder,$LOAD"
	press 2
	see '\*LOCAL'
	eventually rows_are "$LOAD" "$adder"
	press 5
	see '\*CPU%'
	eventually rows_are "$adder" "$LOAD"
	quit
}

@test "R ends a long interval now" {
	start_mgen -k sleep -m 1 -n "late$BASHPID"
	open_screen 80x24 -p "late$BASHPID" --interval 1000
	see '^Monitoring 1 process'
	start_mgen -k sleep -m 1 -n "late$BASHPID"
	press r
	see '^Monitoring 2 processes' "^ *$LOAD late"
	quit
}

@test "a watched process that exits is said to have" {
	start_mgen -k chase -m 1
	open_screen 80x24 -p "$LOAD"
	press Enter
	see '^Monitoring the process'
	kill "$LOAD"
	reap "$LOAD"
	see "Exited.*\($LOAD\)"
	press h
	see '^Monitoring 0 processes'
	quit
}

@test "--view chooses the first window, and takes only one" {
	open_screen 80x24 --view nodes
	see '^Node Overview'
	quit
	open_terminal 80x24 '"$NUMATOP" --view nodes,areas'
	exits_with 1
	see 'one --view'
}

@test "-b prints text on a terminal too" {
	open_terminal 200x50 '"$NUMATOP" -b -n 1 --interval 0.05 -p $$'
	exits_with 0
	see '^Monitoring 1 process'
	lacks screen 'Quit|LAT\(ns\)'
}

@test "the dump marks each key as the original does, and follows the window" {
	open_screen 80x24 -p $$ -d dump --interval 1000
	press Down Up N Enter
	quit
	same "$(sed -nE "s/^<-- User hit the key '.+' \(ascii = ([0-9]+)\) -->\$/\1/p" dump | xargs)" \
		'2 3 110 13 113'
	contains dump "^<-- User hit the key 'n' \(ascii = 110\) -->\$"
	same "$(grep '^\*\*\*' dump | cut -d ' ' -f 2,3 | xargs)" \
		'Monitoring 1 Node Overview Node0 information'
}
