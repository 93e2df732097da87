# shellcheck shell=bash
# The scenes of the benchmark that sets --auto beside numad and the kernel's balancer. They need two
# CPUs and 1 GiB on each of two nodes. ../bench/acting.bash makes a table of what they leave.

# start_entrant NAME [OPTION]...: numad ignores a process with less than 300 MB.
start_entrant() {
	start_witness "$1" -m 320 -o "$1.reports" "${@:2}"
	entrants+=("$1")
}

enter_misplaced() {
	start_entrant load -f 1 -c 0
}

# Both threads read all of the memory, and one node has CPUs for both.
enter_shared() {
	start_entrant load -f 0 -c 01
}

# Each of four threads has a part, and goes on to the next one at the start and at half time.
enter_phases() {
	start_entrant load -f 0011 -c 0011 -s
	each_half=next_phase
}

next_phase() {
	kill -USR2 "$(pid_of load)"
}

# Six threads on four CPUs. Each service would have to get a node of its own.
enter_oversubscribed() {
	start_entrant load -f 0 -c 001
	start_entrant other -f 0 -c 011
}

enter_bound() {
	via='numactl --membind=1 --cpunodebind=0' start_entrant load -c 0
}

enter_right() {
	start_entrant load -f 0 -c 0
}

# Each with_ACTOR runs a command while that actor is at work.

with_nothing() {
	"$@"
}

with_balancer() {
	tune numa_balancing 1
	"$@"
	tune numa_balancing 0
}

# It moves nothing in the first five minutes after a boot, so its clock is set ahead.
with_numad() {
	local pid

	mount -t tmpfs log /var/log
	# shellcheck disable=SC2086 # The options are meant to split.
	unshare --time --monotonic 3600 --fork numad ${numad_options-}
	"$@"
	read -r pid </run/numad.pid
	numad -i 0
	await has_ended "$pid"
	cp /var/log/numad.log actor.log
	umount /var/log
}

# It looks as often as numatop does, and not every 5 to 15 s, and it may fill a node.
with_numad_2s() {
	numad_options='-i 2:2 -u 100' with_numad "$@"
}

with_auto() {
	local pid

	numatop --auto >actor.log &
	pid=$!
	"$@"
	kill "$pid"
	wait "$pid" || (($? == 143))
}

note_moment() {
	local name

	holds /proc/vmstat 'pgmigrate_success ([0-9]+)'
	echo "{\"time\":$EPOCHREALTIME,\"moved\":${BASH_REMATCH[1]}}" >>moments
	for name in "${entrants[@]}"; do
		masks_of "$(pid_of "$name")"
	done >"masks.$1"
}

# play_out SITUATION SECONDS
play_out() {
	local entrants=() each_half=:

	"enter_$1"
	$each_half
	note_moment before
	pause $(($2 / 2))
	$each_half
	pause $(($2 - $2 / 2))
	note_moment after
}

# contest SITUATION ACTOR SECONDS: the actor is a daemon, so it is there before the load.
scene_contest() {
	"with_$2" play_out "$1" "$3"
}
