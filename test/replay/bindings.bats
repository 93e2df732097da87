#!/usr/bin/env bats
# Where a binding comes from, and that RUN, UNDO and KEEP did what they say, by the kernel's account.
# shellcheck disable=SC2016 # jq has variables too.

load replay

setup_file() {
	play units --systemd -- 'drop_in none' 'exec_start none' 'cron none family' 'workers ibs' spread
	play three --systemd --nodes 3 --devices -- 'slice none' 'overriding_cpuset timer' 'cached_node ibs'
	play jobs -- 'ranks none' 'bound_ranks ibs'
	play wide --cpus-per-node 2 -- 'narrow_cpuset ibs'
	play podman -- 'podman none'
}

# says KEY REGEX: in the one row of the file "before".
says() {
	expect before 'all_rows("advice") | (length | is(1)), (.[0][$key] | check(test($wanted); $wanted))' \
		--arg key "$1" --arg wanted "$2"
}

# was_run KEY...: what is printed today is what the scene ran; or it ends with that, as a sentence.
was_run() {
	local key
	for key; do
		expect "${file:-before}" 'all_rows("advice")[0][$key] | sub("^#.* as: "; "")
			| check(IN($run | split("\n")[]); "run")' --arg key "$key" --rawfile run command
	done
}

# kernel_said STAGE 'CPUS|MEMS|POLICY|NODE'...: of each load, with each thread's CPUs, and the node
# that has over 90% of its pages.
kernel_said() {
	expect kernel.truth 'map(select(.stage == $stage)
		| [.cpus, .mems, .policy, (.pct | map(. > 90) | index(true) // "several" | tostring)] | join("|"))
		| is($wanted | split("\n"))' --arg stage "$1" --arg wanted "$(printf '%s\n' "${@:2}")"
}

are_healthy() {
	local file
	for file; do
		expect "$file" '.[-1] | [.verdict, .rows, (.unadvised | map(.reason) | unique)]
			| is(["healthy", [], ["local"]])'
	done
}

was_undone() {
	expect kernel.truth '[map(select(.stage == "before", .stage == "undone"))[]] | group_by(.stage)
		| map(map([.cpus, .mems, (.pct | map(. > 90))])) | (length | is(2)), (.[0] as $before | .[1] | is($before))'
}

was_cured() {
	was_run command undo lasting
	was_undone
	are_healthy after restarted
}

@test "a drop-in that binds is named, and overridden however late it sorts" {
	scene units 'drop_in none'
	says bound_by '^NUMAMask= in /etc/systemd/system/store.service.d/zzz.conf;'
	was_cured
	kernel_said before '0-1 0|0-1|bind:1|1'
	kernel_said run '1 1|0-1|bind:1|1'
	kernel_said restarted '1 1|0-1|prefer:1|1'
}

@test "numactl in ExecStart is named with its file, and no drop-in is offered" {
	scene units 'exec_start none'
	says bound_by '^numactl --membind=1 in /run/systemd/system/store.service; numactl -N 0 in '
	says lasting '^# Take "numactl --membind=1" out of /run/systemd/system/store.service\. Take "numactl -N 0" '
	was_cured
	kernel_said restarted '1 1|0-1|prefer:1|1'
}

@test "a slice's cpuset is widened through systemd, and the service still starts" {
	scene three 'slice none'
	says bound_by '^AllowedMemoryNodes= in /run/systemd/system/shop.slice; AllowedCPUs= in '
	says command "^systemctl set-property --runtime -- 'shop.slice' "
	was_cured
	kernel_said before '0 0|2|default|2'
	kernel_said run '0 0|0,2|default|0'
	kernel_said restarted '0 0|0,2|prefer:0|0'
}

@test "a drop-in that would undo a runtime property is outranked" {
	scene three 'overriding_cpuset timer'
	says bound_by '^AllowedMemoryNodes= in /etc/systemd/system/store.service.d/override.conf;'
	was_cured
	kernel_said run '0 0|0-1|default|0'
	kernel_said restarted '0 0|0-1|prefer:0|0'
}

@test "a unit is bound to a node that page cache fills, and then gets its memory there" {
	scene three 'cached_node ibs'
	was_run lasting
	expect kernel.truth '.[0].pct[0] | between(0; 40)'
	kernel_said restarted '0 0|0-2|bind:0|0'
	are_healthy restarted
}

@test "a unit's workers on two nodes each get their own, and keep their CPUs" {
	scene units 'workers ibs'
	was_cured
	kernel_said before '0 0|0|default|0' '1 1|0|default|0'
	kernel_said run '0 0|0-1|default|0' '1 1|0-1|default|1'
	kernel_said restarted '0 0|0-1|local|0' '1 1|0-1|local|1'
}

@test "a unit and a command start with their memory interleaved" {
	scene units spread
	file=of_unit was_run lasting
	was_run lasting
	kernel_said unit '1 0 1|0-1|interleave:0-1|several'
	kernel_said command '1 0 1|0-1|interleave:0-1|several'
}

@test "a job of cron is advised without cron" {
	scene units 'cron none family'
	expect before 'all_rows("advice")[0].pids | sort | is($job)' --slurpfile job job.pid
	says bound_by '^numactl -m 1 in the command of sh '
	was_cured
	kernel_said restarted '1|0-1|prefer:1|1'
}

@test "under mpirun, a misplaced rank's pages go to the rank" {
	scene jobs 'ranks none'
	are_healthy healthy
	expect before "all_rows(\"advice\")[0] | (.pid | is($(<first.pid))), (.pids | length | is(3))"
	says bound_by '^mpirun --bind-to$'
	says lasting "^# Keep the launcher's binding"
	was_cured
	kernel_said before '0 0|0-1|default|0' '1 1|0-1|default|0'
	kernel_said run '0 0|0-1|default|0' '1 1|0-1|default|1'
	kernel_said restarted '0 0|0-1|local|0' '1 1|0-1|local|1'
}

@test "ranks whose memory is bound to one node are not gathered there" {
	scene jobs 'bound_ranks ibs'
	says bound_by '^numactl --membind=0 in the command of mpirun \([0-9]+\); mpirun --bind-to$'
	says lasting '^# Take "numactl --membind=0" out of the command of mpirun'
	was_cured
	kernel_said run '0 0|0-1|bind:0|0' '1 1|0-1|bind:0|1'
}

@test "a cpuset with CPUs on two nodes gets the memory of both, and loses no CPU" {
	scene wide 'narrow_cpuset ibs'
	says bound_by '^cpuset.mems in /sys/fs/cgroup/narrow; cpuset.cpus in '
	was_run command undo lasting
	was_undone
	expect before 'all_rows("advice")[0].predicted_remote_pct | between(0; 5)'
	are_healthy after
	expect kernel.truth 'map(select(.stage == "run"))[0].pct[1] | near(67; 5)'
	expect kernel.truth '.[-1] | [.cpus, .mems, .policy] | is(["1-3 1-3", "0-1", "local"])'
}

@test "a container of Podman's is cured, and stays so after a restart" {
	scene podman 'podman none'
	says bound_by '^cpuset.mems in /sys/fs/cgroup/libpod_parent/libpod-'
	was_cured
	kernel_said before '0 0|1|default|1'
	kernel_said restarted '0 0|0-1|default|0'
}
