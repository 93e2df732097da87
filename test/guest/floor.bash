# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # Other files of scenes set and read some of these variables.
# The scenes of floor.bats. Each leaves a finding in "before", and its healthy twin in "after".

# verdict FILE SOURCE: the first interval that gives one by that source.
verdict() {
	local seconds rate=(-s high)
	[[ $2 != none ]] || rate=()
	for seconds in 2.5 8 24; do
		observe "$1" "${rate[@]}" -n 1 --interval "$seconds" -p tool-placed --source "$2" --view advice
		[[ $2 == none ]] || holds "$1" '"basis":"samples"' || continue
		holds "$1" '"verdict":"unknown"' || return 0
	done
}

# cure [OPTION]...: runs the command of the first finding.
cure() {
	jq -r 'select(.view == "advice").rows[0].command' before >./command
	bash -ec "$(<./command) $*" >command.out 2>command.err
}

# interleaved SOURCE: its one thread is on node 0. Its twin has one on each node.
scene_interleaved() {
	via='numactl --interleave=all' start_placed load -m 32 -c 0
	verdict before "$1"
	placement load
	carry_out before command
	placement load
	verdict after "$1"
	carry_out before undo
	placement load
	stop_load load
	cp load.truth pages.truth
	[[ $1 != none ]] || return 0
	# shellcheck disable=SC2046 # They are options.
	via='numactl --interleave=all' start_placed load -m 64 -k read $(sed 's/.*node/-c /' <(ls -d /sys/devices/system/node/node?))
	verdict twin "$1"
}

# size_for SOURCE MIB: the timer takes up to 32 MiB for each thread to be cached.
size_for() {
	[[ $1 == timer ]] && echo 256 || echo "$2"
}

scene_stripes() {
	start_placed load -m "$(size_for "$1" 64)" -k stripes -H -c 0 -c 1
	verdict before "$1"
	stop_load load
	start_placed load -m "$(size_for "$1" 64)" -k stripes -f 0 -c 0 -c 1
	verdict serial "$1"
	stop_load load
	start_placed load -m "$(size_for "$1" 64)" -k stripes -c 0 -c 1
	verdict after "$1"
}

# on_jemalloc SETTINGS FILE SOURCE PATTERN [PREFIX]
on_jemalloc() {
	via="${5-} env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=$1" start_placed load -m "$(size_for "$3" 32)" -k "$4" -c 0 -c 1
	verdict "$2" "$3"
	stop_load load
}

scene_blocks() {
	on_jemalloc narenas:1 before "$1" blocks
	on_jemalloc percpu_arena:percpu after "$1" blocks
	on_jemalloc narenas:1 twin "$1" table 'numactl --interleave=all'
}

scene_only_read() {
	start_placed load -m 64 -f 0 -k read -c 0 -c 1
	verdict before "$1"
}

# Only node 0 has a pool.
scene_window() {
	local pid
	set_pools 32 0
	start_placed load -m 64 -l window -k parts -c 0 -c 1
	verdict before "$1"
	# It takes as many samples to see this again as it took the first time.
	cure -s high
	for pid in $(pgrep -x tool-placed); do
		grep Cpus_allowed_list "/proc/$pid/status"
	done >masks.truth
	verdict after "$1"
	stop_load load
	set_pools 0 0
}
