# shellcheck shell=bash
# shellcheck disable=SC2154 # run and harness.bash set build, numatop, pairs and the like.
# The time that numatop takes from a load on every CPU (see gaps.c): its sampling interrupts, its
# threads and the terminal that draws it.

# watch_gaps SECONDS KEY: records the share of time lost and the rate of work under KEY.
watch_gaps() {
	echo "$1" >&"${gaps[1]}"
	read -r "gap_pct[$2]" "rate[$2]" <&"${gaps[0]}" || die "bench-gaps ended"
}

# watch_gaps_monitored SECONDS SETTLING_SECONDS [OPTION]...: starts a fresh numatop, because one that
# is merely stopped still has its interrupts firing.
watch_gaps_monitored() {
	monitor_start "${numatop[@]}" "${@:3}"
	monitor_await bench-gaps
	sleep "$2"
	watch_gaps "$1" on
	monitor_await bench-gaps
	monitor_stop
	sleep 0.1 # The kernel tears events down after the process has gone.
}

# measure_gaps PAIRS SECONDS SETTLING_SECONDS [OPTION]...: sets the arrays lost, slower and floor, in
# percent. Each window with numatop has a second without it on either side, so drift cancels.
measure_gaps() {
	local off_pct off_rate pair
	local -A gap_pct rate
	lost=() slower=() floor=()
	for ((pair = 0; pair < $1; pair++)); do
		watch_gaps 1 before
		watch_gaps_monitored "${@:2}"
		watch_gaps 1 after
		off_pct=$(calc %.4f "(${gap_pct[before]} + ${gap_pct[after]}) / 2")
		off_rate=$(((rate[before] + rate[after]) / 2))
		lost+=("$(calc %.4f "100 * (${gap_pct[on]} - $off_pct) / (100 - $off_pct)")")
		slower+=("$(calc %.4f "100 * (1 - ${rate[on]} / $off_rate)")")
		floor+=("$off_pct")
	done
}

# interval_row FIGURE VALUE...
interval_row() {
	local median low high
	read -r median low high < <(median_interval "${@:2}")
	row "$1" "$(calc %.2f "$median")%" "$(printf '95%%: %.2f to %.2f, %d pairs' "$low" "$high" $(($# - 1)))"
}

# slowdown_rows SECONDS COUNT TARGET_PERCENT. The cost of an interrupt includes numatop's work on its
# sample, which its own CPU time counts again; so the sum errs on the high side.
slowdown_rows() {
	local own_pct taken
	steady_cost "$1" "$2"
	taken=$(calc %.2f "$hertz * $interrupt_us / 1e4 + $own_pct")
	row "time taken at --interval $1" "$taken%" "$hertz/s on a CPU; own $(calc %.2f "$own_pct")%" \
		"< $3%" "$(verdict "$taken < $3")"
	measure_gaps "$pairs" "$1" $(($1 < settling ? settling : $1 + 1)) --interval "$1"
	interval_row "  measured directly" "${lost[@]}"
	interval_row "  by throughput" "${slower[@]}"
}

# A virtual machine's noise is larger than the targets. So the cost of an interrupt is measured at a
# high rate, and multiplied by the usual one.
bench_slowdown() {
	local -r high_hertz=2000 # What -s high gives a narrow scope.
	local lost slower floor pid input median low high interrupt_us hertz
	load_start "$build/mgen" -k sleep -S "$sleepers"
	coproc gaps { exec "$build/bench-gaps"; }
	pid=$! input=${gaps[1]}
	read -r _ <&"${gaps[0]}" || die "bench-gaps did not start"
	measure_gaps "$pairs" "$interval" 0.5 -s high -p bench-gaps
	read -r median low high < <(median_interval "${lost[@]}")
	interrupt_us=$(calc %.2f "$median * 1e4 / $high_hertz")
	row "cost of an interrupt" "$interrupt_us us" \
		"$(calc %.1f "$low * 1e4 / $high_hertz") to $(calc %.1f "$high * 1e4 / $high_hertz"), at $high_hertz/s"
	slowdown_rows "$interval" 5 0.5
	slowdown_rows 15 1 0.25
	row "  interrupts on a CPU" "$hertz/s" '' "<= 70/s" "$(verdict "$hertz <= 70")"
	exec {input}>&-
	wait "$pid"
	load_stop
	read -r median _ < <(median_interval "${floor[@]}")
	row "time lost with no monitor" "$(calc %.2f "$median")%"
}
