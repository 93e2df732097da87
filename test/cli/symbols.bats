#!/usr/bin/env bats
# Names and call chains for the programs in test/fixtures, which print what the answers must be.

setup_file() {
	cc -O2 -g -o "$BATS_FILE_TMPDIR/subject" test/fixtures/subject.c
}

setup() {
	tool=$(realpath "${BUILD:-build}/tool-symbolize")
	fixtures=$PWD/test/fixtures
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR/subject" .
	pid='' child='' perf_map=''
}

teardown() {
	stop
	[ -z "$perf_map" ] || rm -f "$perf_map"
}

build() {
	cc -O2 -o subject "$fixtures/subject.c" "$@"
}

start() {
	stop
	: >said
	"${@:-./subject}" >said 3>&- &
	child=$! pid=$!
	for _ in {1..1000}; do
		! grep -q '^# ready' said || break
		sleep 0.01
	done
	grep -q '^# ready' said
	cat "/proc/$pid/maps" >maps
	grep -v '^#' said | cut -d'|' -f1 >requests
	grep -v '^#' said | cut -d'|' -f2 >expected
}

stop() {
	[ -n "$child" ] || return 0
	kill -KILL "$child" || true
	wait "$child" 2>/dev/null || true
	child=''
}

noted() {
	sed -n "s/^# $1 //p" said
}

ask() {
	printf '%s\n' "$@" | timeout 20 "$tool" "$pid" maps
}

answers() {
	timeout 20 "$tool" "$pid" maps <requests >got
	printf '%s\n' "$@" | diff - got
}

knows_everything() {
	[ -s expected ]
	answers "$(cat expected)"
}

knows_only_symbols() {
	answers outer initialised zeroed
}

knows_nothing() {
	answers '?' '?' '?'
}

split_off_debug() {
	objcopy --only-keep-debug subject subject.debug
	objcopy --strip-all "$@" subject
}

need_root() {
	[ "$(id -u)" = 0 ] || skip 'needs root'
}

need_namespaces() {
	unshare -Urmpf true || skip 'needs user namespaces'
}

start_jit() {
	start
	jit=$(noted jit)
	perf_map=/tmp/perf-$pid.map
	rm -f "$perf_map"
}

@test "inlined frames, lines and variables, however the program is linked" {
	for flags in -pie -no-pie -fuse-ld=lld '-fuse-ld=lld -no-pie' -gdwarf-4 -gz=zlib -gz=zlib-gnu; do
		read -ra words <<<"$flags"
		build -g "${words[@]}"
		start
		knows_everything
	done
}

@test "DWARF without .debug_aranges" {
	objcopy -R .debug_aranges subject
	start
	knows_everything
}

@test "C++ names" {
	g++ -O2 -g -o subject "$fixtures/subject.cc"
	start
	knows_everything
}

@test "Rust names in both manglings" {
	for mangling in legacy v0; do
		RUSTC_BOOTSTRAP=1 rustc -g -Copt-level=1 -Zunstable-options \
			-Csymbol-mangling-version=$mangling -o subject "$fixtures/subject.rs"
		start
		knows_everything
	done
}

@test "a name that expands exponentially is cut short" {
	name=_Z1fI1AIiiE
	for digit in {1..9} {A..Y}; do name+="S0_IS${digit}_S${digit}_E"; done
	objcopy --strip-debug --redefine-sym "outer=${name}Evv" subject
	start
	[[ $(ask "$(head -1 requests)") =~ ^f\<A\<int,\ int\>.{4000,4096}$ ]]
}

@test ".symtab, else .dynsym, else nothing" {
	build -rdynamic
	start
	knows_only_symbols
	build -rdynamic -s
	start
	knows_only_symbols
	build -s
	start
	knows_nothing
}

@test "no name beyond the end of a symbol" {
	build
	start
	[ "$(ask "code $(printf %x $(($(noted beyond) - 1)))" "code $(noted beyond)")" = $'sized\n?' ]
}

@test "a debug link is followed only to the right file, by build-id or by CRC" {
	mkdir .debug
	for id in sha1 none; do
		build -g -Wl,--build-id=$id
		split_off_debug --add-gnu-debuglink=subject.debug
		start
		knows_everything
		mv subject.debug .debug
		knows_everything
		cc -O1 -g -Wl,--build-id=$id -o .debug/subject.debug "$fixtures/subject.c"
		knows_nothing
	done
}

@test "a binary and its debug file by build-id, both in another mount namespace" {
	need_namespaces
	[ -d /usr/lib/debug ] || skip 'needs /usr/lib/debug to mount on'
	build -g -Wl,--build-id=0xabcdef0123456789
	split_off_debug
	mkdir -p debug/.build-id/ab inside
	mv subject.debug debug
	ln -s /usr/lib/debug/subject.debug debug/.build-id/ab/cdef0123456789.debug
	cp /bin/true inside/subject
	start unshare -Urm sh -c 'mount --bind debug /usr/lib/debug && mount -t tmpfs none inside &&
		cp subject inside && exec inside/subject'
	knows_everything
}

@test "a deleted program, with another in its place" {
	start
	rm subject
	cp /bin/true subject
	cat "/proc/$pid/maps" >maps
	knows_everything
}

@test "a library, also once deleted" {
	cc -O2 -g -shared -fPIC -Dmain=subject_main -o libsubject.so "$fixtures/subject.c"
	cc -o subject "$fixtures/loader.c" "$PWD/libsubject.so"
	start
	knows_everything
	head -c1 "/proc/$pid/map_files/$(head -1 maps | cut -d' ' -f1)" || skip 'needs map_files'
	rm libsubject.so
	cat "/proc/$pid/maps" >maps
	knows_everything
}

@test "after the process has exited, only the very file will do" {
	start
	stop
	knows_everything
	mv subject moved
	cp moved subject
	knows_nothing
	ln -sf moved subject
	knows_nothing
	rm subject
	mkfifo subject
	knows_nothing
	mv moved subject
	truncate -s 9G subject
	knows_nothing
}

@test "a FIFO, a device or an enormous file in place of a debug file" {
	split_off_debug --add-gnu-debuglink=subject.debug
	start
	truncate -s 9G subject.debug
	knows_nothing
	ln -sf /dev/zero subject.debug
	knows_nothing
	rm subject.debug
	mkfifo subject.debug
	knows_nothing
}

@test "a debug link does not reveal another user's private file" {
	need_root
	split_off_debug --add-gnu-debuglink=subject.debug
	chown 65534 subject
	start
	chmod 644 subject.debug
	knows_everything
	chmod 600 subject.debug
	knows_nothing
}

@test "DWARF shared by dwz is used, unless a FIFO has taken its place" {
	command -v dwz || skip 'needs dwz'
	cp subject twin
	dwz -m "$PWD/common.debug" subject twin
	start
	knows_everything
	rm common.debug
	mkfifo common.debug
	[[ $(ask "$(head -1 requests)") == '? subject.c:'*' < outer subject.c:'* ]]
}

@test "split DWARF files are not opened" {
	build -g -gsplit-dwarf
	dwo=$(echo ./*.dwo)
	rm "$dwo"
	mkfifo "$dwo"
	start
	[[ $(ask "$(head -1 requests)") == 'outer subject.c:'* ]]
}

@test "a file that is truncated while in use keeps its names, and holds no descriptor" {
	start
	stop
	# shellcheck disable=SC2016 # The tool's shell expands it.
	ask "$(cat requests)" 'run ! ls -l /proc/$PPID/fd | grep subject' 'run : >subject' \
		"$(cat requests)" >got
	cat expected expected | diff - got
}

@test "corrupt files cost only their own names" {
	start
	stop
	# Or each round would load the C library's debug file anew.
	sed -i '/libc[.-]/d' maps
	echo 'unwind stack' >>requests
	seq 400 | sed -e 's/.*/damage & subject/' -e 'r requests' >script
	timeout 60 "$tool" "$pid" maps <script >got
	[ "$(wc -l <got)" -ge 1600 ]
	grep -qxF "$(head -1 expected)" got
	grep -qxF '?' got
}

@test "the vDSO" {
	start
	[[ $(ask "code $(noted vdso)") == *getcpu* ]]
}

@test "kernel functions, unless their addresses are hidden" {
	need_namespaces
	printf '%s\n' 'ffffffff81000000 T __alias' 'ffffffff81000000 T first' \
		'ffffffff81000040 D variable' $'ffffffffc0000000 t driver\t[module]' >shown
	sed 's/^[0-9a-f]*/0000000000000000/' shown >hidden
	printf 'code ffffffff%s\n' 8100003f 81000040 c0000010 d0000000 >requests
	: >maps
	for list in shown hidden; do
		unshare -Urm sh -c "mount --bind $list /proc/kallsyms && exec '$tool' 0 maps" <requests
	done >got
	[ "$(xargs <got)" = 'first ? driver ? ? ? ? ?' ]
}

@test "a perf map is followed as it grows, and its latest entry wins" {
	start_jit
	printf '%x 100 old code\n%x 10 unfin' "$jit" $((jit + 16)) >"$perf_map"
	probes=$(printf 'code %x\n' $((jit + 15)) $((jit + 16)) $((jit + 32)) $((jit + 256)))
	ask "$probes" "run echo ished >>$perf_map; sleep 0.3" "$probes" \
		"run echo $jit 10 anew >$perf_map; sleep 0.3" "$probes" >got
	[ "$(paste -sd, got)" = 'old code,old code,old code,?,old code,unfinished,old code,?,anew,?,?,?' ]
}

@test "a perf map in the process's own mount and PID namespaces" {
	need_namespaces
	start unshare -Urmpf --kill-child sh -c 'mount -t tmpfs none /tmp && exec ./subject'
	pid=$(pgrep -P "$child")
	cat "/proc/$pid/maps" >maps
	echo "$(noted jit) 10 contained" >"/proc/$pid/root/tmp/perf-1.map"
	[ "$(ask "code $(noted jit)")" = contained ]
}

@test "a link, a FIFO or an enormous file in place of a perf map" {
	start_jit
	echo "$jit 10 secret" >secret
	cp secret "$perf_map"
	[ "$(ask "code $jit")" = secret ]
	truncate -s 65M "$perf_map"
	[ "$(ask "code $jit")" = '?' ]
	ln -sf "$PWD/secret" "$perf_map"
	[ "$(ask "code $jit")" = '?' ]
	rm "$perf_map"
	mkfifo "$perf_map"
	[ "$(ask "code $jit")" = '?' ]
	ln -f secret "$perf_map" || skip 'needs a hard link into /tmp'
	[ "$(ask "code $jit")" = '?' ]
}

@test "a perf map that belongs to another user" {
	need_root
	start_jit
	echo "$jit 10 planted" >"$perf_map"
	chown 65534 "$perf_map"
	[ "$(ask "code $jit")" = '?' ]
}

@test "unwinding by .eh_frame, by .debug_frame and by frame pointer, after the process has gone" {
	for flags in -fomit-frame-pointer '-fomit-frame-pointer -fuse-ld=lld' \
		'-fomit-frame-pointer -fno-asynchronous-unwind-tables -g' \
		'-fno-omit-frame-pointer -fno-asynchronous-unwind-tables'; do
		read -ra words <<<"$flags"
		build "${words[@]}"
		start
		stop
		[[ $(ask 'unwind stack') == 'capture < middle < main < '* ]]
	done
}

@test "unwinding through a signal and the C library, as far as the copy reaches" {
	start env THROUGH_SIGNAL=1 ./subject
	[[ $(ask 'unwind stack') == 'capture < handler < '*' < middle < main < '*' < _start' ]]
	truncate -s $((17 * 8 + 16)) stack
	[ "$(ask 'unwind stack')" = capture ]
}

@test "repeated look-ups do not go back to the files" {
	start
	[ "$(ask "time 2000 $(head -1 requests)")" -lt 50000 ]
}
