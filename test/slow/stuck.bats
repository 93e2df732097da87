#!/usr/bin/env bats
# The user's -t and signals end numatop whatever it is waiting for. These take its seconds of grace.
# shellcheck disable=SC2016 # Code for inner shells is in single quotes.
# bats file_tags=slow

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

@test "-t, and a single signal, end a summary whose look-up is stuck, and a stalled stderr is left" {
	local timed signalled stalled
	local summary=("$NUMATOP" --source timer --summary --view functions --interval 0.1)

	cc -shared -fPIC -O1 -o stuck.so "$ROOT/test/fixtures/stuck.c"
	start_mgen -k gather -m 16 -d 20
	spawn env LD_PRELOAD=./stuck.so "${summary[@]}" -p "$LOAD" -t 1 >timed 2>&1
	timed=$PID
	spawn env LD_PRELOAD=./stuck.so "${summary[@]}" -p "$LOAD" >signalled 2>&1
	signalled=$PID
	# Its message about the dump finds no room in the pipe.
	mkfifo pipe
	exec 5<>pipe
	dd if=/dev/zero of=pipe bs=4096 oflag=nonblock conv=notrunc 2>/dev/null || true
	spawn "$NUMATOP" --interval 0.05 -d /dev/full -- sh -c 'echo $$ >job.pid; exec sleep 600' 2>pipe >/dev/null
	stalled=$PID

	wait_until test -e stuck
	wait_until test -s job.pid
	kill -TERM "$signalled" "$stalled"
	reap "$timed"
	reap "$signalled"
	reap "$stalled" || true
	for file in timed signalled; do
		contains "$file" "^ *$LOAD "
		contains "$file" 'too long to look up'
	done
	has_ended "$stalled"
	has_ended "$(<job.pid)"
}
