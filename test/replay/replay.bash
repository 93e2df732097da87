# Gives the tests their scenes: replayed from the fixtures, or fresh from a guest if `record` has
# set RECORD_TO. Either way a test finds the same files, and makes the same checks.

# What only check-all adds has no fixtures.
[[ ${RECORD_TO-} ]] || unset ALL_TESTS

# shellcheck source=test/guest/host.bash
source "$(dirname "${BASH_SOURCE[0]}")/../guest/host.bash"

# A fixture holds recordings and what the loads, perf and the kernel said. It holds nothing that
# numatop printed, except for the commands that were run on its advice, and a history.
KEPT=(finished command said ticks numa_maps '*.'{data,db,options,lines,truth,stat,pid})

SUITE=$(basename "$BATS_TEST_FILENAME" .bats)
: "${FIXTURES:=$BATS_TEST_DIRNAME/fixtures}"

# live COMMAND...: a check of something that no recording has.
live() {
	[[ -z ${RECORD_TO-} ]] || "$@"
}

# store ARCHIVE: of the scene in this folder. NAME.lines tells which lines of NAME the scene kept.
store() {
	local options name

	cp -r . "$BATS_FILE_TMPDIR/copy"
	cd "$BATS_FILE_TMPDIR/copy" || return
	for options in *.options; do
		name=${options%.options}
		jq -c '[.time, .view]' "$name" >"$name.lines"
		# xz then makes it a quarter smaller.
		"$LAB/../tools/unpack" <"$name.data" >plain
		mv plain "$name.data"
	done
	mkdir -p "${1%/*}"
	# shellcheck disable=SC2048,SC2086 # They are patterns.
	printf '%s\n' ${KEPT[*]} | xargs ls -d 2>/dev/null |
		tar -cf - --owner 0 --group 0 --numeric-owner --mtime @0 -T - | xz -9 >"$1"
	rm -r "$PWD"
}

# replay NAME: makes that file again from its recording, an interval at a time.
replay() {
	local options

	mapfile -t options <"$1.options"
	# Advice calls numatop by the name that it was started with.
	(exec -a numatop "$NUMATOP" -i "$1.data" --format json --interval 0.01 "${options[@]}") >all || return
	jq -c 'select([.time, .view] | IN($lines[]))' --slurpfile lines "$1.lines" all >"$1"
	[[ $(wc -l <"$1") == $(wc -l <"$1.lines") ]] || {
		echo "The replay of $1 lacks intervals that the live run had."
		return 1
	}
}

# restore ARCHIVE: into this folder. If a replay fails, so do only the tests of this scene.
restore() {
	local options

	tar -xmf "$1"
	for options in *.options; do
		replay "${options%.options}" || rm -f finished
	done >log 2>&1
}

# play MACHINE [GUEST OPTION]... -- SCENE...: as boot.
play() (
	local scene archive results=$BATS_FILE_TMPDIR/$1

	shopt -s nullglob
	parse_boot "$@"
	live boot "$@"
	for scene in "${scenes[@]// /_}"; do
		archive=$SUITE/$1-$scene.tar.xz
		mkdir -p "$results/$scene"
		cd "$results/$scene" || return
		if [[ -z ${RECORD_TO-} ]]; then
			restore "$FIXTURES/$archive"
		elif [[ -e finished ]]; then
			store "$RECORD_TO/$archive"
		fi
	done
)

# ran KEY...: what the scene ran is what the first row of the file "before" has under each key.
ran() {
	local key

	for key; do
		# shellcheck disable=SC2016 # They are jq's variables.
		expect before '.[0].rows[0][$key] | is($line)' --arg key "$key" --arg line "$(<"$key.truth")"
	done
}
