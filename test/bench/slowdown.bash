# shellcheck shell=bash
# shellcheck disable=SC2154 # run and harness.bash set build, numatop, pairs and the like.
# The time that numatop takes from a load on every CPU (see gaps.c): its sampling interrupts, its
# threads and the terminal that draws it.

# watch_gaps SECONDS KEY [PID]...: records what bench-gaps says under KEY.
watch_gaps() {
	echo "$1 ${*:3}" >&"${gaps[1]}"
	read -r "gap_pct[$2]" "other_pct[$2]" "count[$2]" "rate[$2]" <&"${gaps[0]}" || die "bench-gaps ended"
}

# watch_gaps_monitored SECONDS SETTLING_SECONDS [OPTION]...: starts a fresh numatop, because one that
# is merely stopped still has its interrupts firing.
watch_gaps_monitored() {
	monitor_start "${numatop[@]}" "${@:3}"
	monitor_await bench-gaps
	sleep "$2"
	watch_gaps "$1" on "$monitor_pid" "$(terminal display -p '#{pid}')"
	monitor_await bench-gaps
	monitor_stop
	sleep 0.1 # The kernel tears events down after the process has gone.
}

# measure_gaps PAIRS SECONDS SETTLING_SECONDS [OPTION]...: sets the arrays lost, slower and aside, in
# percent, and more. Each window with numatop has a second without it on either side, so drift cancels.
measure_gaps() {
	local off_pct off_rate pair
	local -A gap_pct other_pct count rate
	lost=() slower=() aside=() more=()
	for ((pair = 0; pair < $1; pair++)); do
		watch_gaps 1 before
		watch_gaps_monitored "${@:2}"
		watch_gaps 1 after
		off_pct=$(calc %.4f "(${gap_pct[before]} + ${gap_pct[after]}) / 2")
		off_rate=$(((rate[before] + rate[after]) / 2))
		lost+=("$(calc %.4f "100 * (${gap_pct[on]} - $off_pct) / (100 - $off_pct)")")
		slower+=("$(calc %.4f "100 * (1 - ${rate[on]} / $off_rate)")")
		aside+=("${other_pct[on]}")
		more+=("$(calc %.1f "${count[on]} - (${count[before]} + ${count[after]}) / 2")")
	done
}

# interval_row FIGURE TARGET VALUE...: the target, if there is one, is for the interval's upper end.
interval_row() {
	local median low high judged=()
	read -r median low high < <(median_interval "${@:3}")
	[[ -z $2 ]] || judged=("< $2%" "$(verdict "$high < $2")")
	row "$1" "$(calc %.2f "$median")%" \
		"$(printf '95%%: %.2f to %.2f, %d pairs' "$low" "$high" $(($# - 2)))" "${judged[@]}"
}

# slowdown_rows SECONDS COUNT TARGET_PERCENT. That there are more gaps than interrupts shows that
# bench-gaps has not set those aside.
slowdown_rows() {
	local own_pct lost slower aside more median
	measure_gaps "$pairs" "$1" $(($1 < settling ? settling : $1 + 1)) --interval "$1"
	interval_row "time taken at --interval $1" "$3" "${lost[@]}"
	interval_row "  by throughput" '' "${slower[@]}"
	interval_row "  gaps set aside" '' "${aside[@]}"
	steady_cost "$1" "$2"
	read -r median _ < <(median_interval "${more[@]}")
	row "  gaps on a CPU" "$(calc %.0f "$median")/s" "$hertz interrupts/s; own CPU $(calc %.2f "$own_pct")%"
}

bench_slowdown() {
	local pid input hertz
	load_start "$build/mgen" -k sleep -S "$sleepers"
	coproc gaps { exec "$build/bench-gaps"; }
	pid=$! input=${gaps[1]}
	read -r _ <&"${gaps[0]}" || die "bench-gaps did not start"
	slowdown_rows "$interval" 5 0.5
	slowdown_rows 15 1 0.25
	row "  interrupts on a CPU" "$hertz/s" '' "<= 70/s" "$(verdict "$hertz <= 70")"
	exec {input}>&-
	wait "$pid"
	load_stop
}
