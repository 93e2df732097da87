# shellcheck shell=bash
# shellcheck disable=SC2154 # The harness and the main script set the variables.
# What the placement view costs, beside numastat: its own CPU time, and its targets' waits.

# start_waiter MIB: adds to waiters and to their outputs. See lockwait.c.
start_waiter() {
	local output

	exec {output}< <(exec setpriv --pdeathsig KILL "$build/bench-lockwait" "$1")
	waiters+=($!) outputs+=("$output")
	read -r _ <&"$output" || die "bench-lockwait cannot hold $1 MiB"
}

# take_waits NAME: appends each waiter's longest wait to NAME.INDEX.
take_waits() {
	local i wait

	for i in "${!waiters[@]}"; do
		kill -USR1 "${waiters[i]}"
		read -r wait <&"${outputs[i]}"
		echo "$wait" >>"$scratch/$1.$i"
	done
}

# time_listing NAME COMMAND...: appends its CPU time in milliseconds to NAME.cpu.
time_listing() {
	local TIMEFORMAT='%3U %3S' user system

	take_waits idle
	{ time "${@:2}" >"$scratch/$1.out"; } 2>"$scratch/time" || die "$1 failed: $(<"$scratch/time")"
	take_waits "$1"
	read -r user system <"$scratch/time"
	calc %.0f "1000 * ($user + $system)" >>"$scratch/$1.cpu"
}

median_of() {
	sort -g "$scratch/$1" | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

most_of() {
	sort -g "$scratch/$1" | tail -n 1
}

# wait_row FIGURE INDEX
wait_row() {
	row "$1" "$(most_of "numatop.$2") ms" \
		"numastat $(most_of "numastat.$2"); neither $(most_of "idle.$2")" \
		"<= 10 ms" "$(verdict "$(most_of "numatop.$2") <= 10")"
}

# From its start to its exit, on the whole machine. Status 1 is a verdict too, if one is printed.
check_row() {
	local start slowest

	for _ in 1 2 3 4 5 6 7; do
		start=$EPOCHREALTIME
		"$build/numatop" --check --source none >"$scratch/verdict" || true
		calc %.0f "($EPOCHREALTIME - $start) * 1000" >>"$scratch/check.ms"
		grep -qE '^(HEALTHY|FINDINGS|UNKNOWN): ' "$scratch/verdict" || die "--check gave no verdict"
	done
	slowest=$(most_of check.ms)
	row "--check --source none" "$(median_of check.ms) ms" "slowest $slowest ms" "< 1 s" \
		"$(verdict "$slowest < 1000")"
}

# The second waiter is just small enough for numatop to have all of its pages walked.
bench_placement() {
	local waiters=() outputs=() pids list ours theirs
	load_start "$build/mgen" -k sleep -m 1 -S "$sleepers"
	start_waiter 8192
	start_waiter 250
	mapfile -t pids < <(pgrep -P "$load_pid" && printf '%s\n' "${waiters[@]}")
	list=("$build/numatop" --source none -n 1 --interval 0.01 -p "$(IFS=, && echo "${pids[*]}")")
	for _ in 1 2 3 4 5 6 7; do
		time_listing numatop "${list[@]}"
		time_listing numastat numastat -p "${pids[@]}"
		time_listing grouped "${list[@]}" --group service
	done
	(($(grep -cE '^ *[0-9]+ .* [0-9.~]+[KMG] ' "$scratch/numatop.out") == ${#pids[@]})) ||
		die "numatop did not give the memory of ${#pids[@]} processes"
	ours=$(median_of numatop.cpu) theirs=$(median_of numastat.cpu)
	row "placement: CPU / numastat's" "$(calc %.2f "$ours / $theirs")" \
		"$ours ms, numastat $theirs ms" "<= 1" "$(verdict "$ours <= $theirs")"
	row "  by service" "$(calc %.2f "$(median_of grouped.cpu) / $theirs")" \
		"$(median_of grouped.cpu) ms"
	cat "$scratch/grouped.0" >>"$scratch/numatop.0"
	cat "$scratch/grouped.1" >>"$scratch/numatop.1"
	wait_row "  longest lock wait, 8 GiB" 0
	wait_row "  longest lock wait, 250 MiB" 1
	check_row
	kill "${waiters[@]}"
	load_stop
}
