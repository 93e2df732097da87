#!/usr/bin/env bats
# Each way to get numatop gives a program that works away from the checkout.
# bats file_tags=slow

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# The make that runs the tests must not pass on its flags.
make_in() {
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u BUILD make -s -j "$(nproc)" -C "$@"
}

version() {
	"$NUMATOP" --version | cut -d ' ' -f 2
}

# does_the_job PROGRAM: finds the load's data and its line of code; and has its library.
does_the_job() {
	start_mgen -k gather -r 0 -p 100 -m 64
	(cd / && "$1" --format json -n 1 --interval 1 -p "$LOAD" --view areas,functions) >out
	kill "$LOAD"
	same "$(figure '.[0].rows[0].start')" "$(buffer_start remote)"
	holds '.[1].rows[0] | .function == "gather" and (.file | endswith("pattern.c"))'
	"$1" --format json --view objects --interval 600 --output out -- "$PROGRAMS/placing" serial 0.3
	holds '.[0].rows[0] | .kind == "block" and .allocated_function == "main"'
}

needs_git() {
	git -C "$ROOT" rev-parse HEAD >/dev/null || skip "needs a git checkout"
}

@test "make uninstall removes all that make install put there" {
	make_in "$ROOT" install BUILD="$PROGRAMS" DESTDIR="$PWD/root" PREFIX=/opt/x
	same "$(cd root/opt/x && find bin share/man share/bash-completion -type f | sort | xargs)" \
		'bin/numatop share/bash-completion/completions/numatop share/man/man7/numatop.7 share/man/man8/numatop.8'
	contains root/opt/x/share/doc/numatop/numatop.service '^ExecStart=.* exec /opt/x/bin/numatop '
	contains root/opt/x/share/doc/numatop/numatop-auto.service '^ExecStart=/opt/x/bin/numatop --auto '
	same "$(cd root/opt/x/share/doc/numatop && echo *.yml *.json)" \
		'numatop.kubernetes.yml numatop.rules.yml numatop.scrape.yml numatop.dashboard.json'
	make_in "$ROOT" uninstall DESTDIR="$PWD/root" PREFIX=/opt/x
	same "$(find root -type f)" ''
}

@test "the Debian package installs, works and purges" {
	local deb
	needs_root
	command -v dpkg-deb || skip "needs dpkg"
	make_in "$ROOT" deb BUILD="$PROGRAMS"
	deb=$PROGRAMS/numatop_$(version)_amd64.deb
	dpkg-deb -f "$deb" Depends >depends
	contains depends 'libnuma1 .*libzydis'
	# A root of its own, with this machine's packages on record, so that the dependencies are checked.
	mkdir -p root/var/lib/dpkg/{info,updates}
	cp /var/lib/dpkg/status root/var/lib/dpkg
	cp /var/lib/dpkg/info/format root/var/lib/dpkg/info
	dpkg --root="$PWD/root" --log=log -i "$deb" 2>warnings
	does_the_job "$PWD/root/usr/bin/numatop"
	zcat root/usr/share/man/man8/numatop.8.gz | cmp - "$ROOT/numatop.8"
	zcat root/usr/share/man/man7/numatop.7.gz | cmp - "$ROOT/numatop.7"
	dpkg --root="$PWD/root" --log=log -P numatop 2>warnings
	[[ ! -e root/usr ]]
}

@test "a clone builds with clang, with no warning, and works" {
	local flags=()

	[[ ${ALL_TESTS-} ]] || flags=(CFLAGS=-O0 HARDENING=)
	needs_git
	git clone -q "file://$ROOT" clone
	make_in clone CC=clang "${flags[@]}" 2>warnings
	same "$(<warnings)" ''
	mv clone/build/{numatop,libnumatop-*.so} .
	rm -rf clone
	does_the_job "$PWD/numatop"
}

@test "so does the release tarball with the default compiler and flags, and it replays as the release" {
	needs_git
	make_in "$ROOT" dist BUILD="$PWD"
	tar -xf "numatop-$(version).tar.gz"
	make_in "numatop-$(version)" 2>warnings
	same "$(<warnings)" ''
	does_the_job "$PWD/numatop-$(version)/build/numatop"
	xz -d <"$ROOT/test/fixtures/two-nodes.data.xz" >data
	"$ROOT/test/tools/mask-programs" symfs <data
	TZ=UTC "$ROOT/test/compat/golden" check "numatop-$(version)/build/numatop" \
		"$ROOT/test/compat/1183a98/two-nodes.xz"
}
