# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # actions.bash sets and reads line, report and monitor.
# The scenes of advice.bats, commands.bats and migrate.bats.

# [via=PREFIX] start_placed NAME [OPTION]...
start_placed() {
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} tool-placed "${@:2}" >"$1.truth" &
	echo $! >"$1.job"
	await holds "$1.truth" ready
}

# placement NAME: appends the load's own account of where its pages are to NAME.truth.
placement() {
	local before
	before=$(<"$1.truth")
	kill -USR1 "$(pid_of "$1")"
	await grew "$1.truth" "$before"
}

grew() {
	[[ $(<"$1") != "$2" ]]
}

# look FILE PID SOURCE: one interval that has enough of the process's accesses.
look() {
	local seconds
	for seconds in 2 4 12 24 48; do
		observe "$1" -s high -n 1 --interval "$seconds" -p "$2" --source "$3" --view processes,advice
		holds "$1" '"local":([0-9]+),"remote":([0-9]+)'
		((BASH_REMATCH[1] + BASH_REMATCH[2] < 1200)) || return 0
	done
}

# diagnose PID: with each source, into the files ibs and timer.
diagnose() {
	look ibs "$1" ibs
	look timer "$1" timer
}

# obey SOURCE PID: runs the command that was advised, and measures into the file "after".
obey() {
	jq -r 'select(.view == "advice").rows[0].command' "$1" >./command
	bash -e command >command.out 2>command.err
	look after "$2" "$1"
}

# cause SOURCE SETUP: the function setup_SETUP starts the load, and may set a function to call
# between the diagnosis and the cure.
scene_cause() {
	local meanwhile=:
	"setup_$2"
	look "$1" "$(pid_of load)" "$1"
	$meanwhile
	obey "$1" "$(pid_of load)"
	stop_load load
}

# With no source: before the command that it advises, and after. A replay has to say the same.
scene_by_placement() {
	local options=(--source none -n 1 --interval 2 --view advice)
	start_placed load -f 1 -c 0
	observe none "${options[@]}" -p "$(pid_of load)" --record none.data
	numatop -i none.data --format json --view advice >replayed
	numatop -i none.data --format html >report.html
	jq -r '.rows[0].command' none >./command
	bash -e command
	observe after "${options[@]}" -p "$(pid_of load)"
	find /run >in_run
	placement load
	stop_load load
}

setup_misplaced() {
	start_placed load -f 1 -c 0
}

setup_large() {
	watch_on=0
	start_placed load -f 1 -c 0 -m 320
}

# Stands in for a scheduler under changing load, which an idle guest does not have.
push_around() {
	perl -e '
		my ($setaffinity, $tid) = (203, 0 + shift);
		for (my $cpu = 0; ; $cpu ^= 1) {
			syscall($setaffinity, $tid, 8, my $mask = pack("Q", $_)) for 1 << $cpu, 3;
			select(undef, undef, undef, 0.1);
		}' "$1" &
	pusher=$!
}

stop_pushing() {
	kill "$pusher"
	wait "$pusher" || true
}

setup_wandering() {
	local task
	start_placed load -f 1 -c 1
	for task in "/proc/$(pid_of load)/task"/*; do :; done
	push_around "${task##*/}"
	meanwhile=stop_pushing
}

setup_first_touch() {
	start_placed load -f 0 -c 0 -c 1 -k parts
}

setup_shared() {
	start_placed load -f 0 -c 0 -c 1
}

# fill_node NODE MIB: leaves it about that much free.
fill_node() {
	holds "/sys/devices/system/node/node$1/meminfo" 'MemFree: +([0-9]+)'
	start_placed hog -f "$1" -m $((BASH_REMATCH[1] / 1024 - $2))
}

setup_full() {
	watch_on=0
	start_placed load -f 1 -c 0
	fill_node 0 40
}

setup_memoryless() {
	watch_on=1
	start_placed load -f 0 -c 2
}

setup_slow_tier() {
	start_placed load -f 3 -c 0
}

setup_policy() {
	watch_on=0
	via='numactl --membind=1' start_placed load -c 0
}

# The name needs quoting and is not UTF-8, and the threads cannot leave node 0.
setup_cpuset() {
	local group="/sys/fs/cgroup/it's a \$(touch pwned) "$'\xe9'$RANDOM
	echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$group"
	echo 0 >"$group/cpuset.cpus"
	echo 1 >"$group/cpuset.mems"
	(
		echo "$BASHPID" >"$group/cgroup.procs"
		exec tool-placed -c 0 >load.truth
	) &
	echo $! >load.job
	await holds load.truth ready
}

setup_kernel() {
	start_placed load -f 1 -c 0 -k kernel -m 64
}

scene_well_placed() {
	start_placed load -f 0 -c 0
	diagnose "$(pid_of load)"
}

scene_cached() {
	start_placed load -f 1 -c 0 -k cached
	look timer "$(pid_of load)" timer
}

scene_ranking() {
	start_load idler -c 1 -r 0 -p 100 -d 10 -m 64
	start_load worker -c 0 -r 1 -p 60 -m 64
	# In the first interval the periods settle.
	observe report -s high -n 2 --interval 6 --view processes,advice -p idler,worker
	sed -i 1,2d report
}

refill() {
	redis-cli flushall >/dev/null
	redis-cli memory purge >/dev/null
	redis-benchmark -q -t set -r 5000 -n 20000 -d 512 -P 100 -c 4 >/dev/null
}

scene_bound_redis() {
	local server client
	numactl --membind=1 --cpunodebind=0 redis-server --bind 127.0.0.1 --save '' >server &
	server=$!
	await holds server 'Ready to accept'
	refill
	# Node 1 has another CPU, for the server.
	taskset -c 3 redis-benchmark -q -t set,get -r 5000 -d 512 -P 1000 -c 4 -l >/dev/null &
	client=$!
	look ibs "$server" ibs
	obey ibs "$server"
	kill -STOP "$client"
	refill
	kill -CONT "$client"
	look refilled "$server" ibs
}

scene_verdict_screen() {
	start_placed load -f 0 -c 0 -m 64
	open_screen numatop -p "$(pid_of load)" --interval 1
	capture placed 'HEALTHY: '
	taskset -apc 1 "$(pid_of load)"
	capture away 'FINDINGS: [^:]+: misplaced'
	close_screen
}

scene_advice_screen() {
	start_placed load -f 1 -c 0
	open_screen numatop -s high -p "$(pid_of load)" --interval 1
	capture hint 'remote: misplaced'
	visit advice w 'RUN +migratepages'
	visit pages p 'hottest remote pages' ' 4K +1 remote'
	visit question 'h x' 'Move the hot pages'
	visit declined n 'Q Quit'
	visit waiting 'x' 'Move the hot pages'
	placement load
	visit moved y 'moved 12[0-9.]+ MiB to node 0; remote (9[0-9]|100)\.[0-9]% before, [0-9]\.[0-9]% now'
	placement load
	close_screen
}

# pages [-H]
scene_pages() {
	start_placed load -f 1 -c 0 -k tenth -m 40 "$@"
	observe report -s high -n 3 --interval 1 -p "$(pid_of load)" --view pages
}

scene_slow_pages() {
	start_placed load -f 3 -c 0 -k cached
	observe report -s high -n 2 --interval 1 -p "$(pid_of load)" --view pages
}

# sharing PATTERN
scene_sharing() {
	local source seconds

	start_placed load -f 0 -c 0 -c 1 -k "$1" -m 2
	for source in ibs timer; do
		for seconds in 3 8 24; do
			observe $source -s high -n 1 --interval $seconds -p "$(pid_of load)" --source $source \
				--view processes,sharing
			holds $source '"samples":([0-9]+)'
			((BASH_REMATCH[1] < 250)) || break
		done
	done
}

# [via=PREFIX] migrate_load [NUMATOP OPTION]...: ten intervals, into report and news.
migrate_load() {
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} numatop --format json --migrate -n 10 --interval 1 -p "$(pid_of load)" "$@" >report 2>news
	placement load
}

# migrate SOURCE BALANCING [LOAD OPTION]...
scene_migrate() {
	trap 'tune numa_balancing 0' EXIT
	start_placed load -f 1 -c 0 "${@:3}"
	tune numa_balancing "$2"
	# Short intervals, to move pages while the kernel does.
	migrate_load --source "$1" --interval "$(($2 ? 500 : 2000))e-3"
	stop_load load
}

scene_sparse() {
	start_placed load -f 1 -c 0 -m 384
	migrate_load -s low --source timer --interval 2
	stop_load load
}

moved_at_least() {
	holds news "moved ([0-9]+)\.[0-9] MiB[^"$'\n'"]*"$'\n''$' && ((BASH_REMATCH[1] >= $1))
}

# Stopped when about an eighth has moved.
scene_hot_first() {
	start_placed load -f 1 -c 0 -m 320 -k tenth
	numatop -s high --migrate --migrate-rate 8 --interval 1 -p "$(pid_of load)" >/dev/null 2>news &
	await moved_at_least 34
	kill $!
	wait $!
	placement load
	stop_load load
}

migrated_pages() {
	holds /proc/vmstat 'pgmigrate_success ([0-9]+)'
	echo "${BASH_REMATCH[1]}" >>migrated
}

scene_contested() {
	start_placed load -f 0 -c 0 -c 1
	migrated_pages
	migrate_load -s high
	migrated_pages
}

scene_killed() {
	start_placed load -f 1 -c 0
	numatop --migrate --migrate-rate 24 --interval 0.5 -p "$(pid_of load)" >/dev/null 2>news &
	await moved_at_least 10
	kill -KILL $!
	placement load
	stop_load load
}

# Appends node 0's free memory and idle page cache, in MiB, to the file "spare".
note_spare() {
	holds /sys/devices/system/node/node0/meminfo 'MemFree: +([0-9]+).*Inactive\(file\): +([0-9]+)'
	echo $(((BASH_REMATCH[1] + BASH_REMATCH[2]) / 1024)) >>spare
}

# Only the moves may change what node 0 has to spare. So no page cache is left to be used again, the
# CPUs keep no free pages of their own, and numatop lives on node 1.
scene_no_room() {
	echo 1 >/proc/sys/vm/drop_caches
	echo 100000 >/proc/sys/vm/percpu_pagelist_high_fraction
	start_placed load -f 1 -c 0
	fill_node 0 80
	note_spare
	attempt dry numactl -m 1 numatop --migrate --dry-run -n 6 --interval 1 -p "$(pid_of load)"
	via='numactl -m 1' migrate_load
	note_spare
	stop_load load
	stop_load hog
}

scene_restraint() {
	via='numactl --membind=1' start_placed load -c 0 -m 32
	numatop -n 4 --interval 0.5 -p "$(pid_of load)" --view advice,pages >/dev/null
	placement load
	attempt bound numatop --migrate -n 5 --interval 0.5 -p "$(pid_of load)"
	placement load
	attempt dry numatop --migrate --force --dry-run -n 5 --interval 0.5 -p "$(pid_of load)"
	placement load
	attempt forced numatop --migrate --force -n 8 --interval 1 -p "$(pid_of load)"
	placement load
}

# migrate_layout LAYOUT [LOAD OPTION]...: until it has moved, or has said why not.
scene_migrate_layout() {
	start_placed load -f 1 -c 0 -m 32 -l "$@"
	migrate_load -s high -n 6 -p tool-placed
	stop_load load
}

# First with one of its processes left out of the scope.
scene_migrate_family() {
	local children
	start_placed load -f 1 -c 0 -c 0 -m 32 -l family
	read -ra children <"/proc/$(pid_of load)/task/$(pid_of load)/children" || true
	attempt part numatop --migrate -s high -n 5 --interval 1 -p "${children[0]}"
	placement load
	migrate_load -s high -n 6 -p tool-placed
	stop_load load
}

note_pools() {
	paste -s /sys/devices/system/node/node[01]/hugepages/hugepages-2048kB/nr_hugepages | xargs >>pools
}

# set_pools PAGES PAGES: for nodes 0 and 1, until the scene ends.
set_pools() {
	trap 'echo 0 >/proc/sys/vm/nr_hugepages' EXIT
	echo "$1" >/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages
	echo "$2" >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
	note_pools
}

scene_migrate_pool() {
	set_pools 8 16
	scene_migrate_layout pool
	note_pools
}
