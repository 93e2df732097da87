#!/usr/bin/env bats
# A slip on the command line costs nothing, and whatever is accepted has an effect.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

mode_of() {
	stat -c %a "$@" | sort -u | xargs
}

@test "an operand is an error that shows the likely intent, and no file is touched" {
	echo precious | tee a.gz >Mk
	fails_with "operand 'gzip'. To run it: numatop --summary -t 1 -- gzip -d a.gz$" \
		numatop --summary -t 1 gzip -d a.gz
	fails_with 'numatop -- make -f Mk$' numatop make -f Mk
	fails_with "numatop -d a.gz -- sh -c 'a b'$" numatop -d a.gz sh -c 'a b'
	fails_with "numatop -p 1,$$ -b$" numatop -p 1 $$ -b
	fails_with 'numatop -p 1$' numatop 1
	fails_with 'numatop --view nodes,matrix$' numatop --view nodes matrix
	fails_with 'numatop -b --view nodes$' numatop -b nodes
	fails_with 'numatop -i a.gz$' numatop a.gz
	fails_with 'give -p postgres. To run it, give -- postgres' numatop postgres
	same "$(cat a.gz Mk)" $'precious\nprecious'
}

@test "a missing dash, value or command makes no file" {
	fails_with 'Give --dry-run' numatop --migrate -p $$ -dry-run
	fails_with 'Give --output=x' numatop -output=x
	fails_with "'--summary' looks like an option" numatop -o --summary
	fails_with "'--' looks like an option" numatop --record -- true
	fails_with 'No command follows' numatop -d dump --
	fails_with '-o is given twice' numatop -o one --output two
	same "$(echo *)" 'stderr stdout'
}

# bats test_tags=slow
@test "shuffled and truncated command lines change no decoy" {
	mkdir decoys
	"$PROGRAMS/tool-perfdata" -g 16 >perf.data
	python3 "$BATS_TEST_DIRNAME/slips.py" "$NUMATOP" decoys perf.data 400
}

@test "an option that would have no effect is refused" {
	local line

	"$PROGRAMS/tool-perfdata" -g 16 >data
	for line in '-s high' --all-cpus '-t 1' '--source timer' '--call-graph fp' '-l 1' '-f log'; do
		# shellcheck disable=SC2086 # The words are meant to split.
		fails_with "${line% *} does not go with -i" numatop -i data $line
	done
	for line in '-p 1' '-t 1' '-n 1' '-d dump' '-o file' '--view nodes' --objects '--source ibs'; do
		# shellcheck disable=SC2086
		fails_with "${line% *} does not go with --probe" numatop --probe $line
	done
	for line in '-s high' --objects '--what-if 2' '--period 1000' '--fail-above stall_pct=1'; do
		# shellcheck disable=SC2086
		fails_with "${line% *} does not go with --source none" numatop --source none $line
	done
	fails_with '-p does not go with --sysroot' numatop --sysroot / --view nodes -p 1
	fails_with 'is for use with --record' brief --record-arguments
	fails_with '--group changes nothing in the view nodes' brief --group comm --view nodes
	fails_with '--what-if shows in' brief --what-if 2 --view areas
	[[ ! -e log && ! -e dump && ! -e file ]]
}

@test "a list that is given twice is one list" {
	brief --format json --view nodes --view processes --columns node --columns pid >out
	holds 'map(.view) == ["nodes", "processes"] and (.[0].rows[0] | keys) == ["node"]'
}

@test "--columns knows the default view of a run with no source, and of its recording" {
	numatop --source none -n 1 --interval 0.05 -p $$ --columns pid,resident --format json --record data >out
	holds '.[0].rows[0] | keys == ["pid", "resident"]'
	numatop -i data --columns pid,resident --format json >out
	holds '.[0].rows[0] | keys == ["pid", "resident"]'
	fails_with "no such key" numatop -i data --columns stall_pct
}

@test "-o is --output, and - is stdout" {
	brief --format json -o out >stdout
	holds 'length == 1'
	brief --format json -o - >out
	holds 'length == 1'
	brief --format prometheus --output - >metrics
	contains metrics '^numatop_interval_seconds'
	brief -d - >dump
	contains dump '^\*\*\* Monitoring'
	lacks dump 'source timer'
	brief -l 1 -f - >log
	contains log 'Sampling with timer'
	[[ ! -e - && ! -s stdout ]]
}

@test "a recording on stdout has nothing else in it" {
	local run=(--source timer --interval 0.05)

	numatop "${run[@]}" --record - -- echo said 2>stderr | numatop -i - --format json >out
	holds '.[0].source == "timer"'
	same "$(<stderr)" said
	# shellcheck disable=SC2094 # That is the slip.
	brief --record data >data
	numatop -i data --format json >out 2>stderr
	holds '.[0].source == "timer"'
	same "$(<stderr) $(mode_of data)" ' 600'
	fails_with 'Only one of' brief --record - --format json
	fails_with 'Only one of' brief --record - -d -
	run -1 brief --record -
	[[ $output == *'stderr would damage'* ]]
}

@test "the file that is read is not written, under any name" {
	"$PROGRAMS/tool-perfdata" -g 16 | tee data >copy
	ln data hard
	ln -s data soft
	fails_with 'both name' numatop -i data -o hard
	fails_with 'both name' numatop -i - -d soft <data
	fails_with 'both name' numatop -i copy --diff data -o data
	fails_with 'both name' brief -o fresh -d ./fresh
	cmp data copy
}

@test "a bounded run keeps its metrics" {
	local bound

	for bound in '-t 0.1' '-n 1' '-- true'; do
		echo old >metrics
		# shellcheck disable=SC2086 # The words are meant to split.
		numatop --source timer --interval 0.05 --format prometheus -o metrics $bound
		contains metrics '^numatop_interval_seconds'
	done
}

@test "a run that fails keeps the old file, and what it wrote beside that" {
	local option code

	start_mgen -k gather -m 16
	for option in -o -d --record; do
		echo precious >file
		code=0
		(ulimit -f 8 && numatop --source timer -s high --interval 0.02 -p "$LOAD" "$option" file \
			>/dev/null 2>stderr) || code=$?
		same "$code $(<file) $(cat file.* | wc -c)" '1 precious 8192'
		contains stderr "What this run wrote is in '$(echo file.part-*)'"
		rm file.part-*
	done
}

@test "a run that is killed before its result leaves the old file, and no other" {
	mkdir folder
	echo precious >folder/file
	start_monitor --summary -o folder/file
	kill -KILL "$MONITOR"
	wait_until has_ended "$MONITOR"
	same "$(cat folder/*) $(ls folder)" 'precious file'
}

@test "only their owner can read our files, even through a descriptor of the old ones" {
	umask 022
	echo old | tee data dump >table
	ln -s table link
	exec 5<data
	brief --record data -d dump -o link --view areas,callchains
	brief --format html -o report
	same "$(mode_of data dump table report)" 600
	contains table 'source timer'
	same "$(cat <&5) $(echo *)" 'old data dump link report table'
	[[ -L link ]]
}

@test "a file in a folder that is not ours is written in place" {
	become_user
	mkdir closed
	"${AS[@]}" touch table
	echo old >table
	mv table closed
	brief -o closed/table
	contains closed/table 'source timer'
	same "$(mode_of closed/table)" 600
}

@test "the metrics can be read by all, and hold no arguments" {
	spawn bash -c 'sleep 600; :' --password=hunter2
	umask 077
	for group in comm service; do
		brief -p "$PID" --group "$group" --format prometheus --view processes,placement -o metrics
		contains metrics '^numatop_group_placement_resident_bytes'
		lacks metrics 'hunter2|0x'
	done
	pkill -P "$PID"
	same "$(mode_of metrics)" 644
}
