#!/usr/bin/env bats
# Whatever happens to numatop, the command that it started runs on and is heard. Only the user ends it.
# shellcheck disable=SC2016 # Code for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

# The script "job" speaks before and after the file "go" appears, and exits with 5.
write_job() {
	cat >job <<-'END'
		echo $$ >job.pid
		seq -f 'before %g' "${1:-1}"
		: >spoke
		until [ -e go ]; do sleep 0.02; done
		echo after
		exit 5
	END
}

ends_with() {
	local code=0

	reap "$PID" || code=$?
	same "$code" "$1"
}

has_no_rings() {
	! grep -q perf_event "/proc/$1/maps"
}

@test "when a file cannot be written, numatop says so at once, stops sampling and waits" {
	local option

	write_job
	for option in --record -d -o; do
		rm -f go spoke
		spawn "$NUMATOP" --source timer --interval 0.02 "$option" /dev/full -- sh job >out 2>stderr
		wait_until contains stderr 'No space left'
		has_no_rings "$PID"
		touch go
		ends_with 5
		contains out '^after$'
	done
	run -1 numatop --source timer --record /dev/full -- sleep 0.3
}

@test "after head has had its line, the command runs on, and its output goes to stderr" {
	write_job
	mkfifo pipe
	spawn grep -m 1 'source timer' pipe >first
	spawn "$NUMATOP" --source timer --interval 0.02 -- sh job >pipe 2>stderr
	wait_until test -s first
	wait_until test -e spoke
	wait_until has_no_rings "$PID"
	touch go
	ends_with 5
	contains stderr '^after$'
}

@test "through a pipe, the command's output is whole, in order, and before the summary" {
	local script='seq 200000; echo warned >&2; echo done'

	numatop --source timer --summary -- sh -c "$script" 2>&1 | cat >out
	cmp <(head -n 200002 out) <(sh -c "$script" 2>&1)
	contains out '^Monitoring'
}

@test "a command whose own output fills head meets the closed pipe as it would alone" {
	numatop --source timer -o table -- yes | head -n 1
	same "${PIPESTATUS[0]}" 141
	numatop --source timer --interval 600 -- yes 2>stderr | head -n 1
	same "${PIPESTATUS[0]} $(<stderr)" '141 '
}

@test "on the screen, input from a pipe or a file is the command's, and keys still work" {
	seq -f 'quick %g' 50000 >input
	open_terminal 80x24 'cat input | "$NUMATOP" -- sh -c "sleep 0.3; exec cat >copy"'
	exits_with 0
	cmp input copy
	open_terminal 80x24 '"$NUMATOP" -- sh -c "cat >copy; : >copied; exec sleep 600" <input'
	wait_until test -e copied
	see Monitoring
	quit
	see 'command had not finished'
	cmp input copy
}

@test "a file that the command uses is not replaced" {
	echo 'echo ran' >script
	fails_with "command uses 'script'" numatop --record script -- sh ./script
	# shellcheck disable=SC2094 # That is the slip.
	fails_with "command uses 'script'" numatop -o script -- sh <script
	fails_with "command uses 'new'" numatop -d new -- cp script new
	same "$(<script)" 'echo ran'
}

@test "-t, -n and a signal still end the command after trouble" {
	local bound

	for bound in '-t 0.3' '-n 10'; do
		# shellcheck disable=SC2086 # The words are meant to split.
		run -1 numatop --source timer --interval 0.03 $bound -d /dev/full -- \
			sh -c 'echo $$ >job.pid; exec sleep 600'
		has_ended "$(<job.pid)"
	done
	write_job
	spawn "$NUMATOP" --source timer --interval 0.02 -d /dev/full -- sh job >out 2>stderr
	wait_until contains stderr 'No space left'
	wait_until test -e spoke
	kill -TERM "$PID"
	ends_with 1
	has_ended "$(<job.pid)"
}

@test "a command that ignores a hangup outlives one" {
	write_job
	AS=(env --default-signal)
	start_monitor -- nohup sh job
	wait_until test -e spoke
	kill -HUP "$MONITOR"
	reap "$MONITOR"
	touch go
	wait_until contains out '^after$'
}

@test "after kill -9 of the screen, the terminal comes back with all of the command's output" {
	write_job
	open_screen 80x24 -- sh job
	wait_until test -e spoke
	# Whoever kills by name finds no other process of ours.
	same "$(pgrep -P "$(<pid)" -f numatop)$(pgrep -P "$(<pid)" numatop)" ''
	kill -KILL "$(<pid)"
	# The shell's word on the kill can come before the terminal is restored, and leave an indent.
	see '^ *before 1$'
	wait_until is_restored
	touch go
	see '^ *before 1$' '^after$'
}

@test "so it is in batch mode, through a pipe" {
	write_job
	mkfifo pipe
	spawn cat pipe >out
	spawn "$NUMATOP" --source timer --objects -- sh job >pipe
	wait_until test -e spoke
	kill -KILL "$PID"
	wait_until has_ended "$PID"
	touch go
	wait_until contains out '^after$'
}

@test "when the command's output can no longer be held, the screen gives way to it" {
	write_job
	touch go
	open_terminal 80x24 'ulimit -f 4; exec "$NUMATOP" --source timer -- sh job 1500'
	exits_with 5
	look -J -S -
	same "$(grep -E '^(before|after)' screen | xargs)" "$(sh job 1500 | xargs)"
}

@test "when numatop runs out of memory, the command runs on" {
	! is_sanitized || skip "a sanitizer has its own allocator"
	cc -shared -fPIC -O1 -o failing.so "$ROOT/test/fixtures/failing.c"
	write_job
	open_terminal 80x24 'LD_PRELOAD=./failing.so FAIL_AT=30000 exec "$NUMATOP" --source timer \
		--interval 0.01 -- env -u LD_PRELOAD sh job'
	exits_with 1
	touch go
	see 'Out of memory' 'before 1$' '^after$'
}

# A look-up of a program's names is stuck once the file "stuck" appears.
stick_lookups() {
	cc -shared -fPIC -O1 -o stuck.so "$ROOT/test/fixtures/stuck.c"
	start_mgen -k gather -m 64
	AS=(env --default-signal LD_PRELOAD=./stuck.so "ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0")
}

@test "a signal ends the report, the gate and the summary while a look-up is stuck" {
	local case

	stick_lookups
	for case in 'INT --format html' 'TERM --fail-above stall_pct=0' 'TERM --summary --view functions'; do
		rm -f stuck
		# shellcheck disable=SC2086 # The words are meant to split.
		spawn "${AS[@]}" "$NUMATOP" --source timer -s high -p "$LOAD" -n 1 --interval 0.5 \
			${case#* } >out 2>stderr
		wait_until test -e stuck
		kill "-${case%% *}" "$PID"
		reap "$PID" || same $? 3
		contains stderr 'too long to look up'
	done
}
