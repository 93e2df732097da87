# shellcheck shell=bash
# shellcheck disable=SC2154 # run and harness.bash set build, numatop and scratch.
# STALL% against the time that a load itself loses on cold data: see test/tools/hotcold.c.

# stall_error PATTERN LAYOUT HOT_KIB COLD_PERCENT THREADS: prints STALL% less the truth, in points.
# The estimate draws on earlier ticks too, so the first interval is left out.
stall_error() {
	local truth
	: >"$scratch/load"
	"$build/tool-hotcold" "$@" 5 >"$scratch/load" &
	load_pid=$!
	retry 30 grep -qx ready "$scratch/load" || die "tool-hotcold did not start"
	"${numatop[@]}" --format json -p "$load_pid" -s high -n 2 >"$scratch/stalls"
	wait "$load_pid"
	truth=$(awk '$1 == "extra_pct" { print $2 }' "$scratch/load")
	jq -s ".[1].rows[0].stall_pct - $truth" "$scratch/stalls"
}

# stalls_row FIGURE PATTERN LAYOUT THREADS: over hot sets from 16 KiB to 4 MiB, and 0 to 100% cold.
stalls_row() {
	local errors=() mix lowest highest
	for mix in '4096 0' '16 25' '4096 30' '256 50' '1024 75' '16 100'; do
		errors+=("$(stall_error "$2" "$3" "${mix% *}" "${mix#* }" "$4")")
	done
	mapfile -t errors < <(printf '%s\n' "${errors[@]}" | sort -g)
	lowest=$(calc %+.1f "${errors[0]}") highest=$(calc %+.1f "${errors[-1]}")
	row "$1" "$lowest" "to $highest points, ${#errors[@]} loads" \
		"within 5" "$(verdict "$lowest > -5 && $highest < 5")"
}

# cached_row FIGURE COMMAND...: of a program whose data fits in the cache.
cached_row() {
	local stall time
	"${numatop[@]}" --format json -n 2 --output "$scratch/stalls" -- "${@:2}" >/dev/null
	read -r stall time < <(jq -rs '.[1].rows | max_by(.cores)
		| "\(.stall_pct) \(.memory_time_pct)"' "$scratch/stalls")
	row "$1" "$stall%" "MEMTIME% $time" "< 5%" "$(verdict "$stall < 5")"
}

bench_stalls() {
	stalls_row 'error of STALL%: chase' chase together 1
	stalls_row '  scattered' chase scattered 1
	stalls_row '  gather' gather together 1
	stalls_row '  scattered' gather scattered 1
	stalls_row '  stream' stream together 1
	stalls_row '  gather on two threads' gather together 2
	cached_row 'STALL% of gzip -9' gzip -9 < <(base64 /dev/urandom)
	cached_row '  of a Python loop' python3 -c $'i = 0\nwhile True: i += 1'
}

# loops_rows FIGURE: runs the lines of test/loops/suite that are on stdin.
loops_rows() {
	local loop truth stall low high unresolved widths=() close=0 inside=0 worst=0 median count
	while read -ra loop; do
		read -r truth stall low high unresolved _ < <("$here/../loops/measure" "${loop[@]:0:4}" </dev/null) ||
			die "the loop ${loop[*]} failed"
		row "  ${loop[0]} ${loop[1]} ${loop[3]} MiB" "$(calc %.0f "$stall")%" \
			"$(printf '%.0f to %.0f; true %.0f' "$low" "$high" "$truth")"
		widths+=("$(calc %.1f "$high - $low")")
		close=$((close + $(calc %d "($stall - $truth) ^ 2 <= 49")))
		inside=$((inside + $(calc %d "$low <= $truth && $truth <= $high")))
		worst=$(calc %.1f "$unresolved > $worst ? $unresolved : $worst")
	done
	count=${#widths[@]}
	read -r median _ < <(median_interval "${widths[@]}")
	row "$1: within 7 points" "$close of $count" '' '9 in 10' "$(verdict "$close >= 0.9 * $count")"
	row "  inside the bounds" "$inside of $count" '' '19 in 20' "$(verdict "$inside >= 0.95 * $count")"
	row "  median width of those" "$median" '' '< 15' "$(verdict "$median < 15")"
	row "  most unresolved" "$worst%" '' '< 5%' "$(verdict "$worst < 5")"
}

bench_loops() {
	grep -v '^#\| later$' "$here/../loops/suite" | loops_rows 'STALL% of loops'
	grep ' later$' "$here/../loops/suite" | loops_rows 'of later ones'
}
