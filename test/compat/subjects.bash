# What the golden files are about. make-golden has a release do it, and compat.bats this build.
# shellcheck disable=SC2034 # They read the variables.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/../cli/screen.bash"

COMPAT=$BATS_TEST_DIRNAME
OUTSIDE=$ROOT/../shared/data/recordings
# What any source fills on one node.
BASIC_VIEWS=processes,threads,areas,functions,callchains,nodes,matrix
export TZ=UTC

# lay_out SUBJECT: its files, in the current folder. What is under "symfs" keeps this machine's
# programs from giving names.
lay_out() {
	mkdir -p symfs
	case $1 in
	version1*) cp "$ROOT/test/fixtures/$1.data" data ;;
	two-nodes) xz -d <"$ROOT/test/fixtures/two-nodes.data.xz" >data ;;
	recorded-by-*) tar -xf "$COMPAT/${1##*-}/recording.tar.xz" ;;
	perf) "$PROGRAMS/tool-perfdata" -gtlz 640 >data ;;
	real-machines)
		[[ -d $OUTSIDE ]] || skip "needs the recordings from real machines"
		ln -s "$OUTSIDE"/*.data .
		;;
	statuses)
		"$PROGRAMS/tool-perfdata" -p 640 >data
		head -c 9000 data >short
		echo 'exit 7' >seven
		echo 'kill -TERM $$' >killed
		;;
	*) fail "There is no subject $1" ;;
	esac
	[[ ! -e data ]] || "$ROOT/test/tools/mask-programs" symfs <data
}

# Prints the JSON keys and metric names of live runs, whose figures differ, and those of --probe.
live_names() {
	numatop --probe --format json | jq -r '[paths | map(strings) | join(".")] | unique[]'
	start_mgen -k gather -m 16
	start_monitor -p "$LOAD" --view "$BASIC_VIEWS"
	wait_until holds 'map(select(.rows != []).view) | unique | length == 7'
	stop_monitor || (($? == 143))
	# shellcheck disable=SC2016 # jq has variables too.
	figure '.[] | .view as $view | keys[], "rows." + (.rows[0] // {} | keys[]) | "\($view).\(.)"'
	brief -p "$LOAD" --interval 0.5 --format prometheus --view processes,nodes,matrix | grep '^# TYPE'
}

has_dumped() {
	(($(grep -c '^\*\*\* .*interval: ' dump) >= $1))
}

# Each key opens or sorts a window, which adds it to the file "dump".
tour() {
	local key windows=1

	"$PROGRAMS/tool-perfdata" -gt 640 >data
	# shellcheck disable=SC2016 # The terminal's shell expands it.
	open_terminal 200x50 'exec "$NUMATOP" -i data -d dump'
	wait_until has_dumped $windows
	for key in 1 2 3 4 5 i b Enter Enter Enter l b b b l d b c h f Enter h c h n Enter h m h v h w p h g g g g; do
		press "$key"
		wait_until has_dumped $((++windows)) || fail "No window after the key $key"
	done
	quit
}
