#!/usr/bin/env bats
# Each mistake gets one line that names it, exit status 1, and leaves files alone.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# refused REGEX ARGUMENT...
refused() {
	echo precious | tee dump >log
	fails_with "$1" numatop -d dump -f log "${@:2}"
	same "$(cat dump log)" $'precious\nprecious'
}

@test "an unknown option is named" {
	refused 'Unrecognized option -x' -x
	refused 'Unrecognized option -x' -bx
	refused 'Unrecognized option --nonsense' --nonsense
	refused '--batch=1' --batch=1
}

@test "an option without its value is named" {
	for flag in -s -d -l -f -t -o -n -p --interval --view --format --source --sysroot; do
		refused "$flag needs a value" "$flag"
	done
}

@test "bad values get the original's messages" {
	refused "Invalid sampling_precision 'fast'\." -s fast
	refused 'Invalid log_level 3\.' -l 3
	refused 'Invalid log_level -1\.' -l -1
	refused 'Invalid run time 0\.' -t 0
	refused 'Invalid run time 5s\.' -t 5s
}

@test "--migrate needs a scope and time to look, and its helpers need it" {
	refused '--migrate needs to be told whose pages' --migrate
	refused 'Give -n 3 or more' --migrate -p $$ -n 2
	fails_with '--migrate does not go with -i' numatop --migrate -p $$ -i /dev/null
	refused "--migrate-rate '0'" --migrate -p $$ --migrate-rate 0
	for flag in --dry-run --force --interleave --migrate-rate=5; do
		refused 'for use with --migrate' -p $$ "$flag"
	done
}

@test "--undo takes a scope, a rate and --dry-run, and nothing that watches" {
	for flag in --migrate --summary --probe; do
		fails_with "$flag does not go with --undo" numatop --undo "$flag"
	done
	fails_with '--undo runs no command' numatop --undo -- true
}

@test "a number has to be in range, and all of the argument" {
	for value in 0 -1 '' 1x nan inf 1e99; do
		refused "--interval '$value'" --interval "$value"
		refused "--iterations.*'$value'" -n "$value"
	done
	refused "--iterations.*'1.5'" -n 1.5
}

@test "an unknown view, format or source is named" {
	refused "--view 'nonsense'" --view processes,nonsense
	refused "--view ''" --view processes,
	refused "--format 'xml'" --format xml
	refused "--source 'magic'" --source magic
}

@test "control characters in a bad value stay on the one line" {
	refused 'a\\nb\\x1b' --format $'a\nb\e[2J'
}

@test "a source that does not work here is an error, with its reason" {
	numatop --probe --format json >out
	holds '.[0].sources | any(.name == "ibs" and (.available | not))' || skip "IBS works here"
	refused "--source ibs: ." --source ibs
}

@test "an absent PID or name is named" {
	refused 'No process has PID 4194303' -p 4194303
	refused 'No process has PID 4194303' -p "$$,4194303"
	refused 'No process has PID 0' -p 0
	refused 'No process has PID 99999999999999999999' -p 99999999999999999999
	refused "named 'no-such-name'" -p no-such-name
	refused 'empty' -p "$$,"
}

@test "a thread's id is answered with its process" {
	start_mgen -k sleep -m 1 -t 1
	refused "thread of process $LOAD" -p "$(mgen_says tid)"
}

@test "a command that cannot run is named" {
	refused "Cannot run 'no-such-command'. No such file" -- no-such-command
	touch plain
	refused "Cannot run './plain'. Permission denied" -- ./plain
}

@test "a command is not started after a mistake" {
	refused 'No process has PID' -p 4194303 -- touch ran
	fails_with 'Cannot open' numatop -d absent/dump -- touch ran
	[[ ! -e ran ]]
}

@test "an unwritable file is named, and the other file is neither emptied nor left behind" {
	echo precious >kept
	fails_with "Cannot open 'absent/dump' for dump\." numatop -f kept -d absent/dump
	fails_with "Cannot open 'absent/log' for writing\." numatop -d kept -f absent/log
	fails_with "Cannot open '\.' for writing\." numatop -d fresh -f .
	same "$(<kept)" precious
	[[ ! -e fresh ]]
}

@test "-d and -f are given once each, and name different files" {
	refused '-d is given twice' -d other
	refused '-f is given twice' -f other
	fails_with 'both name' numatop -d dump -f ./dump
	same "$(<dump)" precious
}

@test "options that contradict each other are refused" {
	fails_with 'samples nothing' numatop --sysroot / --view processes
	refused 'runs no command' --probe -- true
	fails_with absent numatop --sysroot absent --view nodes
	fails_with absent numatop --sysroot absent --probe
}

@test "a full disk under the dump is an error" {
	fails_with "Cannot write to '/dev/full'. No space" brief -d /dev/full
}

@test "a dump that outgrows the limit on file size is an error" {
	local code=0

	(ulimit -f 1 && numatop --source timer --interval 0.01 -d dump >/dev/null 2>stderr) || code=$?
	same "$code" 1
	contains stderr "Cannot write to 'dump'. File too large"
}

@test "a full disk under stdout is an error" {
	to_full() { "$@" >/dev/full; }
	fails_with 'Cannot write to stdout' to_full brief
	fails_with 'Cannot write to stdout' to_full numatop --probe
	fails_with 'Cannot write to stdout' to_full numatop --help
}
