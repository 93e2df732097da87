# shellcheck shell=bash
# shellcheck disable=SC2154 # run and harness.bash set build and scratch.
# Reading a generated perf.data with call chains, beside perf. The file takes 800 MB under TMPDIR.

readonly replay_samples=5000000

# timed COMMAND...: sets seconds and mib. The output goes to the file "report".
timed() {
	local kib
	command time -o "$scratch/time" -f '%e %M' "$@" >"$scratch/report" 2>"$scratch/errors" ||
		die "$1 failed: $(<"$scratch/errors")"
	read -r seconds kib <"$scratch/time"
	mib=$(calc %.1f "$kib / 1024")
}

# timed_replay FILE SAMPLES
timed_replay() {
	timed "$build/numatop" -i "$1" --format json
	[[ $(jq '[.rows[].samples] | add' "$scratch/report") == "$2" ]] ||
		die "numatop did not count $2 samples"
}

bench_replay() {
	local file=$scratch/perf.data seconds mib ours our_mib ratio our_times=() perf_times=()
	type -P perf >/dev/null || die "perf is missing (try make bench)"
	"$build/tool-perfdata" -g "$replay_samples" >"$file"
	sync "$file"
	for _ in 1 2 3 4 5; do
		timed_replay "$file" "$replay_samples"
		our_times+=("$seconds") our_mib=$mib
		timed perf mem report -i "$file" --stdio -g none --no-children --sort=pid,mem
		grep -q load3 "$scratch/report" || die "perf mem report did not read the file"
		perf_times+=("$seconds")
	done
	read -r ours _ < <(median_interval "${our_times[@]}")
	read -r seconds _ < <(median_interval "${perf_times[@]}")
	rm "$file"
	ratio=$(calc %.1f "$seconds / $ours")
	row "replay of 5 M samples" "$ours s" "perf mem report $seconds s"
	row "  times faster than perf" "$ratio" "" ">= 10" "$(verdict "$ratio >= 10")"
	row "  peak RSS" "$our_mib MiB" "perf $mib MiB" "< 64 MiB" "$(verdict "$our_mib < 64")"
	timed_replay - $((10 * replay_samples)) < <("$build/tool-perfdata" -pg $((10 * replay_samples)))
	row "  peak RSS, 50 M from a pipe" "$mib MiB" "$seconds s" "+ < 10%" \
		"$(verdict "$mib < 1.1 * $our_mib")"
	compare_sizes
}

# replay_seconds FILE: the mean CPU time of ten runs.
replay_seconds() {
	local TIMEFORMAT='%3U + %3S'
	{
		time for _ in {1..10}; do
			"$build/numatop" -i "$1" --format json >"$scratch/report" 2>&3 ||
				die "numatop refused $1" 2>&3
		done
	} 3>&2 2>"$scratch/time"
	calc %.3f "($(<"$scratch/time")) / 10"
}

# compare_size NAME SMALL-FILE LARGE-FILE
compare_size() {
	local small large ratio
	small=$(replay_seconds "$2") large=$(replay_seconds "$3")
	ratio=$(calc %.1f "$large / $small")
	rm "$2" "$3"
	row "  time for 10 x $1" "$ratio x" "$small s, $large s" "<= 12" "$(verdict "$ratio <= 12")"
}

compare_sizes() {
	local times
	for times in 1 10; do
		"$build/tool-perfdata" -g $((times * replay_samples / 10)) >"$scratch/perf.$times"
		"$build/numatop" --source timer -s high --interval 0.2 --record "$scratch/steady.$times" -- \
			"$build/mgen" -k gather -m 64 -t 2 -s $((times * 3)) >/dev/null
		"$build/numatop" --source timer -s high --interval 0.2 --record "$scratch/forks.$times" -- \
			"$build/tool-churn" storm $((times * 2000)) >/dev/null
	done
	compare_size "perf's file" "$scratch"/perf.{1,10}
	compare_size "a recording" "$scratch"/steady.{1,10}
	compare_size "one of forks" "$scratch"/forks.{1,10}
}

# median_seconds ARGUMENT...: of five runs of numatop.
median_seconds() {
	local seconds mib times=()
	for _ in 1 2 3 4 5; do
		timed "$build/numatop" "$@"
		times+=("$seconds")
	done
	median_interval "${times[@]}" | cut -d' ' -f1
}

bench_diff() {
	local file=$scratch/perf.data one both page size
	"$build/tool-perfdata" -g "$replay_samples" >"$file"
	sync "$file"
	one=$(median_seconds -i "$file" --format json --view functions)
	both=$(median_seconds --diff "$file" -i "$file" --format json --view functions)
	page=$(median_seconds -i "$file" --format html)
	size=$(calc %.2f "$(wc -c <"$scratch/report") / 1048576")
	rm "$file"
	row "diff of 5 M samples each" "$both s" "one replay $one s" "<= 2.2 replays" \
		"$(verdict "$both <= 2.2 * $one")"
	row "report of 5 M samples" "$page s" "" "< 2 s" "$(verdict "$page < 2")"
	row "  its size" "$size MiB" "" "< 5 MiB" "$(verdict "$size < 5")"
}

# 6 in 32 of the samples are remote, on 3 million pages: over a million of those are hit. An interval
# has the 100,000 samples of two seconds of the whole budget.
bench_pages() {
	local seconds mib
	timed "$build/numatop" -i - --format json --view pages,advice --interval 100 \
		< <("$build/tool-perfdata" -pw 8000000)
	[[ $(jq 'select(.view == "pages").rows | length' "$scratch/report" | sort -u) == 512 ]] ||
		die "numatop did not list the pages"
	row "RSS, a million remote pages" "$mib MiB" "" "< 64 MiB" "$(verdict "$mib < 64")"
}
