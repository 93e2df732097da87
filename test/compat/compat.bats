#!/usr/bin/env bats
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# The two promises, against the golden files of the last release:
# 1. Its flags, keys, exit statuses, columns, JSON keys and metric names keep working.
# 2. The recordings of every release open whole, with the same figures.
# After a wrong result has been corrected, GOLDEN_ACTION=correct changes the cases that had it.

# shellcheck source=test/compat/subjects.bash
source "$BATS_TEST_DIRNAME/subjects.bash"

GOLDEN=$COMPAT/1183a98

# is_kept SUBJECT
is_kept() {
	lay_out "$1"
	"$COMPAT/golden" "${GOLDEN_ACTION:-check}" "$NUMATOP" "$GOLDEN/$1.xz"
}

@test "the stored recording of one node replays as in the release" {
	is_kept version1
}

@test "so does the compressed one, which has names and placement" {
	is_kept version1-compressed
}

@test "so does the one of two nodes, which has IBS, counters and something in every view" {
	is_kept two-nodes
}

@test "so does one that 39aa0cc made, with stacks to unwind" {
	is_kept recorded-by-39aa0cc
	numatop -i data --symfs symfs --format folded --weight all >out
	contains out '^gatherer;.*;gather [0-9]+$'
}

@test "so does one that 1183a98 made" {
	is_kept recorded-by-1183a98
}

@test "so does a file of perf's, with remote accesses, threads and losses" {
	is_kept perf
}

@test "so do the recordings from real machines, or they are refused as they were" {
	is_kept real-machines
}

# bench-history made its first 100 minutes, and a recording from the guest its last two seconds.
@test "a history of version 1 opens whole, and can be added to" {
	xz -d <"$ROOT/test/fixtures/history1.db.xz" >h.db
	run -3 numatop -i h.db --check --format json
	same "$(jq -c '.rows | map([.service, .cause, .began, .ended, .remote_pct])' <<<"$output")" \
		'[["svc1.service","misplaced","2026-12-21T00:10:30.000Z","2026-12-21T00:11:30.000Z",90],["tool-placed","misplaced","2026-12-31T06:07:14.375Z",null,99.99]]'
	numatop -i h.db --summary --view processes,nodes,matrix,functions --format json >out
	holds '.[:3] | map([.rows[].samples] | add) | unique == [$all]' \
		--argjson all "$(sqlite3 h.db 'SELECT sum(samples) FROM services')"
	holds '(.[0].interval_s | floor) == 6002 and (.[3].rows[0] | [.function, .line, .samples]) == ["read_range", 80, 2818]'
	"$PROGRAMS/bench-history" -n 1 -s 1800000000 h.db 0 3
	numatop -i h.db --check --from '2027-01-15 08:00'
}

@test "exit statuses are those of the release" {
	is_kept statuses
}

# values_for ARGUMENT: what to try for an argument as --help gives it.
values_for() {
	case $1 in
	*'|NAME'*) echo 1 init 1,init ;;
	*'|'*) echo "${1//|/ }" ;;
	PATH) echo / ;;
	N | NODES | SECONDS | CYCLES | MIB) echo 32 ;;
	FILE | DIR) echo . ;;
	KEY=VALUE) echo remote_pct=1 ;;
	*KEY*) echo pid ;;
	*) fail "No value is known for $1" ;;
	esac
}

@test "every flag in the release's help is accepted, with each of its choices" {
	local flag argument value choices tried=0
	local -A named=([--view]=$(sed -n 's/^Views: //p' "$GOLDEN/help")
		[--group]='comm cgroup container service user pod' [--weight]='remote local all latency'
		[--format]='text json csv folded prometheus html' [--source]='auto ibs ibs-fetch pebs timer none')

	grep -E '^ +-' "$GOLDEN/help" >lines
	sed -E 's/^ +((-., )?-[^ ]+( [^ ]+)?).*/\1/; s/^(-.), (--[^ ]+)(.*)/\1\3\n\2\3/' lines >flags
	echo '-o FILE' >>flags
	while read -r flag argument; do
		choices=${named[$flag]-$([[ -z $argument ]] || values_for "$argument")}
		for value in ${choices:-''}; do
			# Flags are read to the end before --version or --help takes effect.
			numatop "$flag" ${value:+"$value"} --version &>out || fail "Refused: $flag $value"
			contains out '^numatop [0-9]|^Usage: numatop '
		done
		tried=$((tried + 1))
	done <flags
	((tried > $(wc -l <lines)))
	fails_with Unrecognized numatop --no-such-flag --version
}

@test "a live run and --probe have the release's JSON keys and metric names" {
	live_names >names
	xz -d <"$GOLDEN/names.xz" >old
	same "$(sort -u names | comm -23 old -)" ''
}

@test "keys open the windows that they open in the release" {
	tour
	xz -d <"$GOLDEN/keys.xz" >old
	"$COMPAT/golden" keeps text old dump
}

# edited FORMAT SED-SCRIPT: whether the output is kept once the script has changed it.
edited() {
	numatop -i data --format "$1" >old
	sed -E "$2" old >new
	! cmp -s old new || return 2
	COMPAT_EXACT=${EXACT-} "$COMPAT/golden" keeps "$1" old new
}

@test "the comparison passes additions, and fails losses and changes" {
	"$PROGRAMS/tool-perfdata" -g 64 >data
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

@test "a golden file fails another status, output or dump, until it is corrected" {
	local change

	"$PROGRAMS/tool-perfdata" 64 >data
	echo 'numatop -i data -d dump' | "$COMPAT/golden" write "$NUMATOP" good.xz
	for change in '2s/0/1/' '/: stdout$/,/: dump$/s/load1/other/' '/: dump$/,$s/load1/other/'; do
		xz -d <good.xz | sed "$change" | xz >bad.xz
		run -1 "$COMPAT/golden" check "$NUMATOP" bad.xz
		"$COMPAT/golden" correct "$NUMATOP" bad.xz
		cmp bad.xz good.xz
	done
}
