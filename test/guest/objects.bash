# shellcheck shell=bash
# shellcheck disable=SC2154 # actions.bash sets watch.
# The scenes of objects.bats.

scene_objects() {
	prepare_run report --view objects,fields -s high --interval 2 --output report
	"${watch[@]}" -- taskset -c 0 objects 6 >said
}

# placing MODE: with a thread on each node.
scene_placing() {
	prepare_run report -s high --what-if 2 --view processes,objects,pages,advice --interval 2 --output report
	OMP_NUM_THREADS=2 OMP_PLACES='{0},{1}' OMP_PROC_BIND=true "${watch[@]}" -- placing "$1" 5 >said
}

# The bug and its fix, recorded under the gate.
scene_fix() {
	local mode

	for mode in serial parallel; do
		OMP_NUM_THREADS=2 OMP_PLACES='{0},{1}' OMP_PROC_BIND=true numatop -s high --objects \
			--fail-above remote_pct=20 --record $mode.data --format html --output $mode.html \
			-- placing $mode 4 >said 2>$mode.gate ||
			echo "exit $?" >>$mode.gate
	done
}
