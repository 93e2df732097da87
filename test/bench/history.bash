# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets build, and the harness scratch.
# A generated week of 200 busy services, and the most periods that a history can have: see history.c.

# measure_history ARRAY ARGUMENT...
measure_history() {
	local -n measured=$1
	local line pair
	line=$("$build/bench-history" -i 760 "${@:2}") || die "bench-history failed"
	for pair in $line; do
		# shellcheck disable=SC2004,SC2034 # It names the caller's associative array.
		measured[${pair%=*}]=${pair#*=}
	done
}

bench_history() {
	local -A week most
	local mib days kind
	measure_history week "$scratch/week.db" 7 200
	measure_history most "$scratch/most.db" 6 2
	mib=$(calc %.0f "${week[peak_bytes]} / 1048576")
	days=$(sqlite3 "$scratch/week.db" 'SELECT sum(seconds) / 86400 FROM intervals')
	row "a week of 200 services" "$mib MiB" "$days days are there" \
		"<= 256" "$(verdict "${week[peak_bytes]} <= 256 * 1048576 && $days == 7")"
	row "  CPU to store an interval" "${week[write_ms]} ms" "slowest ${week[slowest_write_ms]} ms"
	for kind in seek chart finding; do
		row "  slowest $kind" "${week[${kind}_ms]} ms" "with most periods ${most[${kind}_ms]} ms" \
			"< 100 ms" "$(verdict "${week[${kind}_ms]} < 100 && ${most[${kind}_ms]} < 100")"
	done
	rm "$scratch"/{week,most}.db
}
