# Compares $NUMATOP with the release that build-release names. Additions pass, as keeps.jq defines
# them. With COMPAT_EXACT=1 every byte has to be the same, on stderr too, as after a refactoring.

COMPAT=$(realpath "$(dirname "${BASH_SOURCE[0]}")")

# Sets RELEASE, the path of its program, and VIEWS, the views that it has.
needs_release() {
	local code=0

	RELEASE=$("$COMPAT/build-release" "${RELEASE_BUILD:-${NUMATOP%/*}}") || code=$?
	((code != 3)) || skip "needs the git history"
	((code == 0))
	read -ra VIEWS < <("$RELEASE" --help | sed -n 's/^Views: //p')
	((${#VIEWS[@]} > 0))
}

# keeps FORMAT OLD-FILE NEW-FILE
keeps() {
	local changes

	cmp -s "$2" "$3" && return
	if [[ ${COMPAT_EXACT-} ]]; then
		diff "$2" "$3" | head -n 12 | cut -c -2000 >&2
		return 1
	fi
	changes=$(jq -nr --arg format "$1" --rawfile old "$2" --rawfile new "$3" -f "$COMPAT/keeps.jq") ||
		return
	[[ -z $changes ]] || { echo "$changes" >&2 && false; }
}

# run_into NAME PROGRAM ARGUMENT...: leaves NAME.out, NAME.err, NAME.dump and NAME.status. The
# argument DUMP stands for NAME.dump.
run_into() {
	local code=0 arguments=("${@:3}")

	: >"$1.dump"
	timeout -s KILL "${PATIENCE:-60}" "$2" "${arguments[@]/#DUMP/$1.dump}" \
		</dev/null >"$1.out" 2>"$1.err" || code=$?
	echo "$code" >"$1.status"
}

# alike FORMAT ARGUMENT...: both programs end with the same status, and this one keeps the output.
alike() {
	run_into old "$RELEASE" "${@:2}"
	run_into new "$NUMATOP" "${@:2}"
	if [[ $(<old.status) == "$(<new.status)" ]] && keeps "$1" old.out new.out &&
		{ [[ ! -s old.dump ]] || keeps text old.dump new.dump; } &&
		{ [[ ! ${COMPAT_EXACT-} ]] || keeps text old.err new.err; }; then
		return
	fi
	echo "numatop ${*:2}: status $(<new.status), and $(<old.status) in the release. $(<new.err)" >&2
	return 1
}

# prints_alike FORMAT ARGUMENT...: the same, for a run that has to succeed. The release may refuse
# only what the recording's source does not measure.
prints_alike() {
	alike "$1" --format "$@" || return
	[[ $(<old.status) == 0 ]] || grep -qE 'cache view needs|measures no latency' old.err || {
		echo "The release refuses --format $*: $(<old.err)" >&2
		return 1
	}
}

# every_output_alike ARGUMENT...: each view, grouping and weight, in each format that has it.
every_output_alike() {
	local view grouping weight all

	for view in "${VIEWS[@]}"; do
		prints_alike text "$@" --view "$view" -d DUMP
		prints_alike json "$@" --view "$view"
		prints_alike csv "$@" --view "$view"
	done
	# Views that need stacks or pages change how the others are summed.
	all=$(printf '%s\n' "${VIEWS[@]}" | grep -vx cache | paste -sd ,)
	prints_alike json "$@" --view "$all"
	for grouping in comm cgroup container; do
		prints_alike text "$@" --group "$grouping" -d DUMP
		prints_alike json "$@" --group "$grouping"
		prints_alike csv "$@" --group "$grouping"
		prints_alike prometheus "$@" --group "$grouping"
	done
	prints_alike prometheus "$@"
	prints_alike prometheus "$@" --view processes,nodes,matrix --top 1
	prints_alike folded "$@"
	for weight in remote local all latency; do
		prints_alike folded "$@" --weight "$weight"
	done
}

# advises_as_much ARGUMENT...: each interval has the causes that the release finds in it. It may
# have more, since the release judges an interval by its own samples alone.
advises_as_much() {
	run_into old "$RELEASE" "$@" --format json --view advice
	run_into new "$NUMATOP" "$@" --format json --view advice
	jq -ne --slurpfile old old.out --slurpfile new new.out '
		def causes: map([.rows[] | [.pid, .cause]]);
		($old | length > 0 and length == ($new | length))
		and ([($old, $new) | causes] | transpose | all(.[0] - .[1] == []))' >/dev/null
}

all_but_advice_alike() {
	local others

	mapfile -t others < <(printf '%s\n' "${VIEWS[@]}" | grep -vx advice)
	local VIEWS=("${others[@]}")
	every_output_alike "$@"
}

# replays_alike FILE SECONDS [ARGUMENT]...: whole, and in intervals of that length.
replays_alike() {
	local stepped=(-i "$1" --interval "$2" "${@:3}")

	every_output_alike -i "$1" "${@:3}"
	advises_as_much "${stepped[@]}"
	all_but_advice_alike "${stepped[@]}"
}

# replays_alike_but_for_sharer FILE SECONDS [ARGUMENT]...: for the lab's recording of every view.
# The release tells its process that shares pages to interleave them, which would take it from about
# 36% remote to 50%. That is a corrected result, so advice is compared for the process "far".
replays_alike_but_for_sharer() {
	local whole=(-i "$1" "${@:3}") format

	"$NUMATOP" "${whole[@]}" --format json --view advice |
		jq -e '.rows | any(.comm == "far") and all(.predicted_remote_pct < .remote_pct + 10)' >/dev/null
	advises_as_much "${whole[@]}" --interval "$2" -p far
	prints_alike text "${whole[@]}" -p far --view advice -d DUMP
	for format in json csv; do
		prints_alike "$format" "${whole[@]}" -p far --view advice
	done
	all_but_advice_alike "${whole[@]}"
	all_but_advice_alike "${whole[@]}" --interval "$2"
}

# fills FILE VIEW...: the release has rows in each, so that comparing them means something.
fills() {
	local view

	for view in "${@:2}"; do
		"$RELEASE" -i "$1" --format json --view "$view" | jq -es '.[0].rows | length > 0' >/dev/null || {
			echo "The view $view of $1 is empty." >&2
			return 1
		}
	done
}
