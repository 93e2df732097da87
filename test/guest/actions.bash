# What scenes are made of. The host may stall the guest at any moment, so they wait for a state or
# a number of samples, never for a length of time.

PATIENCE_S=300

# Starting sleep(1) would be a workload of its own under emulation.
pause() {
	read -rt "$1" <>/tmp/silence || true
}

# await COMMAND...
await() {
	local deadline=$((SECONDS + PATIENCE_S))

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*"
			return 1
		fi
		pause 0.1
	done
}

# holds FILE REGEX
holds() {
	local text=''

	[[ -e $1 ]] || return
	IFS= read -rd '' text <"$1" || true
	[[ $text =~ $2 ]]
}

# tune SYSCTL VALUE: sets kernel.SYSCTL.
tune() {
	echo "$2" >"/proc/sys/kernel/$1"
}

# set_online CPU 0|1
set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# attempt NAME COMMAND...: leaves NAME.out, NAME.err and NAME.status.
attempt() {
	local status=0

	"${@:2}" >"$1.out" 2>"$1.err" || status=$?
	echo "$status" >"$1.status"
}

# [via=PREFIX] start_load NAME [MGEN OPTION]...
start_load() {
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} mgen -n "$1" -m 4 -s 1500 "${@:2}" >"$1.truth" &
	echo $! >"$1.job"
	await holds "$1.truth" ready
}

# start_regions LAYOUT: its name is that of the layout.
start_regions() {
	tool-regions "$1" >"$1.truth" &
	await holds "$1.truth" ready
}

# pid_of NAME
pid_of() {
	local pid

	read -r _ pid <"$1.truth"
	echo "$pid"
}

# finish_load NAME: waits for a load that ends by itself.
finish_load() {
	wait "$(<"$1.job")"
}

stop_load() {
	kill "$(pid_of "$1")"
	finish_load "$1"
}

# start_counted_load NAME [MGEN OPTION]...: under perf stat, which takes the two spare counters.
start_counted_load() {
	via="perf stat -x, -o $1.stat -e r4044,r0844 --" start_load "$@"
}

# start_rival PERF ARGUMENT...: another user of the hardware, until the scene ends.
start_rival() {
	via="perf $* --" start_load rival -k sleep
}

# Until stop_profile, perf samples the cycles of CPU 0 on a spare counter.
start_profile() {
	via='perf record -q -N -B -e cycles -c 5000000 -C 0 -o /tmp/profile --' \
		start_load profiler -k sleep
}

# Leaves the file "profile", with each sample's pid, address and function.
stop_profile() {
	stop_load profiler
	perf script -i /tmp/profile -F pid,ip,sym >profile
}

# prepare_run FILE [NUMATOP OPTION]...: sets `watch` to the command that prints JSON for FILE. For
# test/replay it also records FILE.data, and FILE.options has the options that the replay needs.
# Under emulation numatop can keep a CPU busy, so a scene that needs an idle one sets `watch_on` to
# another.
prepare_run() {
	local i

	watch=(numatop --format json)
	[[ -z ${watch_on-} ]] || watch=(taskset -c "$watch_on" "${watch[@]}")
	if [[ ${RECORDING-} ]]; then
		watch+=(--record "$1.data")
		for ((i = 2; i < $#; i++)); do
			[[ ${!i} != --@(view|group|what-if) ]] || printf '%s\n' "${@:i:2}"
		done >"$1.options"
	fi
	watch+=("${@:2}")
}

# observe FILE [NUMATOP OPTION]...: a run that ends by itself.
observe() {
	prepare_run "$@"
	"${watch[@]}" >"$1"
}

# [via=PREFIX] start_monitor FILE [NUMATOP OPTION]...
# What is recorded goes to FILE. The first line is not: in that interval the periods settle.
start_monitor() {
	local output=/tmp/output.$BASHPID.$1

	report=$1
	: >"$output"
	# Not a pipe, which bash would read a byte at a time, too slowly to keep up.
	exec {feed}<"$output"
	prepare_run "$1" --interval 0.5 "${@:2}"
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} "${watch[@]}" >"$output" &
	monitor=$!
	next_line
}

read_more() {
	local part status=0

	IFS= read -r -u "$feed" part || status=$?
	line+=$part
	return "$status"
}

next_line() {
	line=''
	await read_more
}

# record_lines COUNT
record_lines() {
	local i

	for ((i = 0; i < $1; i++)); do
		next_line
		echo "$line" >>"$report"
	done
}

# record_accesses NAME COUNT: until the process or group has that many local and remote samples.
record_accesses() {
	local pattern="\"(comm|group)\":\"$1\"[^}]*\"local\":([0-9]+),\"remote\":([0-9]+)"
	local seen=0 deadline=$((SECONDS + PATIENCE_S))

	while ((seen < $2)); do
		if ((SECONDS > deadline)); then
			echo "only $seen accesses of $1 were sampled"
			return 1
		fi
		record_lines 1
		if [[ $line =~ \"view\":\"(processes|groups)\" && $line =~ $pattern ]]; then
			seen=$((seen + BASH_REMATCH[2] + BASH_REMATCH[3]))
		fi
	done
}

# Records what numatop has already printed, and two intervals more: the second began after now.
catch_up() {
	line=''
	while read_more; do
		echo "$line" >>"$report"
		line=''
	done
	await read_more
	echo "$line" >>"$report"
	record_lines 1
}

stop_monitor() {
	kill "$monitor"
	wait "$monitor" || (($? == 143))
	exec {feed}<&-
}

# measure FILE NAME COUNT [NUMATOP OPTION]...: watches a running load for COUNT accesses.
measure() {
	local commas=''

	[[ ! $* =~ --view\ ([^ ]+) ]] || commas=${BASH_REMATCH[1]//[^,]/}
	start_monitor "$1" -p "$(pid_of "$2")" "${@:4}"
	record_accesses "$2" "$3"
	# The other views of the last interval, which after a stall can hold most of the samples.
	record_lines "${#commas}"
	stop_monitor
}

# run_as_pid PID COMMAND...: through clone3's set_tid, which the shell cannot reach.
run_as_pid() {
	perl -e '
		my ($clone3, $sigchld, $tid) = (435, 17, pack("i", shift));
		my $args = pack("Q8 P Q", 0, 0, 0, 0, $sigchld, 0, 0, 0, $tid, 1);
		my $child = syscall($clone3, $args, length $args);
		die "clone3: $!" if $child < 0;
		exec @ARGV or die "exec: $!" unless $child;
		waitpid($child, 0);
		exit($? != 0);' "$@"
}

# open_screen COMMAND...
open_screen() {
	socket=/tmp/tmux.$BASHPID.$RANDOM
	tmux -S "$socket" -f /dev/null new-session -d -x 160 -y 40 "$@"
	trap 'tmux -S "$socket" kill-server 2>/dev/null || true' EXIT
	# Each look starts tmux, which QEMU translates anew if its address has changed.
	tune randomize_va_space 0
}

close_screen() {
	tmux -S "$socket" kill-server
}

screen_is_closed() {
	! tmux -S "$socket" has-session 2>/dev/null
}

screen_pid() {
	tmux -S "$socket" display -p '#{pane_pid}'
}

press() {
	tmux -S "$socket" send-keys "$@"
}

# Two captures that agree were not taken in the middle of a redraw.
screen_holds() {
	local pattern lines

	tmux -S "$socket" capture-pane -p \; capture-pane -pe \; capture-pane -p >"$1.all"
	mapfile -t lines <"$1.all"
	printf '%s\n' "${lines[@]:0:40}" >"$1"
	printf '%s\n' "${lines[@]:40:40}" >"$1.ansi"
	[[ ${lines[*]:0:40} == "${lines[*]:80:40}" ]] || return
	for pattern in "${@:2}"; do
		holds "$1" "$pattern" || return
	done
}

# screen_lacks FILE UNWANTED [REGEX]...
screen_lacks() {
	screen_holds "$1" "${@:3}" && ! holds "$1" "$2"
}

# capture FILE REGEX...: the screen once it matches them all, and its attributes in FILE.ansi.
capture() {
	await screen_holds "$@" || {
		cat "$1"
		return 1
	}
}

# visit FILE 'KEY...' REGEX...
visit() {
	local keys

	read -ra keys <<<"$2"
	press "${keys[@]}"
	capture "$1" "${@:3}"
}

# visit_roots FILE 'KEY...' REGEX: a tree with its one open root folded, once all names are known.
visit_roots() {
	visit waiting "$2" "$3"
	await screen_lacks waiting '\) +\.\.\.'
	# The help shows that the keys before it have been taken.
	visit waiting 'Home Left ?' 'Esc Close'
	visit "$1" x "$3"
}

# hold_figures NAME REGEX: accumulates until the process's row matches, and then pauses, so that
# every window shows the same samples.
hold_figures() {
	capture waiting " $1 "
	visit waiting a ACCUMULATING " $1 +$2"
	visit held Space PAUSED
}

# join_cgroup PATH PID
join_cgroup() {
	mkdir -p "/sys/fs/cgroup/$1"
	echo "$2" >"/sys/fs/cgroup/$1/cgroup.procs"
}

# read_stat FOLDER: sets stat, whose indices are the field numbers of proc(5).
read_stat() {
	read -ra stat <"$1/stat"
	stat=('' "${stat[@]}")
}

lookups_are_idle() {
	local tid

	while read -r tid; do
		read_stat "/proc/$tid/task/$tid"
		[[ ${stat[3]} == S ]] || return
	done <"$lookups/cgroup.threads"
}

# trap_lookups PID: gives numatop's look-up threads a cgroup that can be frozen, and waits until
# they are idle and so hold no lock.
trap_lookups() {
	local thread

	lookups=/sys/fs/cgroup/numatop.$1/lookups
	join_cgroup "numatop.$1" "$1"
	mkdir "$lookups"
	echo threaded >"$lookups/cgroup.type"
	for thread in "/proc/$1/task"/*; do
		holds "$thread/comm" numatop-lookup || continue
		echo "${thread##*/}" >"$lookups/cgroup.threads"
	done
	holds "$lookups/cgroup.threads" '[0-9]'
	await lookups_are_idle
}

# freeze_lookups 0|1
freeze_lookups() {
	echo "$1" >"$lookups/cgroup.freeze"
	await holds "$lookups/cgroup.events" "frozen $1"
}

# note_progress FILE PID: appends the look-up threads' CPU time and the process's page faults.
note_progress() {
	holds "$lookups/cpu.stat" 'usage_usec ([0-9]+)'
	read_stat "/proc/$2"
	echo "[${BASH_REMATCH[1]}, ${stat[10]}]" >>"$1"
}
