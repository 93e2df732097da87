# shellcheck shell=bash
# shellcheck disable=SC2154 # The harness and the main script set the variables.
# What --objects costs a command, beside heaptrack.
#
# Runs that follow each other differ by more than the targets. So the load runs twice at once on one
# CPU, with and without --objects. The two take turns of a few milliseconds and meet the same noise,
# and their CPU times are compared. Both also take the timer's interrupts, whose cost is measured
# apart and added.

# seconds_of COMMAND...: as bench-allocate reports them.
seconds_of() {
	"$@" 2>&1 | sed -n 's/^seconds //p' | grep . || die "no time from: $*"
}

# run_pair ARGUMENT...: sets alone and watched, in seconds. The pipe starts them together.
run_pair() {
	local load=(taskset -c "$shared_cpu" "$build/bench-allocate" "$@")

	# shellcheck disable=SC2016 # The inner shell expands them.
	"${numatop[@]}" --view objects --format json --output "$scratch/objects" -- \
		sh -c 'echo; exec "$@" >"$0"' "$scratch/watched" "${load[@]}" |
		{ read -r _ && "${load[@]}" >"$scratch/alone"; }
	jq -se 'any(.[].rows[]; .allocated_line)' "$scratch/objects" >/dev/null ||
		die "numatop named no object of: $*"
	alone=$(seconds_of cat "$scratch/alone")
	watched=$(seconds_of cat "$scratch/watched")
}

samples_taken() {
	jq -s 'map(.samples.total) | add' "$scratch/objects"
}

# Sets tick_pct to what one interrupt a second takes from a CPU: the median, and its interval.
measure_tick() {
	local load=("$build/bench-allocate" interrupts) costs=() alone watched i

	for ((i = 0; i < pairs; i++)); do
		alone=$(seconds_of "${load[@]}")
		watched=$(seconds_of "${numatop[@]}" -s high --view objects --format json \
			--output "$scratch/objects" -- "${load[@]}")
		costs+=("$(calc %.8f "100 * ($watched - $alone) / $(samples_taken)")")
	done
	read -ra tick_pct < <(median_interval "${costs[@]}")
}

# slowdown_row FIGURE TARGET PAIRS ARGUMENT...
slowdown_row() {
	local ours=() rates=() inside sums=() alone watched theirs hertz i

	for ((i = 0; i < $3; i++)); do
		run_pair "${@:4}"
		ours+=("$(calc %.2f "100 * $watched / $alone - 100")")
		rates+=("$(calc %.0f "$(samples_taken) / $watched")")
	done
	read -ra inside < <(median_interval "${ours[@]}")
	read -r hertz _ < <(median_interval "${rates[@]}")
	for i in 0 1 2; do
		sums+=("$(calc %.1f "${inside[i]} + $hertz * ${tick_pct[i]}")")
	done
	row "$1" "${sums[0]}%" "95%: ${sums[1]} to ${sums[2]}, $3 pairs" "< $2%" \
		"$(verdict "${sums[0]} < $2")"
	interval_row "  without the interrupts" '' "${ours[@]}"
	row "  interrupts" "$(calc %.0f "$hertz")/s" "$(calc %.1f "1e4 * ${tick_pct[0]}") us each"
	alone=$(seconds_of "$build/bench-allocate" "${@:4}")
	theirs=$(seconds_of heaptrack -o "$scratch/heap" "$build/bench-allocate" "${@:4}")
	row "  heaptrack, run once" "$(calc %.0f "100 * $theirs / $alone - 100")%" \
		"$(calc %.2f "$alone") s alone"
}

bench_objects() {
	local steps=50 shared_cpu tick_pct alone watched mib

	shared_cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)
	measure_tick
	slowdown_row "--objects: an array" 2 $((3 * pairs)) array
	# Until 10 million allocations take two seconds.
	for _ in 1 2 3 4; do
		run_pair churn "$steps"
		steps=$(calc %.0f "$steps * 2 / $alone + 1")
	done
	slowdown_row "5 M allocations a second" 10 "$pairs" churn "$steps"
	# shellcheck disable=SC2016 # The inner shell expands them.
	"${numatop[@]}" --view objects --format json --output "$scratch/held" -- \
		bash -c '"$1" hold >/dev/null; grep VmHWM "/proc/$PPID/status"' - "$build/bench-allocate" >"$scratch/rss"
	jq -se 'any(.[].rows[]; .kind == "small" and .size > 250e6)' "$scratch/held" >/dev/null ||
		die "numatop did not find the 10 million objects"
	mib=$(awk '{ print $2 / 1024 }' "$scratch/rss")
	row "RSS, 10 M live objects" "$(calc %.1f "$mib") MiB" "" "< 128 MiB" "$(verdict "$mib < 128")"
}
