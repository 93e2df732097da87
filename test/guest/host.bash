# The host's half of the tests: it boots guests, and checks the files that their scenes leave.

# make check-all sets ALL_TESTS. It adds Linux 6.1, and the tests that take minutes.
has_all_tests() {
	[[ ${ALL_TESTS-} ]]
}

needs_all_tests() {
	has_all_tests || skip 'runs in make check-all'
}

export OLDEST_KERNEL=6.12
! has_all_tests || OLDEST_KERNEL=6.1

# boot MACHINE [GUEST OPTION]... -- SCENE...
# A scene is a function of scenes.bash and its arguments, as one word. LAB_NODES replaces the two
# nodes that a guest has unless its options say otherwise.
boot() {
	local results=$BATS_FILE_TMPDIR/$1 options=()

	shift
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	shift
	mkdir "$results"
	# With one CPU on a node, a workload cannot move, and the node's clock is that CPU's.
	"$BATS_TEST_DIRNAME/guest" --cpus-per-node 1 --nodes "${LAB_NODES:-2}" --timeout 1400 "${options[@]}" -- \
		"$BATS_TEST_DIRNAME/stage" "${BUILD:-build}" "$@" >"$results.tar" 3>&-
	tar -xmf "$results.tar" -C "$results"
}

# scene MACHINE SCENE: enters the scene's results, and fails unless it ran to its end.
scene() {
	cd "$BATS_FILE_TMPDIR/$1/${2// /_}" || return
	echo "== $1: $2"
	cat log
	[[ -e finished ]]
}

# expect FILE FILTER [JQ OPTION]...
# Gives the array of FILE's JSON values to a filter that ends in a check of checks.jq.
expect() {
	jq -rse -L "$BATS_TEST_DIRNAME" "${@:3}" "include \"checks\"; $2" "$1" || {
		echo "The end of $1:"
		tail -n 3 "$1" | cut -c 1-1000
		return 1
	}
}

# shows FILE REGEX
shows() {
	grep -E -- "$2" "$1" || {
		echo "No line matches '$2' in $1:"
		cat -v "$1"
		return 1
	}
}

# lacks FILE REGEX
lacks() {
	[[ -s $1 ]] && ! grep -E -- "$2" "$1"
}

# The remote share of the loads that mgen counted.
true_share() {
	awk '$1 == "loads" { print 100 * $5 / ($3 + $5) }' "$1"
}

# counted FILE EVENT: a count from perf stat -x,
counted() {
	awk -F, -v event="$2" '$3 == event { print $1; exit }' "$1"
}

# periods_of LOG: an array of CPU 0's periods, by event, as each interval ended.
periods_of() {
	jq -Rn '[foreach inputs as $line ({};
		. + ([$line | capture("CPU 0: the period of (?<key>.*) is now (?<value>[0-9]+)")
		      | .value |= tonumber] | from_entries);
		select($line | test("Interval of")))]' "$1"
}

# share_is_true FILE NAME: within 3 points of the loads that the mgen of that name counted.
share_is_true() {
	local buffers

	buffers=$(jq -Rn '[inputs | capture("^(local|remote) (?<at>0x[0-9a-f]+)").at]' "$2.truth")
	expect "$1" "share_of_buffers($buffers) | near($(true_share "$2.truth"); 3)"
}

# is_remote FILE NAME: for a load that is all remote, where accuracy is not the question.
is_remote() {
	expect "$1" "rows(\"$2\") | mean(.remote_pct) | above(80)"
}

# fills_are_true FILE NAME rma|lma PERCENT: against perf stat's count for the mgen of that name.
fills_are_true() {
	local -A events=([rma]=r4044 [lma]=r0844)

	expect "$1" "rows(\"$2\") | total(.$3) | within($(counted "$2.stat" "${events[$3]}"); $4)"
}

# figure FILE ROW-REGEX TITLE FILTER: checks the figure that a screen has under a column's title,
# in the first row that matches.
figure() {
	local value

	value=$(row=$2 awk -v title="$3" '
		end && $0 ~ ENVIRON["row"] { $0 = substr($0, 1, end); print $NF; exit }
		!end { line = " " $0 " "; gsub(/\*/, " ", line); at = index(line, " " title " ") }
		!end && at { end = at + length(title) - 1 }' "$1")
	echo "$1, $3 of /$2/:"
	expect /dev/null "\$text | (tonumber? // .) | $4" --arg text "$value" || {
		cat "$1"
		return 1
	}
}

# start_of FILE NAME: the address that a load gave for one of its mappings.
start_of() {
	awk -F '[ -]' -v name="$2" '$1 == name { print $2 }' "$1"
}

# on_screen ADDRESS
on_screen() {
	printf %X "$1"
}

# load_line FUNCTION: the line of that function's load in mgen.
load_line() {
	grep -n -A 2 "void $1(" "$BATS_TEST_DIRNAME/../mgen/lab.c" | awk -F - '/LOOP/ { print $1 }'
}

# Leaves cluster.tar beside the programs: a PostgreSQL cluster with pgbench's tables. To make one in
# the guest would take minutes.
make_cluster() {
	local archive=${BUILD:-build}/cluster.tar programs=(/usr/lib/postgresql/*/bin) folder as=()

	[[ ! $archive -nt ${programs[-1]}/postgres ]] || return 0
	folder=$(mktemp -d)
	if ((EUID == 0)); then
		chown postgres "$folder"
		as=(setpriv --reuid postgres --regid postgres --clear-groups)
	fi
	(
		cd "$folder" || exit
		export PATH=${programs[-1]}:$PATH
		"${as[@]}" initdb -N -U postgres -A trust --no-locale --wal-segsize=1 data
		"${as[@]}" pg_ctl -D data -l log -o "-h '' -k $folder -c fsync=off -c max_wal_size=4" start
		"${as[@]}" pgbench -h "$folder" -U postgres -q -i -s 2 --unlogged-tables postgres || touch failed
		"${as[@]}" pg_ctl -D data stop
		[[ ! -e failed ]]
	) 3>&-
	tar -cf "$archive.new" -C "$folder/data" .
	mv "$archive.new" "$archive"
	rm -r "$folder"
}
