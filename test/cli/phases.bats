#!/usr/bin/env bats
# --from and --to, on a run whose phases tell their own times.
# shellcheck disable=SC2016 # Code for jq and sh is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

DATA=$BATS_FILE_TMPDIR/data
export TZ=XYZ-5:45

# The phases meet inside a recorded interval.
setup_file() {
	numatop --source timer --interval 30 --record "$DATA" -- sh -c '
		"$0" -n early -k chase -m 1 -s 0.7; sleep 0.2; date +"%F %T.%N" >"$1"; sleep 0.2
		"$0" -n late -k chase -m 1 -s 0.7' "$MGEN" "$DATA.between" >/dev/null
}

# sum_of KEY NAME ARGUMENT...: of the process with that name, or 0.
sum_of() {
	numatop -i "$DATA" --format json "${@:3}" |
		jq --arg key "$1" --arg name "$2" '.interval_s as $seconds | .rows | map(select(.comm == $name)
			| .run_s = .cores * $seconds | .[$key]) | add // 0'
}

@test "a local time parts two phases, and each keeps all of its samples and run time" {
	local between

	for between in "$(<"$DATA.between")" "$(cut -d ' ' -f 2 "$DATA.between")"; do
		same "$(sum_of samples late --to "$between")" 0
		same "$(sum_of samples early --from "$between")" 0
		same "$(sum_of samples early --to "$between")" "$(sum_of samples early)"
		same "$(sum_of samples late --from "$between")" "$(sum_of samples late)"
	done
	(($(sum_of samples early) > 0 && $(sum_of samples late) > 0))
	jq -ne "$(sum_of run_s late --from "$between") / $(sum_of run_s late) | . > 0.9 and . < 1.1"
}

@test "the two sides of any second add up to the whole" {
	local whole

	whole=$(numatop -i "$DATA" --format json | jq .interval_s)
	same "$(numatop -i "$DATA" --format json --from 0.25 --to 0.75 | jq .interval_s)" 0.5
	jq -ne "$(numatop -i "$DATA" --format json --from 0.5 | jq .interval_s) + 0.5 - $whole | fabs < 0.002"
	same $(($(sum_of samples early --to 0.5) + $(sum_of samples early --from 0.5))) "$(sum_of samples early)"
	jq -ne "($(sum_of run_s early --to 0.5) + $(sum_of run_s early --from 0.5)) / $(sum_of run_s early) | . > 0.9 and . < 1.1"
}

@test "a file of perf's is cut too, as are both files of a comparison" {
	local whole

	"$PROGRAMS/tool-perfdata" 8000 >perf.data
	whole=$(numatop -i perf.data --format json | jq .interval_s)
	numatop -i perf.data --format json --from "$(jq -n "$whole / 4")" >out
	holds '.[0].samples.total | . > 5900 and . < 6100'
	numatop --diff "$DATA" -i "$DATA" --format json --to "$(<"$DATA.between")" >out
	holds 'rows | any(.comm == "early") and all(.comm != "late")'
}

@test "a time that is none, or is outside the file, is an error that says so" {
	local time

	for time in '' -1 1e3 25:00 03:10:61 '2026-02-30 03:10' 2026-12-30 '03:10 x'; do
		fails_with "Invalid --from '$time'" numatop -i "$DATA" --from "$time"
	done
	fails_with 'holds nothing between --from and --to. It lasts [0-9]+\.[0-9] s' numatop -i "$DATA" --from 500
	fails_with 'holds nothing between' numatop -i "$DATA" --to '2001-01-01 00:00'
	fails_with '--to 1 is not after --from 2' numatop -i "$DATA" --from 2 --to 1
	fails_with 'give --from and --to in seconds' numatop -i - --from 03:10 <"$DATA"
	fails_with '--from is for use with -i' numatop --from 1
}
