# The scenes of recordings.bats. They leave files that the host, which has other nodes, reads.

# A fixed amount of work on each node, so that a stalled guest gives no fewer samples.
TWO_LOADS='mgen -n near -m 4 -c 0 -r 1 -p 10 -i 150 >&2 & mgen -n far -m 4 -c 1 -r 0 -p 90 -i 150 >&2; wait'

# by_perf NAME PERF-ARGUMENT...
by_perf() {
	perf "${@:2}" -a -c 1000000 -o "$1.data" -- sh -c "$TWO_LOADS"
}

scene_perf_records() {
	local op=(record -N -e ibs_op//)

	by_perf mem mem record --phys-data -N -g
	by_perf c2c c2c record -N
	by_perf op "${op[@]}" -d -W
	by_perf raw "${op[@]}" -R
	by_perf packed "${op[@]}" -d -W -z
	perf "${op[@]}" -d -W -a -c 1000000 -o - -- sh -c "$TWO_LOADS" | cat >pipe.data
}

scene_numatop_records() {
	numatop --format json --interval 0.3 -s high --record data \
		--view processes,threads,areas,functions,callchains,nodes,matrix,levels \
		-- sh -c "$TWO_LOADS" >live
}

# Something for every view: a misplaced load that also hits each cache, and a falsely shared line.
# test/fixtures/two-nodes.data.xz is this scene's file.
scene_every_view() {
	start_placed sharer -f 0 -c 0 -c 1 -k false -m 2
	start_load far -c 1 -r 0 -p 90 -m 64 -a
	join_cgroup shop "$(pid_of far)"
	start_monitor live -s high -p "$(pid_of sharer),$(pid_of far)" --record data \
		--view processes,levels,cache
	record_accesses far "$FEW_SAMPLES"
	stop_monitor
}

# Only its policy tells this load from one that is merely misplaced.
scene_advice_records() {
	setup_policy
	start_monitor live -s high -p "$(pid_of load)" --record data --view processes,advice
	record_accesses tool-placed 2000
	record_lines 1
	stop_monitor
}
