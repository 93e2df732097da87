#!/usr/bin/env bats
# However a run ends, it ends promptly and leaves the terminal as it was.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

@test "batch mode runs with stdin closed or empty, and with no TERM" {
	unset TERM
	brief -n 2 --format json <&- >out
	holds 'length == 2'
	brief -n 2 --format json </dev/null >out
	holds 'length == 2'
}

@test "with stdout and stderr closed, the dump gets nothing that was meant for them" {
	brief -d dump <&- >&- 2>&-
	contains dump '^\*\*\* Monitoring'
	lacks dump 'source timer'
}

@test "a pipe that closes ends the run quietly" {
	set -o pipefail
	numatop --interval 0.05 2>stderr | head -n 1 >text
	contains text source
	numatop --interval 1000 2>>stderr | true
	same "$(<stderr)" ''
}

@test "each signal ends batch mode with status 0" {
	AS=(env --default-signal)
	for signal in INT HUP QUIT TERM PIPE; do
		start_monitor --interval 1000
		kill "-$signal" "$MONITOR"
		reap "$MONITOR"
	done
}

@test "a hangup is ignored under nohup" {
	AS=(nohup)
	start_monitor
	kill -HUP "$MONITOR"
	wait_until holds "length > $(wc -l <out) + 2"
	stop_monitor
}

@test "a signal ends a run whose reader has stalled" {
	is_full() { ! dd if=/dev/zero of=pipe bs=4096 count=1 oflag=nonblock conv=notrunc; }

	mkfifo pipe
	exec 5<>pipe
	wait_until is_full
	spawn "$NUMATOP" --interval 0.01 -d dump >pipe
	wait_until grep -q Monitoring dump
	kill -TERM "$PID"
	reap "$PID"
}

@test "each signal ends the screen with status 0" {
	for signal in INT HUP QUIT TERM PIPE; do
		open_terminal 80x24 'exec env --default-signal "$NUMATOP" --interval 0.1'
		see Monitoring
		kill "-$signal" "$(<pid)"
		exits_with 0
	done
}

@test "Ctrl-C ends the screen" {
	open_screen 80x24 -s low
	press C-c
	exits_with 0
}

@test "the screen ends when its terminal goes away" {
	WITH="trap '' HUP;" open_screen 80x24 --interval 1000
	terminal kill-server
	wait_until has_ended "$(<pid)"
}

@test "-n and -t end the screen" {
	open_terminal 80x24 '"$NUMATOP" -n 2 --interval 0.1 -d dump'
	exits_with 0
	same "$(grep -c '^\*\*\*' dump)" 2
	open_terminal 80x24 '"$NUMATOP" -t 0.2 --interval 1000'
	exits_with 0
}

@test "the screen carries on with stdin closed or empty" {
	for input in '<&-' '</dev/null'; do
		open_terminal 80x24 "\"\$NUMATOP\" -n 3 --interval 0.05 -d dump $input"
		exits_with 0
		same "$(grep -c '^\*\*\*' dump)" 3
	done
}

@test "endless input does not keep the screen from ending" {
	open_terminal 80x24 '"$NUMATOP" -n 2 --interval 0.05 </dev/zero'
	exits_with 0
}

@test "a missing or unknown TERM gets one line, before the dump is emptied" {
	echo precious >dump
	open_terminal 80x24 'env -u TERM "$NUMATOP" -d dump 2>stderr'
	exits_with 1
	same "$(<stderr)" 'numatop: TERM is not set. Set it, or use --batch.'
	open_terminal 80x24 'TERM=nonsense "$NUMATOP" -d dump 2>stderr'
	exits_with 1
	contains stderr "Unknown terminal 'nonsense'"
	same "$(<dump)" precious
}

@test "no key is lost while the screen redraws" {
	open_screen 80x24 --interval 0.01 -d dump
	for _ in 1 2 3 4 5; do
		press -l "$(printf 'nbih%.0s' {1..20})"
	done
	quit
	same "$(grep -c 'User hit the key' dump)" 401
}

@test "input that is pending at quit does not reach the shell" {
	open_screen 80x24 -s low
	freeze "$(<pid)"
	press -l $'qpending\n'
	# tmux writes to the terminal before it answers the next request.
	look
	kill -CONT "$(<pid)"
	exits_with 0
	press -l $'later\n'
	wait_until grep -q later leftover
	same "$(<leftover)" later
}

@test "a suspended screen gives the terminal back, and takes it again" {
	open_screen 80x24 -s low
	press C-z
	wait_until is_stopped "$(<pid)"
	wait_until is_restored
	kill -CONT "$(<pid)"
	see Monitoring
	press n
	see 'Node Overview'
	quit
}

@test "a full disk under the dump ends the screen with its reason in view" {
	open_terminal 80x24 '"$NUMATOP" --interval 0.05 -d /dev/full'
	exits_with 1
	see "Cannot write to '/dev/full'"
}

@test "under the screen, a command's output follows the run and its status is ours" {
	open_terminal 80x24 '"$NUMATOP" -- sh -c "echo said; echo warned >&2; exit 5"'
	exits_with 5
	see '^said$' '^warned$'
}

@test "timeout ends a screen that it has started in the background" {
	# shellcheck disable=SC2016 # The terminal's shell expands it.
	open_terminal 80x24 'timeout 1 "$NUMATOP" --source timer; exit $?'
	exits_with 124
}
