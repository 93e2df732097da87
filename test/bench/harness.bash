# shellcheck shell=bash
# Starts and stops what the benchmarks measure: one load, and one monitor on a terminal.
# Everything started here ends with the script.

die() {
	echo "bench: $*" >&2
	exit 1
}

harness_start() {
	scratch=$(mktemp -d)
	load_pid='' monitor_pid=''
	trap harness_end EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM
	# An empty home keeps the user's own settings away from tmux, top and numatop.
	HOME=$scratch XDG_CONFIG_HOME=$scratch terminal start-server \; \
		set -g exit-empty off \; set -g remain-on-exit on \; set -g status off
}

harness_end() {
	monitor_stop
	load_stop
	terminal kill-server 2>/dev/null || true
	rm -rf "$scratch"
}

terminal() {
	TMUX_TMPDIR=$scratch tmux -L bench -f /dev/null "$@"
}

# retry SECONDS COMMAND...: until it succeeds, or fails when the time is up.
retry() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS <= deadline)) || return 1
		sleep 0.01
	done
}

# load_start MGEN [OPTION]...
load_start() {
	: >"$scratch/load"
	"$@" -r 0 -s 3600 >"$scratch/load" &
	load_pid=$!
	retry 30 grep -qx ready "$scratch/load" || die "the load did not start: $*"
}

load_stop() {
	[[ $load_pid ]] || return 0
	kill "$load_pid" 2>/dev/null || true
	kill -CONT "$load_pid" 2>/dev/null || true
	wait "$load_pid" || true
	load_pid=''
}

# monitor_start COMMAND ARGUMENT...: tmux runs a command of several words without a shell.
monitor_start() {
	monitor_pid=$(terminal new-session -d -s monitor -x 120 -y 40 -c "$PWD" \
		-P -F '#{pane_pid}' "$@")
}

monitor_ended() {
	[[ $(terminal display -p -t monitor '#{pane_dead}') == 1 ]]
}

monitor_stop() {
	[[ $monitor_pid ]] || return 0
	monitor_ended || kill "$monitor_pid" 2>/dev/null || true
	retry 5 monitor_ended || kill -KILL "$monitor_pid" 2>/dev/null || true
	terminal kill-session -t monitor || true
	monitor_pid=''
}

screen_shows() {
	[[ $(terminal capture-pane -p -t monitor) =~ $1 ]]
}

# monitor_await REGEX: until the screen matches. A monitor that has died would look very cheap, so
# this is also called after each measurement.
monitor_await() {
	if ! retry 10 screen_shows "$1" || monitor_ended; then
		terminal capture-pane -p -S - -t monitor | grep . >&2 || true
		die "the monitor ended, or its screen never matched '$1'"
	fi
}

# A regular expression for the load's row in a list of processes.
load_row() {
	printf '(^|[[:space:]])%d [[:print:]]*mgen' "$load_pid"
}

monitor_peak_rss_mib() {
	awk '$1 == "VmHWM:" { print $2 / 1024 }' "/proc/$monitor_pid/status"
}
