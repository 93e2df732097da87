# shellcheck shell=bash
# The scenes of objects.bats.

scene_objects() {
	numatop --format json --view objects,fields -s high --interval 2 --output report -- \
		taskset -c 0 objects 6 >said
}

# placing MODE: with a thread on each node.
scene_placing() {
	OMP_NUM_THREADS=2 OMP_PLACES='{0},{1}' OMP_PROC_BIND=true numatop --format json -s high --what-if 2 \
		--view processes,objects,pages,advice --interval 2 --output report -- placing "$1" 5 >said
}

# The bug and its fix, recorded and compared.
scene_fix() {
	local mode

	for mode in serial parallel; do
		OMP_NUM_THREADS=2 OMP_PLACES='{0},{1}' OMP_PROC_BIND=true numatop -s high --objects \
			--fail-above remote_pct=20 --record $mode.data --format html --output $mode.html \
			-- placing $mode 4 >said 2>$mode.gate ||
			echo "exit $?" >>$mode.gate
	done
	numatop --diff serial.data -i parallel.data --format json --view objects,functions >report
}
