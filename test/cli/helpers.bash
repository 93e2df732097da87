# What every command-line test shares. Tests wait for conditions and never for a length of time,
# so a loaded machine makes them slower and no less right.

bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
PROGRAMS=$(cd "$ROOT" && realpath "${BUILD:-build}")
NUMATOP=$PROGRAMS/numatop
MGEN=$PROGRAMS/mgen
# Seconds after which something counts as hung.
PATIENCE=${PATIENCE:-60}
# Put before numatop and mgen by the helpers below: see become_user.
AS=()
export LC_ALL=C.UTF-8

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	STARTED=()
}

teardown() {
	local pid

	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" || true
		wait "$pid" || true
	done 2>/dev/null
	if [[ -S $BATS_TEST_TMPDIR/tmux ]]; then
		tmux -S "$BATS_TEST_TMPDIR/tmux" kill-server 2>/dev/null || true
	fi
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# wait_until COMMAND...: only the last attempt may complain.
wait_until() {
	local deadline=$((SECONDS + PATIENCE)) pause=2

	while ((SECONDS < deadline)); do
		"$@" >/dev/null 2>&1 && return
		# Ever more seldom, to leave the CPUs to the workload.
		sleep "$((pause < 20 ? pause++ : pause))e-2"
	done
	"$@" || fail "Still false after $PATIENCE s: $*"
}

# Runs in the foreground, with a bound on how long.
numatop() {
	timeout -s KILL "$PATIENCE" "${AS[@]}" "$NUMATOP" "$@"
}

# brief ARGUMENT...: one short interval.
brief() {
	numatop --source timer -n 1 --interval 0.05 "$@"
}

# spawn COMMAND...: in the background until the test ends. Sets PID.
spawn() {
	"$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

is_stopped() {
	! grep -h '^State:' "/proc/$1"/task/*/status | grep -qv stopped
}

freeze() {
	kill -STOP "$1"
	wait_until is_stopped "$1"
}

# last_cpu PID: the last one that it may run on.
last_cpu() {
	taskset -cp "$1" | grep -oE '[0-9]+$'
}

# run_time STAT_FILE: in seconds.
run_time() {
	sed 's/.*) //' "$1" | awk -v hertz="$(getconf CLK_TCK)" '{ print ($12 + $13) / hertz }'
}

# has_run STAT_FILE SECONDS
has_run() {
	awk -v ran="$(run_time "$1")" -v least="$2" 'BEGIN { exit ran < least }'
}

# let_run PID SECONDS: until it has had that much more CPU time.
let_run() {
	wait_until has_run "/proc/$1/stat" "$(jq -n "$(run_time "/proc/$1/stat") + $2")"
}

# reap PID: waits for a spawned process, and returns its status.
reap() {
	local pid kept=()

	wait_until has_ended "$1" || return
	for pid in "${STARTED[@]}"; do
		[[ $pid == "$1" ]] || kept+=("$pid")
	done
	STARTED=("${kept[@]}")
	wait "$1"
}

# start_mgen ARGUMENT...: returns once its buffers are filled. Sets LOAD, its pid.
start_mgen() {
	local truth

	truth=$(mktemp mgen.XXXXXX)
	spawn "${AS[@]}" "$MGEN" -s 600 "$@" >"$truth"
	LOAD=$PID
	mv "$truth" "mgen.$LOAD"
	wait_until grep -qx ready "mgen.$LOAD"
}

# start_sleepers COUNT: sets SLEEPERS, their pids in order, and SCOPE, the same for -p.
start_sleepers() {
	start_mgen -k sleep -m 1 -S "$1"
	mapfile -t SLEEPERS < <(pgrep -P "$LOAD" | sort -n)
	# shellcheck disable=SC2034 # The tests read it.
	SCOPE=$(IFS=, && echo "${SLEEPERS[*]}")
	wait_until has_named_sleepers "$1"
}

has_named_sleepers() {
	same "$(pgrep -c -x -P "$LOAD" sleeper)" "$1"
}

# adopt FILE: the mgen that prints to FILE was started by another. Sets LOAD, and ends it with the test.
adopt() {
	wait_until grep -qx ready "$1"
	LOAD=$(sed -n 's/^pid //p' "$1")
	STARTED+=("$LOAD")
}

# mgen_says KEY: the rest of each line in which the latest mgen reports KEY.
mgen_says() {
	sed -n "s/^$1 //p" "mgen.$LOAD"
}

# buffer_start local|remote
buffer_start() {
	mgen_says "$1" | cut -d- -f1
}

# start_monitor ARGUMENT...: returns once it samples. JSON goes to the file "out". Sets MONITOR.
start_monitor() {
	rm -f log
	spawn "${AS[@]}" "$NUMATOP" --source timer --format json --interval 0.1 -l 1 -f log "$@" >out
	MONITOR=$PID
	wait_until grep -q Sampling log
}

# A sanitizer's finding shows in the exit status.
stop_monitor() {
	kill -TERM "$MONITOR"
	reap "$MONITOR"
}

# Prints the file "out", without the line that a running monitor may be in the middle of.
finished_output() {
	if [[ -n ${MONITOR-} ]] && ! has_ended "$MONITOR"; then
		head -n "$(wc -l <out)" out
	else
		cat out
	fi
}

# figure FILTER [JQ_OPTION]...: prints what the filter makes of the array of all objects in "out".
figure() (
	set -o pipefail
	finished_output | jq -rs -L "$ROOT/test/cli" "${@:2}" "include \"helpers\"; $1"
)

# holds FILTER [JQ_OPTION]...: the filter is true of that array.
holds() {
	figure "$@" -e >/dev/null ||
		fail "False: $1" "The output ends: $(tail -n 2 out | cut -c -3000)"
}

# near VALUE TRUTH TOLERANCE
near() {
	awk -v value="$1" -v truth="$2" -v most="$3" 'BEGIN {
		exit !(value ~ /^[0-9]/ && truth ~ /^[0-9]/ && (value - truth) ^ 2 <= most ^ 2) }' ||
		fail "'$1' is not within $3 of '$2'"
}

same() {
	[[ $1 == "$2" ]] || fail "Got:      $1" "Expected: $2"
}

# contains FILE REGEX
contains() {
	grep -qE -- "$2" "$1" || fail "No /$2/ in $1:" "$(head -n 60 "$1")"
}

lacks() {
	[[ -f $1 ]] || fail "There is no file $1" || return
	! grep -qE -- "$2" "$1" || fail "Unwanted /$2/ in $1:" "$(head -n 60 "$1")"
}

# fails_with REGEX COMMAND...: exit status 1, no output, and one matching line on stderr.
fails_with() {
	local code=0

	"${@:2}" >stdout 2>stderr || code=$?
	contains stderr "^numatop: .*$1" &&
		same "status $code, $(wc -l <stderr) line, $(wc -c <stdout) bytes" \
			"status 1, 1 line, 0 bytes"
}

is_sanitized() {
	grep -q '__[at]san_init' "$NUMATOP"
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

needs_one_node() {
	[[ $(</sys/devices/system/node/online) =~ ^[0-9]+$ ]] || skip "needs a machine with one node"
}

# become_user [SETPRIV_OPTION]...: the helpers now run numatop and mgen as a user who owns nothing
# else, because the kernel charges locked memory per user. The copies are named relative to the
# working folder, whose parents that user may not enter.
# shellcheck disable=SC2120 # Most callers have no options.
become_user() {
	local id=$((40000 + BASHPID % 20000))

	needs_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
	AS=(setpriv --reuid "$id" --regid "$id" --clear-groups "$@")
	"${AS[@]}" true || skip "setpriv cannot change to such a user here"
	install -m 755 "$NUMATOP" "$MGEN" .
	chmod 777 .
	NUMATOP=./numatop MGEN=./mgen
}
