#!/usr/bin/env bats
# Programs of the distribution do under --objects what they do alone.
# shellcheck disable=SC2016 # Code for other languages is in single quotes.
# bats file_tags=slow

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"
# shellcheck source=test/cli/invisible.bash
source "$BATS_TEST_DIRNAME/../cli/invisible.bash"

# Not a version manager's copies.
PATH=/usr/sbin:/usr/bin:/sbin:/bin

# has_library COMMAND...: unchanged, and numatop named memory by what the library reported.
has_library() {
	is_followed "$@"
	holds 'rows | any(.kind == "block" or .kind == "small" or .kind == "mapping")'
}

@test "coroutines: Ruby's fibers and Python's greenlets" {
	has_library ruby -e 'fibers = (1..300).map { |n| Fiber.new { loop { Fiber.yield(("x" * 500 * n).sum) } } }
		puts "done #{(1..3).sum { fibers.sum(&:resume) }}"'
	has_library python3 -c 'from greenlet import greenlet, getcurrent
def count(n):
    while True:
        getcurrent().parent.switch((bytes(range(256)) * n * 5).count(7))
each = [greenlet(count) for _ in range(300)]
print("done", sum(g.switch(n) for _ in range(3) for n, g in enumerate(each)))'
}

@test "coroutines with guard pages: qemu-img" {
	seq 1500000 >disk
	has_library sh -c 'qemu-img convert -c -m 16 -O qcow2 disk packed && qemu-img convert packed plain &&
		echo done $(cksum <plain)'
}

@test "JITs: LuaJIT, Node.js and Java" {
	has_library luajit -e 'local sum = 0
		for n = 1, 200 do
			sum = sum + coroutine.wrap(function()
				local t = {}
				for i = 1, 100000 do t[i] = i % n end
				return t[#t]
			end)()
		end
		print("done " .. sum)'
	has_library node -e 'let sum = 0
		for (let n = 0; n < 300; n++) sum += Buffer.alloc(1 << 20, n).indexOf(7) + new Array(1e5).fill(n)[9]
		console.log("done", sum, require("child_process").execSync("env | sort | cksum").toString())'
	cat >Sum.java <<-'END'
		class Sum {
			public static void main(String[] none) {
				System.out.println("done " + java.util.stream.IntStream.range(0, 3000000).parallel()
					.mapToObj(Integer::toString).mapToLong(String::hashCode).sum());
			}
		}
	END
	has_library java Sum.java
}

@test "sandboxes: man's seccomp filter and bubblewrap" {
	is_unchanged sh -c 'man -l "$0" && echo done' "$ROOT/numatop.8"
	contains warning 'was started under seccomp'
	is_unchanged bwrap --unshare-all --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
		/usr/bin/sh -c '/usr/bin/env; echo done'
}

@test "allocators: Redis with jemalloc, and Perl with tcmalloc" {
	has_library sh -c 'redis-server --port 0 --unixsocket socket --save "" --enable-debug-command yes >/dev/null &
		until redis-cli -s socket ping >/dev/null 2>&1; do sleep 0.05; done
		redis-cli -s socket debug populate 300000
		echo done $(redis-cli -s socket debug digest)
		redis-cli -s socket shutdown
		wait $!'
	has_library env LD_PRELOAD=libtcmalloc_minimal.so.4 perl -e 'my %h = map { $_ => "x" x ($_ % 99) } 1..500000;
		print "done ", length(join "", values %h), " $ENV{LD_PRELOAD}\n"; exit 4'
}

@test "a build with make and gcc, threads in xz, git, SQLite and a static BusyBox" {
	printf 'all:\n\t$(CC) -O2 -w -D_GNU_SOURCE -S -o - $(SOURCE) | cksum\n\t@echo done\n' >Makefile
	is_followed env -u MAKEFLAGS -u MAKELEVEL make SOURCE="$ROOT/test/fixtures/touchy.c"
	has_library sh -c 'echo done $(seq 1000000 | xz -1 -T 2 | cksum)'
	is_followed sh -c 'seq 100000 >a; seq 3 3 200000 >b; echo done; git diff --no-index --stat a b'
	has_library sqlite3 :memory: 'create table t as select value * 7919 % 100003 as v
		from generate_series(1, 500000); create index i on t(v); select "done", count(distinct v) from t'
	is_unchanged busybox sh -c 'env; echo done; exit 5'
}
