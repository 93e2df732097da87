# The scenes of decoder.bats, driver.bats and hardware.bats. They use what scenes.bash defines.

# compared SAMPLES [flags-only]
scene_compared() {
	tool-ibs-compare "$@" >report
}

# filtered on|off
scene_filtered() {
	start_share_load 25
	measure report mgen "$FILTERED_SAMPLES" --period 1048576 --l3missonly "$1" \
		--view processes,areas
	stop_load mgen
}

scene_count_control() {
	start_load mgen -p 100
	measure cycles mgen "$FEW_SAMPLES" -s high --cnt-ctl cycles
	measure ops mgen "$FEW_SAMPLES" -s high
}

scene_features() {
	local once=(numatop --format json -n 1 --interval 0.2)

	attempt ldlat "${once[@]}" --ldlat 256
	attempt swfilt "${once[@]}" --swfilt user
	attempt l3missonly "${once[@]}" --l3missonly on
	attempt probe numatop --probe --format json
}

# Node 2 has no CPUs. Each load is alone on its CPU.
scene_tiers() {
	start_load cxl -c 0 -r 2 -p 100
	start_load dram -c 1 -r 0 -p 100
	measure cxl.json cxl 2000 -s high --view processes,levels,matrix
	measure dram.json dram 2000 -s high --view processes,levels,matrix
}

# fetches CODE-NODE [NUMATOP OPTION]...: the program runs on node 0.
scene_fetches() {
	local directory=/tmp/code.$BASHPID

	# A page in tmpfs stays where its writer put it.
	mkdir "$directory"
	numactl -m "$1" cp /tmp/bin/tool-fetches "$directory/fetches"
	numactl -N 0 "$directory/fetches" >fetches.truth &
	await holds fetches.truth ready
	measure report fetches "$PURE_SAMPLES" -s high --source ibs-fetch "${@:2}" \
		--view processes,functions,matrix
}

# Pinned, the counters of perf stat are never multiplexed. They leave three for all of ours.
# start_cache_load NAME NODE EVENT EVENT [MGEN OPTION]...
start_cache_load() {
	via="perf stat -x, -o $1.stat -e $3:D,$4:D,instructions:D --" \
		start_load "$1" -a -p 0 -c "$2" -r "$2" "${@:5}"
}

scene_caches() {
	start_monitor report -s high --view processes,cache
	start_cache_load l1d 0 r0729 re860 -H
	start_cache_load dtlb 1 rff45 rf045
	record_accesses l1d 4000
	stop_load l1d
	stop_load dtlb
	# Once for each view.
	catch_up
	catch_up
	stop_monitor
}
