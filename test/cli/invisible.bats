#!/usr/bin/env bats
# A program does under --objects what it does alone. Where the library cannot be safe, it stays out.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/invisible.bash
source "$BATS_TEST_DIRNAME/invisible.bash"

TOUCHY=$PROGRAMS/touchy

# compile_hello NAME COMPILER...
compile_hello() {
	"${@:2}" -x c -o "$1" - <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		int main(int argc, char **argv, char **variables)
		{
			void *volatile block = malloc(1 << 20);

			free(block);
			while (*variables)
				puts(*variables++);
			puts("done");
			return 3;
		}
	END
}

# compile_bare NAME FLAG...: a program that says "done" with no C library, in 32 or 64 bits.
compile_bare() {
	cc -nostdlib -x c -o "$1" - "${@:2}" <<-'END'
		void _start(void)
		{
		#ifdef __i386__
			asm volatile("int $0x80" : : "a"(4), "b"(1), "c"("done\n"), "d"(5));
			asm volatile("int $0x80" : : "a"(252), "b"(3));
		#else
			asm volatile("syscall" : : "a"(1), "D"(1), "S"("done\n"), "d"(5));
			asm volatile("syscall" : : "a"(231), "D"(3));
		#endif
		}
	END
}

# The array of `touchy work` has the line that called the wrapper.
array_is_named() {
	holds 'rows | any(.allocated_line == $line and .allocated_via == "checked_malloc" and .samples > 20)' \
		--argjson line "$(grep -n ALLOCATES "$ROOT/test/fixtures/touchy.c" | cut -d: -f1)"
}

# stays_out_of PROGRAM REASON: as the command, behind a script, and as a child.
stays_out_of() {
	printf '#!/bin/sh\nexport ASAN_OPTIONS=detect_leaks=0\nexec "$@"\n' >wrapper
	chmod +x wrapper
	is_left_out "'$1', which $2" "./$1"
	is_left_out "'$1', which $2" ./wrapper "./$1"
	PATH=$PWD:$PATH is_left_out "'$1', which $2" "$TOUCHY" start spawn "$1" -
}

# In a folder that any user can read, since the library is loaded by its whole path.
install_for_all() {
	PUBLIC=$(mktemp -d /tmp/numatop-test.XXXXXX)
	install -m 755 "$NUMATOP" "$TOUCHY" "$PROGRAMS"/libnumatop-*.so "$PUBLIC"
	chmod 755 "$PUBLIC"
	echo "$PUBLIC" >>"$BATS_FILE_TMPDIR/public"
	NUMATOP=$PUBLIC/numatop TOUCHY=$PUBLIC/touchy
}

teardown_file() {
	[[ ! -e $BATS_FILE_TMPDIR/public ]] || xargs rm -r <"$BATS_FILE_TMPDIR/public"
}

@test "a program may allocate on hand-made and small stacks, in signal handlers and while it forks" {
	local mode

	for mode in fibers small-stack hectic; do
		is_followed "$TOUCHY" $mode
	done
}

@test "it finds its environment, descriptors and errno as they are without numatop" {
	is_followed "$TOUCHY" look
	is_followed env -i A=1 LD_PRELOAD=libm.so.6 B=2 "$TOUCHY" look
	is_followed env -i "$TOUCHY" look
	is_followed bash -c '"$0" look; export -p' "$TOUCHY"
	is_left_out "'touchy', which has an environment" \
		sh -c 'LD_TRACE_LOADED_OBJECTS=1 "$0" | cut -d "(" -f 1; echo done' "$TOUCHY"
}

# bats test_tags=slow
@test "each way to start a program passes the library on, and fails as it does alone" {
	local way

	for way in execv execvp execl execlp execle spawn system popen; do
		is_followed "$TOUCHY" start $way "$TOUCHY" look
		is_followed "$TOUCHY" start $way ./absent -
		is_followed "$TOUCHY" start $way "$TOUCHY" work
		array_is_named
	done
	is_unchanged "$TOUCHY" start syscall "$TOUCHY" look
}

@test "a seccomp filter need allow nothing for the library, however it is installed" {
	local way

	compile_bare bare -static
	for way in prctl syscall instruction; do
		is_followed "$TOUCHY" filtered $way
	done
	for way in prctl syscall; do
		is_left_out "'bare', which was started under seccomp" "$TOUCHY" filtered $way ./bare
	done
	# Strict mode cannot be entered under a filter, such as a container's.
	! grep -q '^Seccomp:.0' /proc/self/status || is_followed "$TOUCHY" strict
}

@test "a user's limit on locked memory is all the program's" {
	become_user
	install_for_all
	is_left_out "'touchy', which locks" prlimit --memlock=$((8 << 20)) "$TOUCHY" locked 3
	is_left_out "'touchy', which locks" prlimit --memlock=$((8 << 20)) "$TOUCHY" locked-in-vain
}

@test "root, who has no such limit, keeps the library" {
	needs_root
	is_followed "$TOUCHY" locked 30
}

@test "a low limit on the address space is all the program's too" {
	is_left_out "'touchy', which has a low limit" prlimit --as=$((16 << 20)) "$TOUCHY" look
}

@test "the library stays out of static, musl and 32-bit programs, whoever starts them" {
	compile_hello static cc -static
	compile_hello musl musl-gcc
	compile_bare narrow -m32 -pie -fPIE -Wl,--dynamic-linker=/lib/ld-linux.so.2
	stays_out_of static 'is statically linked'
	stays_out_of musl 'is 32-bit or has another C library'
	stays_out_of narrow 'is 32-bit'
	printf '#! ./musl -x\n' >script
	chmod +x script
	is_left_out "'script', which is 32-bit or has another C library, and of 1 more\\.$" \
		sh -c './script; ./static'
}

@test "and out of programs with a sanitizer" {
	local flags

	for flags in address 'address -static-libasan' leak; do
		# shellcheck disable=SC2086 # Several flags.
		compile_hello checked cc -fsanitize=$flags
		stays_out_of checked 'uses a sanitizer'
	done
	compile_hello checked cc -fsanitize=thread
	is_left_out "'checked', which uses a sanitizer" setarch -R ./checked
	compile_hello plain cc
	is_left_out "'plain', which uses a sanitizer" env LD_PRELOAD="$(cc -print-file-name=libasan.so)" ./plain
}

@test "and out of a chroot, even one with the same C library" {
	local file

	needs_root
	mkdir root
	compile_hello root/hello cc
	for file in $(ldd root/hello | grep -o '/[^ ]*'); do
		cp --parents "$file" root
	done
	is_left_out "'hello', which " chroot root /hello
}

@test "a program that becomes another user is followed if that user can read the library" {
	local other=(setpriv --reuid 40000 --regid 40000 --clear-groups)

	needs_root
	install_for_all
	is_followed "${other[@]}" sh -c '"$0" work; true' "$TOUCHY"
	array_is_named
	install -m 4755 -o 40000 "$TOUCHY" setuid
	is_left_out "'setuid', which is setuid" sh -c './setuid small-stack'
	chmod 600 "$PUBLIC"/*.so
	is_left_out "'touchy', which cannot reach" "${other[@]}" "$TOUCHY" small-stack
}

@test "programs that start after numatop was killed find no trace of it" {
	mkfifo gate
	start_monitor --view objects --output /dev/null -- \
		sh -c ': >started; read -r _ <gate; cat /proc/self/maps >maps 2>errors; : >ended'
	wait_until test -e started
	kill -KILL "$MONITOR"
	wait_until has_ended "$MONITOR"
	echo >gate
	wait_until test -e ended
	contains maps 'libc\.so'
	lacks maps 'numatop-(journal|objects)'
	same "$(<errors)" ''
}

@test "numatop's journal and tables are no objects of the program" {
	numatop --source timer -s high --view objects,areas --format json --interval 600 --output out -- \
		"$TOUCHY" replace >/dev/null
	holds 'view("areas") | rows | tostring | test("numatop-(journal|objects)")'
	holds 'view("objects") | rows | total(.samples) > 100
		and (tostring | test("numatop-(journal|objects)|report_counts|next_functions|preload/") | not)'
}
