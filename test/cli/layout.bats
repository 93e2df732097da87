#!/usr/bin/env bats
# Where --what-if supposes threads and ranks to be, and numatop under mpirun. The true shares follow
# from the load's code. A share of time is not quite one of stalls, so those between 0 and 100 have
# wide bounds here, and exact ones in test/unit/layout.c.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

export OMP_WAIT_POLICY=passive WINDOW=/numatop-test-$$
MPIRUN=(mpirun --allow-run-as-root --oversubscribe --bind-to none -np 2)
WATCH=(--source timer -s high --what-if 2 --summary --format json)

# record COMMAND...
record() {
	numatop "${WATCH[@]}" --record data --output out -- "$@"
}

# gate LIMIT [OPTION]...
gate() {
	numatop -i data --what-if 2 --format json --output out --fail-above "whatif_remote_pct=$1" "${@:2}"
}

# predicts LOW HIGH: for the mean of the load's processes.
predicts() {
	holds 'rows | map(select(.comm == "teams").whatif_remote_pct)
		| all(. != null) and (add / length | . >= $low and . <= $high)' \
		--argjson low "$1" --argjson high "$2"
}

# bats test_tags=measures
@test "neighbouring threads share a node, whatever helpers there are, unless the layout is cyclic" {
	record "$PROGRAMS/teams" exchange 1 75
	predicts 0 3
	run -3 gate 50 --layout cyclic
	predicts 90 100
	run -1 gate 50 --what-if 8
	[[ $output == *'4 busy threads, too few for 8 nodes'*OMP_NUM_THREADS=8* ]]
	holds 'rows | all(.whatif_remote_pct == null)'
	numatop -i data --what-if 8 --view objects >out
	contains out 'too few for 8 nodes'
	numatop -i data --what-if 8 --format html >out
	contains out '<h1 class="unknown">No prediction<'
	contains out 'too few for 8 nodes'
}

# bats test_tags=measures,slow
@test "threads that are started again for each phase keep their places" {
	record "$PROGRAMS/teams" respawn good 100
	predicts 0 3
	record "$PROGRAMS/teams" respawn bad 100
	predicts 35 65
}

# bats test_tags=measures,slow
@test "sixteen threads are workers after a long serial phase" {
	record "$PROGRAMS/teams" serial 16 100
	predicts 12 38
}

# bats test_tags=measures,slow
@test "a rank for each node passes, inside mpirun and around it, and two nodes for each do not" {
	record "${MPIRUN[@]}" "$PROGRAMS/teams" serial 2 75
	gate 15
	holds 'rows | map(select(.comm == "teams").rank) | sort == [0, 1]'
	holds 'rows | map(select(.comm != "teams").rank) | all(. == null)'
	run -3 gate 10 --what-if 4
	"${MPIRUN[@]}" "$NUMATOP" "${WATCH[@]}" --output out --fail-above whatif_remote_pct=15 \
		-- "$PROGRAMS/teams" serial 2 75
	cp out.rank1 out
	predicts 0 3
	holds 'rows | map(.rank) == [1]'
}

# bats test_tags=measures,slow
@test "a window that one rank fills is remote for the other, which a rank alone cannot judge" {
	record "${MPIRUN[@]}" "$PROGRAMS/teams" window bad 50
	predicts 12 38
	record "${MPIRUN[@]}" "$PROGRAMS/teams" window good 50
	predicts 0 3
	"${MPIRUN[@]}" "$NUMATOP" "${WATCH[@]}" --record data -- "$PROGRAMS/teams" window bad 25 >/dev/null
	mv data.rank1 data
	run -1 gate 10
	[[ $output == *"Run 'numatop -- mpirun'"* ]]
}

@test "each rank writes files of its own and says so, and a recording has no other variable" {
	local rank file

	SECRET=hidden-word "${MPIRUN[@]}" "$NUMATOP" --source timer --format json -o out.json --record data \
		-d dump.txt -f .log -- "$MGEN" -m 4 -s 0.5 >/dev/null 2>said
	for rank in 0 1; do
		for file in out.rank$rank.json data.rank$rank dump.rank$rank.txt .log.rank$rank; do
			[[ -f $file ]]
			contains said "rank $rank of 2, so it writes '$file'"
		done
		numatop -i data.rank$rank --format json >out
		holds 'rows | map(.rank) == [$rank]' --argjson rank $rank
		"$ROOT/test/tools/unpack" <data.rank$rank >plain
		same "$(grep -ac '"local_size":2' plain) $(grep -ac hidden-word plain)" '1 0'
	done
	[[ ! -e out.json && ! -e data && ! -e dump.txt && ! -e .log ]]
}

@test "a lone rank, stdout and a device keep their names" {
	export PMI_RANK=0 PMI_SIZE=1 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1
	numatop --source none -n 1 --interval 0.1 -p $$ -o alone 2>said
	PMI_SIZE=2 numatop --source none -n 1 --interval 0.1 -p $$ -o - -d /dev/null >out 2>>said
	[[ -s alone && -s out && ! -s said ]]
}

# verdicts 'COMMAND...' GOOD BAD SIZE: the correct variant passes five times, and the bug fails as often.
verdicts() {
	local variant

	[[ ${ALL_TESTS-} ]] || skip 'runs in make check-all'
	for variant in "0:$2" "3:$3"; do
		for _ in 1 2 3 4 5; do
			# shellcheck disable=SC2086 # The command has several words.
			PATH=$PROGRAMS:$PATH OMP_NUM_THREADS=2 run "-${variant%:*}" numatop "${WATCH[@]}" --output out \
				--fail-above whatif_remote_pct=10 -- $1 "${variant#*:}" "$4"
			echo "${variant#*:}: $(figure 'rows | map(select(.samples > 500).whatif_remote_pct) | add / length')"
		done
	done
}

# bats test_tags=measures
@test "the gate is right every time on a serial fill" {
	verdicts placing parallel serial 1
}

# bats test_tags=measures
@test "the gate is right every time on an exchange between threads" {
	verdicts 'teams exchange' 1 2 100
}

# bats test_tags=measures
@test "the gate is right every time on threads that start again" {
	verdicts 'teams respawn' good bad 100
}

# bats test_tags=measures
@test "the gate is right every time on a shared window" {
	verdicts "${MPIRUN[*]} teams window" good bad 50
}
