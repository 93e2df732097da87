#!/usr/bin/env bats
# Searching, sorting, paging, the mouse and the other keys that every list has.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

# mouse BUTTON COLUMN LINE: 0 is the left button and 65 the wheel downwards; places count from 1.
mouse() {
	local bytes

	read -ra bytes <<<"$(printf '1b 5b 4d %x %x %x' $((32 + $1)) $((32 + $2)) $((32 + $3)))"
	press -H "${bytes[@]}"
	(($1 > 0)) || press -H "${bytes[@]:0:3}" 23 "${bytes[@]:4}"
}

# click TEXT: where it first stands on the screen.
click() {
	local place

	eventually grep -qF -- "$1" screen
	read -ra place <<<"$(awk -v text="$1" 'index($0, text) { print index($0, text), NR; exit }' screen)"
	mouse 0 "${place[@]}"
}

starts_with() {
	same "$(table | awk 'NR == 2 { print $1 }')" "$1"
}

@test "a long list is paged, sorted, searched and clicked" {
	local page

	start_sleepers 40
	open_screen 80x24 -p "$SCOPE" --interval 1000
	click PID
	see '\*PID'
	eventually starts_with "${SLEEPERS[0]}"
	eventually shows ' sleeper ' '^Q Quit'
	page=$(grep -c ' sleeper ' screen)
	press PageDown
	wait_until has_selected "${SLEEPERS[page]}"
	press End
	wait_until has_selected "${SLEEPERS[39]}"
	press PageUp
	wait_until has_selected "${SLEEPERS[39 - page]}"
	press Home
	mouse 65 1 10
	wait_until has_selected "${SLEEPERS[3]}"

	# The selection stays on its process.
	press -
	eventually starts_with "${SLEEPERS[page + 2]}"
	wait_until has_selected "${SLEEPERS[3]}"
	press Home
	eventually starts_with "${SLEEPERS[39]}"
	press '>'
	see '\*PROC'
	press '<'
	see '\*PID'

	press / x
	see '^Nothing matches' '^Search: x_'
	press BSpace "${SLEEPERS[39]}" Enter
	eventually rows_are "${SLEEPERS[39]}"
	press Escape
	see '^Q Quit'
	press Home
	eventually starts_with "${SLEEPERS[0]}"

	click "${SLEEPERS[2]} sleeper"
	wait_until has_selected "${SLEEPERS[2]}"
	click "${SLEEPERS[2]} sleeper"
	see "^Monitoring the process .*\(${SLEEPERS[2]}\)"
	click Back
	see '^Monitoring 40'

	press g
	see 'by command name' '^sleeper +40 '
	press Enter
	see '^In the group sleeper' "^ *${SLEEPERS[0]} "
	press g
	see 'by cgroup'
	press g
	see 'by container'
	press g
	see 'by service'
	press g
	see 'by user' "^$(id -un) +40 "
	press g
	see 'by pod'
	press g
	see '^Monitoring 40 processes and'
	quit
}

@test "help explains the columns of the window that it is opened from" {
	open_screen 80x24 -p $$ --interval 1000
	press '?'
	see '^Columns' '^PID +Process id' '^REMOTE% +Remote as a share'
	press End
	see '^This run' 'source is timer'
	press x n '?'
	see '^MEM.FREE +Its free memory'
	eventually lacks screen '^PID'
	quit
}

@test "a pause holds the figures, A sums intervals, and an exit leaves the last ones up" {
	has_dumped() { (($(grep -c '^\*\*\*' dump) >= $1)); }
	local name=held$BASHPID first

	start_mgen -k chase -n "$name"
	first=$LOAD
	open_screen 80x24 -p "$name" -s high -d dump
	press Space
	see PAUSED '^Monitoring 1 process'
	start_mgen -k sleep -m 1 -n "$name"
	let_run "$first" 0.3
	press '<'
	see '\*PROC' '^Monitoring 1 process'
	press Space
	see '^Monitoring 2 processes'

	press a
	see ACCUMULATING 'interval: (0\.[6-9]|[1-9][0-9]*\.[0-9])s'
	press / "$first" Enter f
	see "^Functions .*pid: $first" ' chase$'
	kill "$first"
	see '^Exited' ' chase$'
	press a
	wait_until has_dumped $(($(grep -c '^\*\*\*' dump) + 3))
	see '^Exited' ' chase$'
	quit
}
