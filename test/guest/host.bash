# The host's half of the tests: it boots guests, and checks the files that their scenes leave.

LAB=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck disable=SC2034 # The tests run it.
NUMATOP=$(realpath "${BUILD:-build}")/numatop

# make check-all sets ALL_TESTS. It adds Linux 6.1, and the tests that are slow or need an idle host.
has_all_tests() {
	[[ ${ALL_TESTS-} ]]
}

needs_all_tests() {
	has_all_tests || skip 'runs in make check-all'
}

export OLDEST_KERNEL=6.12
! has_all_tests || OLDEST_KERNEL=6.1

# parse_boot ARGUMENT...: sets `options` and `scenes` from the arguments of boot.
parse_boot() {
	options=() scenes=()
	shift
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	while shift && (($#)); do
		if [[ $1 != --all ]]; then
			scenes+=("$1")
		elif ! has_all_tests; then
			break
		fi
	done
}

# boot MACHINE [GUEST OPTION]... -- [SCENE]... [--all SCENE...]
# A scene is a function of scenes.bash and its arguments, as one word. Those after --all are played
# only in make check-all. LAB_NODES replaces the two nodes that a guest has unless its options say
# otherwise.
boot() {
	local results=$BATS_FILE_TMPDIR/$1 options scenes scene

	parse_boot "$@"
	((${#scenes[@]})) || return 0
	mkdir "$results"
	# With one CPU on a node, a workload cannot move, and the node's clock is that CPU's.
	"$LAB/guest" --cpus-per-node 1 --nodes "${LAB_NODES:-2}" --timeout 1400 "${options[@]}" -- \
		env RECORDING="${RECORD_TO:+1}" "$LAB/stage" "${BUILD:-build}" "${scenes[@]}" >"$results.tar" 3>&-
	tar -xmf "$results.tar" -C "$results"
	for scene in "$results"/*; do
		source_lines >"$scene/lines.truth"
	done
}

# The lines of the loads' sources that tests look for, each after its name. A scene keeps them, so
# that its fixture outlives an edit of the load.
source_lines() {
	awk '
		match($0, /void (load|read)_[a-z]+/) { name = substr($0, RSTART + 5, RLENGTH - 5) }
		/LOOP|READ_ALL/ && name { print name, FNR; name = "" }
		/lock incq/ { print "count_up", FNR }
		{ for (i = 1; i < NF; i++) if ($i ~ /^(ALLOCATES|TOUCHES)$/) print tolower($i) "_" $(i + 1), FNR }
	' "$LAB"/../{mgen/lab.c,tools/placed.c,fixtures/{skid.c,placing.c,objects.cpp}}
}

# line_of NAME
line_of() {
	start_of lines.truth "$1"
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
	jq -rse -L "$LAB" "${@:3}" "include \"checks\"; $2" "$1" || {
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

# was_obeyed FILE: its command is the one that the scene ran, so what followed is its effect.
was_obeyed() {
	# shellcheck disable=SC2016 # It is jq's variable.
	expect "$1" 'all_rows("advice")[0].command | is($run)' --arg run "$(tail -n 1 command)"
}

# cured MACHINE SOURCE SETUP CAUSE COMMAND-REGEX LOW HIGH
# The prediction has to be from LOW to HIGH, as the load's layout implies, and then come true.
cured() {
	local predicted
	scene "$1" "cause $2 $3"
	# shellcheck disable=SC2016 # They are jq's variables.
	expect "$2" 'all_rows("advice") | (map(.cause) | is([$cause])),
		(.[0].command | check(test($command); $command)),
		(.[0].predicted_remote_pct | between($low; $high))' \
		--arg cause "$4" --arg command "$5" --argjson low "$6" --argjson high "$7"
	was_obeyed "$2"
	predicted=$(jq 'select(.view == "advice").rows[0].predicted_remote_pct' "$2")
	expect after "rows(\"tool-placed\")[0].remote_pct | near($predicted; 5)"
	shows load.truth 'checksum right'
}

# In the file "report", each of mgen's two buffers is an area, at its address and on its side.
buffers_are_areas() {
	local side range

	for side in local remote; do
		range=$(awk -v side="$side" '$1 == side { print $2 }' mgen.truth)
		# shellcheck disable=SC2016 # They are jq's variables.
		expect report 'area($start) | (map(.size) | unique | is([$size])),
			(total(.[$side]) / total(accesses) | is(1))' \
			--arg start "${range%-*}" --arg side "$side" --argjson size $((${range#*-} - ${range%-*}))
	done
}

# sides_are_true MACHINE SOURCE
sides_are_true() {
	scene "$1" sides
	expect report "map(.source) | unique | is([\"$2\"])"
	buffers_are_areas
	[[ $2 == timer ]] || expect report 'rows("mgen")
		| (mean(.local_latency_cycles) | within(200; 2)), (mean(.remote_latency_cycles) | within(640; 2))'
}
