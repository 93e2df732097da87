#!/usr/bin/env bats
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# The two promises, against the release itself:
# 1. Its flags, keys, exit statuses, columns, JSON keys and metric names keep working.
# 2. Stored recordings open whole, with the same counts.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/../cli/screen.bash"
# shellcheck source=test/compat/compare.bash
source "$BATS_TEST_DIRNAME/compare.bash"

FIXTURES=$ROOT/test/fixtures
# What any source fills on one node.
BASIC_VIEWS=(processes threads areas functions callchains nodes matrix)

generate() {
	"$PROGRAMS/tool-perfdata" "$@" >data
}

# Two processes, one with threads and deep stacks, to the file "data".
record() {
	local first

	start_mgen -k gather -m 16 -t 2 -D 3 -n gatherer
	first=$LOAD
	start_mgen -k scatter -m 4 -n scatterer
	start_monitor -p "$first,$LOAD" -s high --record data "$@"
	wait_until holds "length >= 3 and ([rows($first), rows($LOAD) | total(.samples)] | min >= 50)"
	stop_monitor || (($? == 143))
	kill -KILL "$first" "$LOAD"
}

@test "the stored recording of one node replays as in the release" {
	needs_release
	fills "$FIXTURES/version1.data" "${BASIC_VIEWS[@]}"
	replays_alike "$FIXTURES/version1.data" 0.01
}

@test "so does the one of two nodes, which has IBS, counters and something in every view" {
	needs_release
	xz -d <"$FIXTURES/two-nodes.data.xz" >data
	fills data "${VIEWS[@]}"
	numatop -i data --format json --view advice >out
	holds 'rows | map(.comm) == ["far"]'
	replays_alike_but_for_sharer data 1
}

@test "a fresh recording replays as in the release" {
	needs_release
	record
	fills data "${BASIC_VIEWS[@]}"
	replays_alike data 0.2
	prints_alike folded -i data --weight all
	contains new.out '^gatherer;.*;gather [0-9]+$'
}

@test "so does one that the release makes, with stacks to unwind" {
	needs_release
	NUMATOP=$RELEASE record --call-graph dwarf
	fills data "${BASIC_VIEWS[@]}"
	every_output_alike -i data
}

@test "so does a file of perf's, with remote accesses, threads and losses" {
	needs_release
	generate -gtlz 640
	fills data "${BASIC_VIEWS[@]}" levels pages advice
	replays_alike data 0.25
	prints_alike json -i data -p 101,load3 --interval 0.1 -n 2 --view processes,areas,nodes
}

@test "so do the recordings from real machines, or they are refused as they were" {
	local file outside=$ROOT/../shared/data/recordings

	needs_release
	[[ -d $outside ]] || skip "needs the recordings from real machines"
	for file in "$outside"/*.data; do
		[[ -f $file ]]
		alike json -i "$file" --format json \
			--view "$(IFS=, && echo "${BASIC_VIEWS[*]}"),levels,pages,advice"
		# Lines that are contended within one node have been added.
		run_into old "$RELEASE" -i "$file" --format json --view sharing
		run_into new "$NUMATOP" -i "$file" --format json --view sharing
		jq -ne --slurpfile old old.out --slurpfile new new.out 'def uses: [.[].rows[] | [.addr, .offset, .tid, .samples]];
			($old | uses) - ($new | uses) == []'
	done
}

# values_for ARGUMENT: what to try for an argument as --help gives it.
values_for() {
	case $1 in
	*'|NAME'*) echo 1 init 1,init ;;
	*'|'*) echo "${1//|/ }" ;;
	PATH) echo / ;;
	N | SECONDS | CYCLES | MIB) echo 128 ;;
	FILE | DIR) echo . ;;
	*) fail "No value is known for $1" ;;
	esac
}

@test "every flag in the release's help is accepted, with each of its choices" {
	local flag argument value choices tried=0

	needs_release
	local -A named=([--view]=${VIEWS[*]} [--group]='comm cgroup container'
		[--format]='text json csv folded prometheus' [--weight]='remote local all latency'
		[--source]='auto ibs ibs-fetch pebs timer')
	"$RELEASE" --help | grep -E '^ +-' >lines
	sed -E 's/^ +((-., )?-[^ ]+( [^ ]+)?).*/\1/; s/^(-.), (--[^ ]+)(.*)/\1\3\n\2\3/' lines >flags
	echo '-o FILE' >>flags
	while read -r flag argument; do
		choices=${named[$flag]-$([[ -z $argument ]] || values_for "$argument")}
		for value in ${choices:-''}; do
			# Flags are read to the end before --version takes effect.
			numatop "$flag" ${value:+"$value"} --version >out || fail "Refused: $flag $value"
			contains out '^numatop [0-9]'
		done
		tried=$((tried + 1))
	done <flags
	((tried > $(wc -l <lines)))
	fails_with Unrecognized numatop --no-such-flag --version
}

@test "exit statuses are those of the release" {
	local expected words live='--source timer --interval 0.05 --output log'

	needs_release
	generate -p 640
	head -c 9000 data >short
	echo 'exit 7' >seven
	echo 'kill -TERM $$' >killed
	while read -r expected words; do
		# shellcheck disable=SC2086 # The words are meant to split.
		alike text $words
		same "$words: $(<new.status)" "$words: $expected"
	done <<-END
		0 -i short
		0 $live -n 1
		0 $live -t 0.1
		7 $live -- sh seven
		143 $live -- sh killed
		1 $live -- ./absent
		1 --no-such-flag
		1 -s never
		1 -l 3
		1 -t 0
		1 -d
		1 --view nothing
		1 -i absent
		1 -i seven
		1 -i data -p 1
		1 -i data --output /dev/full
		1 -i data --format csv --view nodes,matrix
	END
}

# The figures of two live runs differ, and their names do not.
@test "a live run and --probe have the release's JSON keys and metric names" {
	local side keys='[paths | map(strings) | join(".")] | unique[]'
	local -A program

	needs_release
	program=([old]=$RELEASE [new]=$NUMATOP)
	start_mgen -k gather -m 16
	for side in old new; do
		NUMATOP=${program[$side]} numatop --probe --format json | jq -r "$keys" >"$side.names"
		NUMATOP=${program[$side]} start_monitor -p "$LOAD" --view "$(IFS=, && echo "${BASIC_VIEWS[*]}")"
		wait_until holds 'map(select(.rows != []).view) | unique | length == 7'
		stop_monitor || (($? == 143))
		figure '.[] | .view as $view | keys[], "rows." + (.rows[0] // {} | keys[]) | "\($view).\(.)"' \
			>>"$side.names"
		NUMATOP=${program[$side]} brief -p "$LOAD" --interval 0.5 --format prometheus \
			--view processes,nodes,matrix | grep '^# TYPE' >>"$side.names"
	done
	same "$(comm -23 <(sort -u old.names) <(sort -u new.names))" ''
}

has_dumped() {
	(($(grep -c '^\*\*\* .*interval: ' "$1") >= $2))
}

# tour NAME PROGRAM KEY...: each key opens or sorts a window, which adds it to NAME.dump.
tour() {
	local key windows=1

	NUMATOP=$2 open_terminal 200x50 "exec \"\$NUMATOP\" -i data -d $1.dump"
	wait_until has_dumped "$1.dump" $windows
	for key in "${@:3}"; do
		press "$key"
		wait_until has_dumped "$1.dump" $((++windows)) || fail "No window after the key $key"
	done
	quit
}

@test "keys open the windows that they open in the release" {
	local keys=(1 2 3 4 5 i b Enter Enter Enter l b b b l d b c h f Enter h c h n Enter h m h v h w p h g g g g)

	needs_release
	generate -gt 640
	tour old "$RELEASE" "${keys[@]}"
	tour new "$NUMATOP" "${keys[@]}"
	keeps text old.dump new.dump
}

# edited FORMAT SED-SCRIPT: whether the output is kept once the script has changed it.
edited() {
	"$RELEASE" -i data --format "$1" >old
	sed -E "$2" old >new
	! cmp -s old new || return 2
	COMPAT_EXACT=${EXACT-} keeps "$1" old new
}

@test "the comparison passes additions, and fails losses and changes" {
	needs_release
	generate -g 64
	edited json 's/"pid":/"new":1,&/g; s/"lost":/"new":1,&/'
	edited csv 's/\r/,new\r/'
	edited text '/^ +(PID|10[0-3]) /s/$/ NEW/'
	edited prometheus '1i numatop_new 1'
	EXACT=1 run -1 edited csv 's/\r/,new\r/'

	run -1 edited json 's/"cpi":null,//'
	run -1 edited json 's/"local":8,/"local":9,/'
	run -1 edited json 's/"rows":\[\{[^}]*\},/"rows":[/'
	run -1 edited json 'p'
	run -1 edited csv 's/^/new,/'
	run -1 edited csv '2s/\r/,new\r/'
	run -1 edited csv '$d'
	run -1 edited text 's/^ +(PID|10[0-3]) / NEW&/'
	run -1 edited text '/^ +100 /s/$/ more/'
	run -1 edited text '/^ +101 /d'
	run -1 edited text 's/64 samples/65 samples/'
	run -1 edited prometheus 's/numatop_samples_total/numatop_sample_total/'
	run -1 edited prometheus 's/ 64$/ 65/'
	run -1 edited folded '1s/$/0/'
}
