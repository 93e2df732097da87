# shellcheck shell=bash
# shellcheck disable=SC2154 # The harness and the main script set the variables.
# What the shipped systemd unit costs, beside top and atop in the same run and at the same interval.

readonly unit_file=contrib/numatop.service

unit_options() {
	sed -n 's/^Environment="OPTIONS=\(.*\)"$/\1/p' "$unit_file"
}

# Its ExecStart as a shell would take it, with this build's program.
# shellcheck disable=SC2016 # That shell expands it.
unit_command() {
	sed -n '/^ExecStart=/,/[^\\]$/p' "$unit_file" |
		sed 's/^ExecStart=//; s/\$\$/$/g; s/%%/%/g; s|/usr/local/bin/numatop|"$PROGRAM"|'
}

# start_peer NAME COMMAND...: adds to peers. It ends with the script.
start_peer() {
	setpriv --pdeathsig TERM "${@:2}" >/dev/null </dev/null &
	peers[$1]=$!
}

stop_peers() {
	kill "${peers[@]}"
	wait "${peers[@]}" || true
	peers=()
}

peak_mib() {
	awk '$1 == "VmHWM:" { printf "%.1f\n", $2 / 1024 }' "/proc/${peers[$1]}/status" | grep . ||
		die "$1 has ended"
}

# read_peer NAME: prints its CPU time in nanoseconds, and the bytes that it has written.
read_peer() {
	local clock
	clock=$("$build/bench-cputime" "${peers[$1]}")
	echo "${clock% *} $(awk '$1 == "wchar:" { print $2 }' "/proc/${peers[$1]}/io")"
}

# rest_until SECONDS: since the peers began. It starts no process, which would be work to watch.
rest_until() {
	local left=$((began + $1 * 1000000 - ${EPOCHREALTIME/./})) seconds
	printf -v seconds %d.%06d $((left / 1000000)) $((left % 1000000))
	((left <= 0)) || read -r -t "$seconds" <>"$scratch/never" || true
}

# scrape PORT: as Prometheus would, and again with no new process.
scrape() {
	local socket lines
	exec {socket}<>"/dev/tcp/127.0.0.1/$1"
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$socket"
	mapfile -t lines <&"$socket"
	exec {socket}<&-
	[[ ${lines[*]} == *numatop_node_memory_size_bytes* ]] || die "the unit serves no interval"
	[[ $1 != "$port" || ${lines[*]} == *numatop_samples_total* ]] || die "the unit serves no samples"
}

# start_unit NAME PORT OPTIONS
start_unit() {
	start_peer "$1" env PROGRAM="$build/numatop" OPTIONS="$(unit_options) $3" TEXTFILE= \
		LISTEN="127.0.0.1:$2" HISTORY="$scratch/$1.db" sh -c "exec $(unit_command)"
}

# measure_unit MACHINE FIRST: over the intervals after that one. The window opens and closes in the
# middle of an interval, so that it holds the same number of refreshes of each peer.
measure_unit() {
	local -A before cpu_ms written
	local name ns bytes i ratio
	rest_until $(($2 * period - period / 2))
	for name in numatop sourceless top atop; do
		before[$name]=$(read_peer "$name")
	done
	for ((i = 1; i <= count; i++)); do
		scrape "$port"
		scrape $((port + 1))
		rest_until $((($2 + i) * period - period / 2))
	done
	for name in numatop sourceless top atop; do
		read -r ns bytes < <(read_peer "$name") || die "$name has ended"
		cpu_ms[$name]=$(calc %.1f "($ns - ${before[$name]% *}) / 1e6 / $count")
		written[$name]=$(calc %.1f "($bytes - ${before[$name]#* }) / 1024 / $count")
	done
	ratio=$(calc %.3f "${cpu_ms[numatop]} / ${cpu_ms[top]}")
	row "unit, $1: CPU / top's" "$ratio" "top ${cpu_ms[top]} ms an interval" \
		"<= 0.1" "$(verdict "$ratio <= 0.1")"
	row "  CPU in $period s" "${cpu_ms[numatop]} ms" "atop ${cpu_ms[atop]} ms"
	row "  written in $period s" "${written[numatop]} KiB" "atop ${written[atop]} KiB"
	ratio=$(calc %.3f "${cpu_ms[sourceless]} / ${cpu_ms[top]}")
	row "  with no source: CPU / top's" "$ratio" "${cpu_ms[sourceless]} ms an interval" \
		"<= 0.5" "$(verdict "$ratio <= 0.5")"
}

scrape_row() {
	local times median
	mapfile -t times < <(for _ in {1..21}; do
		curl -fsS --noproxy '*' -o /dev/null -w '%{time_total}\n' "http://127.0.0.1:$port/metrics"
	done | sort -g)
	((${#times[@]} == 21)) || die "a scrape failed"
	median=$(calc %.1f "${times[10]} * 1000")
	row "  a scrape" "$median ms" "slowest $(calc %.1f "${times[-1]} * 1000") ms of 21" \
		"< 10 ms" "$(verdict "$median < 10")"
}

# Whole intervals of brief commands, as in a build.
churn_row() {
	local end=$((SECONDS + 2 * period)) commands peak
	for ((commands = 0; SECONDS < end; commands++)); do
		/bin/true
		read -r -t 0.002 <>"$scratch/never" || true
	done
	peak=$(peak_mib numatop)
	row "  after brief commands" "$peak MiB" "$((commands / 2 / period)) a second" \
		"< 32 MiB" "$(verdict "$peak < 32")"
}

# With an empty ATOPACCT, atop does not switch on the kernel's process accounting.
start_atop() {
	start_peer atop env ATOPACCT= HOME="$scratch" atop -w "$scratch/atop.$1" "$1"
}

record_row() {
	start_peer numatop "${numatop[@]}" --record "$scratch/recording" --interval "$interval"
	start_atop "$interval"
	sleep 15
	row "--record: peak RSS" "$(peak_mib numatop) MiB" "atop -w $(peak_mib atop) MiB"
	stop_peers
}

# The sleepers are children of the busy process, and so of one service with it, as a database's are.
# The first two intervals are the start-up: they read every process, and find the rate to sample at.
bench_unit() {
	local -A peers=()
	local count=${INTERVALS:-4} port=$((20000 + $$ % 10000)) period began peak
	period=$(unit_options | sed -n 's/.*--interval \([0-9]*\).*/\1/p')
	[[ $period ]] || die "$unit_file gives no interval"
	mkfifo "$scratch/never"
	load_start "$build/mgen" -k gather -t "$(nproc)" -m 64 -S "$sleepers"
	began=${EPOCHREALTIME/./}
	start_unit numatop "$port" ''
	start_unit sourceless $((port + 1)) '--source none'
	start_peer top env HOME="$scratch" XDG_CONFIG_HOME="$scratch" top -b -d "$period"
	start_atop "$period"
	measure_unit busy 3
	kill -STOP "$load_pid"
	measure_unit idle $((count + 4))
	kill -CONT "$load_pid"
	peak=$(peak_mib numatop)
	row "unit: peak RSS" "$peak MiB" "top $(peak_mib top), atop $(peak_mib atop) MiB" \
		"< 32 MiB" "$(verdict "$peak < 32")"
	churn_row
	scrape_row
	stop_peers
	record_row
	load_stop
}
