# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets build.
# The largest machine, on generated rings, and one a tenth its size: see scale.c.

# measure_scale ARRAY ARGUMENT...
measure_scale() {
	local -n figures=$1
	local line pair
	line=$("$build/bench-scale" "${@:2}") || die "bench-scale failed"
	for pair in $line; do
		# shellcheck disable=SC2004,SC2034 # It names the caller's associative array.
		figures[${pair%=*}]=${pair#*=}
	done
}

bench_scale() {
	local -A usual large
	local cpu memory
	ulimit -Sn "$(ulimit -Hn)"
	measure_scale usual 77 4 10000 200000 10
	measure_scale large 768 32 100000 2000000 10
	cpu=$(calc %.1f "${large[cpu_s]} / ${usual[cpu_s]}")
	memory=$(calc %.1f "${large[rss_mib]} / ${usual[rss_mib]}")
	row "768 CPUs, 2 M/s: samples lost" "${large[lost]}" "${large[samples]} in ${large[wall_s]} s" \
		0 "$(verdict "${large[lost]} == 0")"
	row "  slowest snapshot" "${large[snapshot_ms]} ms" "${large[threads]} threads" \
		"< 100 ms" "$(verdict "${large[snapshot_ms]} < 100")"
	row "  slowest view" "${large[view_ms]} ms"
	row "  peak RSS beside the rings" "${large[rss_mib]} MiB" "" \
		"< 256 MiB" "$(verdict "${large[rss_mib]} < 256")"
	row "  CPU, times a tenth's" "$cpu" "${large[cpu_s]} s; ${usual[cpu_s]} s" "<= 10" "$(verdict "$cpu <= 10")"
	row "  RSS, times a tenth's" "$memory" "${usual[rss_mib]} MiB" "<= 10" "$(verdict "$memory <= 10")"
}

bench_plan() {
	local ms services findings
	read -r ms services findings < <("$build/bench-plan") || die "bench-plan failed"
	row "a plan for 32 nodes" "$ms ms" "$services services, $findings rows" "< 100 ms" "$(verdict "$ms < 100")"
}
