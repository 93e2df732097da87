# shellcheck shell=bash
# shellcheck disable=SC2154 # The harness and the main script set the variables.
# What --objects costs a command, beside heaptrack.

# seconds_of COMMAND...: as bench-allocate reports them.
seconds_of() {
	"$@" 2>&1 | sed -n 's/^seconds //p' | grep . || die "no time from: $*"
}

# slowdown_row FIGURE TARGET ARGUMENT...: each run is compared with those without a monitor around it.
slowdown_row() {
	local load=("$build/bench-allocate" "${@:3}") ours=() before after watched theirs median low high i

	after=$(seconds_of "${load[@]}")
	for ((i = 0; i < pairs; i++)); do
		before=$after
		watched=$(seconds_of "${numatop[@]}" --view objects --output /dev/null -- "${load[@]}")
		after=$(seconds_of "${load[@]}")
		ours+=("$(calc %.2f "200 * $watched / ($before + $after) - 100")")
	done
	theirs=$(seconds_of heaptrack -o "$scratch/heap" "${load[@]}")
	read -r median low high < <(median_interval "${ours[@]}")
	row "$1" "$(calc %.1f "$median")%" "$low to $high; heaptrack $(calc %.0f "100 * $theirs / $after - 100")%" \
		"< $2%" "$(verdict "$median < $2")"
}

bench_objects() {
	local steps=50 mib

	slowdown_row "--objects: an array" 2 array
	# Until 10 million allocations take two seconds.
	for _ in 1 2 3 4; do
		steps=$(calc %.0f "$steps * 2 / $(seconds_of "$build/bench-allocate" churn "$steps") + 1")
	done
	slowdown_row "  5 M allocations a second" 10 churn "$steps"
	# shellcheck disable=SC2016 # The inner shell expands them.
	"${numatop[@]}" --view objects --format json --output "$scratch/held" -- \
		bash -c '"$1" hold >/dev/null; grep VmHWM "/proc/$PPID/status"' - "$build/bench-allocate" >"$scratch/rss"
	jq -se 'any(.[].rows[]; .kind == "small" and .size > 250e6)' "$scratch/held" >/dev/null ||
		die "numatop did not find the 10 million objects"
	mib=$(awk '{ print $2 / 1024 }' "$scratch/rss")
	row "  RSS, 10 M live objects" "$(calc %.1f "$mib") MiB" "" "< 128 MiB" "$(verdict "$mib < 128")"
}
