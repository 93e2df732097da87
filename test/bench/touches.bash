# shellcheck shell=bash
# shellcheck disable=SC2154 # The harness and the main script set the variables.
# What --what-if costs a solver, and a start-up that touches much memory, with a thread on each CPU.

# watch_touching ARGUMENT...: sets watched and cpu, in seconds, and mib. The last two are numatop's.
watch_touching() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	"${numatop[@]}" --what-if 2 --view objects --format json --interval 600 --output "$scratch/touches" -- \
		bash -c '"$@"; grep VmHWM "/proc/$PPID/status"; sed "s/^/ran /" /proc/$PPID/task/*/schedstat' - \
		"$build/touching" "$@" >"$scratch/touching"
	jq -se 'any(.[].rows[]; .touched_line and .size > 500e6)' "$scratch/touches" >/dev/null ||
		die "numatop did not find the first touches of: $*"
	watched=$(seconds_of cat "$scratch/touching")
	mib=$(awk '/VmHWM/ { print $2 / 1024 }' "$scratch/touching")
	cpu=$(awk '/^ran/ { ns += $2 } END { print ns / 1e9 }' "$scratch/touching")
}

# touching_row FIGURE TARGET ARGUMENT...: sets most_mib, and used to the median of numatop's CPU time.
touching_row() {
	local slowdowns=() times=() middle alone watched mib cpu i

	most_mib=0
	for ((i = 0; i < pairs; i++)); do
		((i % 2)) || alone=$(seconds_of "$build/touching" "${@:3}")
		watch_touching "${@:3}"
		((i % 2 == 0)) || alone=$(seconds_of "$build/touching" "${@:3}")
		slowdowns+=("$(calc %.1f "100 * $watched / $alone - 100")")
		times+=("$cpu")
		most_mib=$(calc %.1f "($mib > $most_mib ? $mib : $most_mib)")
	done
	read -ra middle < <(median_interval "${slowdowns[@]}")
	read -r used _ < <(median_interval "${times[@]}")
	row "$1" "$(calc %.1f "${middle[0]}")%" "95%: ${middle[1]} to ${middle[2]}, $pairs pairs" "< $2%" \
		"$(verdict "${middle[0]} < $2")"
}

bench_touches() {
	local most_mib used tenth ratio

	touching_row "--what-if: a solver" 3 solve 100
	touching_row "start-up of 0.8 GiB" 15 start 0.8
	tenth=$used
	touching_row "start-up of 8 GiB" 15 start 8
	row "  numatop's RSS" "$most_mib MiB" "" "< 128 MiB" "$(verdict "$most_mib < 128")"
	ratio=$(calc %.1f "$used / $tenth")
	row "  its CPU, against 0.8 GiB" "$ratio times" "$(calc %.2f "$used") s and $(calc %.2f "$tenth") s" \
		"<= 10 times" "$(verdict "$ratio <= 10")"
	touching_row "the same in huge pages" 15 start 8 huge
}
