# make            build build/numatop; installs nothing
# make run        install what is missing, build and start it
# make check      the same for the tests that need no virtual machine
# See README.md for the other targets.

VERSION := 4.0.0
PREFIX ?= /usr/local
BUILD ?= build
FOR_X86 := $(filter x86_64%,$(or $(shell $(CC) -dumpmachine 2>/dev/null </dev/null),$(shell uname -m)))
# x86, or generic: that has no source of samples, and builds for other 64-bit processors too.
export PLATFORM := $(if $(FOR_X86),x86,generic)
$(if $(filter x86 generic,$(PLATFORM)),,$(error PLATFORM is '$(PLATFORM)'. Give x86 or generic))

# A sample passes through many small functions in different files, so inlining across them pays.
CFLAGS ?= -O3 -g -flto=auto
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef \
	-Wvla -Wno-missing-field-initializers
HARDENING ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong \
	-fstack-clash-protection $(if $(FOR_X86),-fcf-protection)
PACKAGES := ncursesw numa json-c libdw libelf libzstd hwloc libsystemd sqlite3 libmicrohttpd
# Without fused multiply-adds, every processor gives a recording the same figures.
LANGUAGE = -std=gnu11 -ffp-contract=off -D_GNU_SOURCE -DNUMATOP_VERSION='"$(VERSION)"' -I. \
	$(patsubst -I%,-isystem %,$(filter -I%,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -pthread -fPIE $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread -pie -Wl,-z,relro,-z,now $(CFLAGS) $(LDFLAGS)
# Zydis and libiberty have no pkg-config files.
LIBS_x86 := -lZydis
LIBS = $(shell pkg-config --libs $(PACKAGES)) $(LIBS_$(PLATFORM)) -liberty -lm $(LDLIBS)

SOURCES := $(sort $(wildcard common/*/*.c $(PLATFORM)/*.c)) preload/executable.c preload/handover.c
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(filter-out %/main.o %/allocator.o,$(OBJECTS))
UNITS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard test/unit/*.c)))
BENCH := $(patsubst test/bench/%.c,$(BUILD)/bench-%,$(wildcard test/bench/*.c))
TOOLS := $(patsubst test/tools/%.c,$(BUILD)/tool-%,$(wildcard test/tools/*.c))
LINKED_TOOLS := $(patsubst test/tools/%.c,$(BUILD)/tool-%, \
	$(shell grep -lE '^.include "(common|x86)/' test/tools/*.c))
# Allocations are of no use without samples.
PRELOADED_x86 := $(BUILD)/libnumatop-objects.so $(BUILD)/libnumatop-operators.so
PRELOADED := $(PRELOADED_$(PLATFORM))
C_FILES := $(sort $(wildcard preload/*.[ch] common/*.h common/*/*.[ch] x86/*.[ch] generic/*.[ch] \
	test/unit/*.[ch] test/advice/*.[ch] test/mgen/*.[ch] test/bench/*.[ch] test/tools/*.[ch] \
	test/fuzz/*.[ch] test/loops/*.[ch]) \
	test/fixtures/skid.c)
FORMATTED := $(C_FILES) $(addprefix test/fixtures/,fields.c placing.c teams.c touching.c stalling.c touchy.c objects.cpp delicate.cpp blaming.cpp) \
	test/loops/loops.cpp
FUZZERS := $(patsubst test/fuzz/%.c,%,$(wildcard test/fuzz/*.c))
SCRIPTS := .ci/run .ci/check-skips contrib/numatop.bash-completion test/run test/compat/record test/compat/make-golden \
	test/guest/guest test/guest/build-kernel test/guest/stage test/guest/demo test/replay/record \
	test/bench/run test/loops/measure test/fuzz/run test/slow/soak test/tools/many-allocations \
	$(wildcard scripts/* test/*/*.bash test/*/*.bats)
DOCS := README.md CHANGELOG.md $(wildcard docs/*.md) docs/report.png $(wildcard contrib/*.yml contrib/*.json)
TARGET = $(DESTDIR)$(PREFIX)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
PARALLEL = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: FORCE all deps have-packages run programs check check-sanitize check-threads check-slow \
	check-cross check-guest check-deploy check-all soak fuzz bench demo lint format install uninstall dist deb clean
.PHONY: loads $(FUZZERS:%=run-fuzzer-%)
.DELETE_ON_ERROR:

all: $(BUILD)/numatop $(PRELOADED)

have-packages:
	@CC='$(CC)' scripts/deps check build

DEPS ?= build test
deps:
	@CC='$(CC)' scripts/deps install $(DEPS)

$(BUILD)/obj/%.o: %.c Makefile | have-packages
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# The optimiser must not take these for the C library's own.
$(BUILD)/obj/common/app/allocator.o: override CFLAGS += -fno-lto -fno-builtin

# The assembler reads the file, which it cannot do at link time.
$(BUILD)/obj/common/export/html_style.o: common/export/report.css
$(BUILD)/obj/common/export/html_style.o: override CFLAGS += -fno-lto

$(BUILD)/numatop: $(OBJECTS) $(BUILD)/platform
	$(LINK) -o $@ $(OBJECTS) $(LIBS)

# It changes with PLATFORM, so that the program is linked again.
$(BUILD)/platform: $(if $(filter $(PLATFORM),$(file <$(BUILD)/platform)),,FORCE) | have-packages
	@mkdir -p $(@D)
	@echo $(PLATFORM) >$@

# It runs inside other programs, so it takes neither CFLAGS nor sanitizers. It binds its symbols at
# the start, since the loader needs kilobytes of stack to do that later.
$(BUILD)/libnumatop-operators.so: preload/operators.c
$(PRELOADED): $(filter-out %/operators.c,$(wildcard preload/*.[ch])) | have-packages
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -fPIC -fno-builtin -fno-plt -fvisibility=hidden -shared \
		-pthread -Wl,-z,relro,-z,now,-z,initfirst -o $@ $(filter %.c,$^) -ldl

ifeq ($(PLATFORM),generic)
$(if $(filter programs check% soak fuzz bench,$(MAKECMDGOALS)), \
	$(error The tests take samples, which the generic platform cannot. Run 'make check-cross' on x86-64))
endif

$(BUILD)/unit: $(UNITS) $(LIBRARY)
	$(LINK) -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

# Advice is pure. Its tests link with nothing that reads the machine, and it calls nothing that does.
PURE := $(filter $(addprefix $(BUILD)/obj/common/,advice/% stats/% model/% stalls/% \
	$(patsubst %,util/%.o,alloc arena fatal idset intmap node_bytes text)),$(OBJECTS))
IMPURE := '(f?open|openat|opendir|f?stat|read|realpath|syscall|clock_gettime|time|getpid|getenv)(64)?'
$(BUILD)/unit-advice: $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard test/advice/*.c)) \
		test/unit/runner.c test/unit/scene.c) $(PURE)
	@! nm -uA $(PURE) | grep -E ' U '$(IMPURE)'$$'
	$(LINK) -o $@ $^ -lm $(shell pkg-config --libs check)

$(BUILD)/bench-%: $(BUILD)/obj/test/bench/%.o $(LIBRARY)
	$(LINK) -o $@ $^ -Wl,--as-needed $(LIBS)

$(LINKED_TOOLS): $(BUILD)/tool-%: $(BUILD)/obj/test/tools/%.o $(LIBRARY)
	$(LINK) -o $@ $^ -Wl,--as-needed $(LIBS)

# The other tools are loads. A sanitizer or another level of optimisation would change what they do.
$(BUILD)/tool-%: test/tools/%.c $(wildcard test/mgen/*.h) | have-packages
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -pthread -o $@ $< -Wl,--as-needed -lnuma -lm

$(BUILD)/fuzz-%: $(BUILD)/obj/test/fuzz/%.o $(LIBRARY)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# The tests know its code, so it is built the same way whatever CFLAGS says.
$(BUILD)/mgen: $(wildcard test/mgen/*.[ch]) | have-packages
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -fno-omit-frame-pointer -pthread -o $@ \
		$(filter %.c,$^) -lnuma

$(BUILD)/skid: test/fixtures/skid.c | have-packages
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -o $@ $< -lnuma

$(BUILD)/objects: test/fixtures/objects.cpp
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra -O2 -g -o $@ $<

$(BUILD)/placing $(BUILD)/teams $(BUILD)/touching: $(BUILD)/%: test/fixtures/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -fopenmp -o $@ $<

$(BUILD)/blaming: test/fixtures/blaming.cpp
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra -O2 -g -fopenmp -o $@ $<

# It binds its symbols at the start, since it calls them on very small stacks.
$(BUILD)/touchy: test/fixtures/touchy.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -pthread -Wl,-z,now -o $@ $< -ldl

# loops-gcc-O2, loops-clang-O0 and so on. With -O3 they use all of this processor's instructions.
loops = $(addprefix $2/loops-,$(sort $(shell awk '!/^\#/ && /$1/ { print $$2 }' test/loops/suite)))
loop_flags = -$(lastword $(subst -, ,$1)) $(if $(filter %-O3,$1),-march=native) -g -I.
$(BUILD)/loops-%: $(wildcard test/loops/*.[chf]*)
	@mkdir -p $@.parts
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -c -o $@.parts/main.o test/loops/main.c
	$(firstword $(subst -, ,$*)) $(call loop_flags,$*) $(WARNINGS) -c -o $@.parts/c.o test/loops/loops.c
	gfortran $(call loop_flags,$*) -Wall -J $@.parts -c -o $@.parts/f.o test/loops/loops.f90
	$(if $(filter gcc-%,$*),g++,clang++) $(call loop_flags,$*) -std=c++20 -Wall -o $@ \
		test/loops/loops.cpp $@.parts/*.o

LOADS := $(addprefix $(BUILD)/,mgen skid objects placing blaming teams touching touchy)
loads: $(LOADS) $(TOOLS)
programs: all loads $(BUILD)/unit $(BUILD)/unit-advice $(BENCH)

run:
	@$(MAKE) --no-print-directory deps DEPS=build
	@$(MAKE) -s $(PARALLEL) all
	@if [ -t 1 ]; then $(BUILD)/numatop $(ARGS); else $(BUILD)/numatop -n 3 --interval 1 $(ARGS); fi

# Tests use a build that takes a third of the time, but in check-all, which uses the one that is
# installed. With STRICT=1, as in lint, a warning is an error.
TESTED = $(BUILD)$(if $(STRICT),/strict,$(if $(ALL_TESTS),,/test))
MAKE_TESTED = $(MAKE) -s $(PARALLEL) BUILD=$(TESTED) $(if $(STRICT),WARNINGS='$(WARNINGS) -Werror') \
	$(if $(filter $(BUILD),$(TESTED)),,CFLAGS='-O1 -g')
MAKE_SANITIZED = $(MAKE) -s $(PARALLEL) HARDENING=
HOST_SUITES := test/cli test/compat test/replay
SANITIZED_TESTS = $(if $(ALL_TESTS),all,quick)

check: deps
	@+$(MAKE_TESTED) programs
	$(TESTED)/unit
	$(TESTED)/unit-advice
	BUILD=$(TESTED) test/run quick $(HOST_SUITES)

check-slow:
	@$(MAKE) --no-print-directory deps DEPS='build test slow deb'
	@+$(MAKE_TESTED) programs $(call loops,quick,$(TESTED))
	BUILD=$(TESTED) test/run slow $(HOST_SUITES) test/slow

check-sanitize: deps
	@+$(MAKE_SANITIZED) programs BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)'
	$(BUILD)/sanitize/unit
	$(BUILD)/sanitize/unit-advice
	BUILD=$(BUILD)/sanitize test/run $(SANITIZED_TESTS) $(if $(ALL_TESTS),$(HOST_SUITES),test/cli)

# ThreadSanitizer needs a fixed layout of memory, and a finding ends the program with status 66.
# At exit a slow look-up is left behind on purpose.
check-threads: export TSAN_OPTIONS = halt_on_error=1 report_thread_leaks=0
check-threads: deps
	@+$(MAKE_SANITIZED) all loads $(BUILD)/threads/bench-scale BUILD=$(BUILD)/threads \
		CFLAGS='-O1 -g1 -fsanitize=thread'
	BUILD=$(BUILD)/threads setarch -R test/run all test/slow/faults.bats \
		$(patsubst %,test/cli/%.bats,code job keys recordings screen travel)
	setarch -R $(BUILD)/threads/bench-scale 64 8 2000 100000 2

# The generic platform, built for arm64, has to replay recordings as this build does.
ARM64_ROOT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/numatop-cross/arm64-$(firstword \
	$(shell grep '^build ' scripts/deps | cksum))
# It names its libraries by their paths. With qemu's -L, it would not see this machine's debug files.
ARM64_LIBS = $(ARM64_ROOT)/lib/aarch64-linux-gnu
ARM64_LINK = -Wl,--dynamic-linker=$(ARM64_LIBS)/ld-linux-aarch64.so.1,--disable-new-dtags \
	-Wl,-rpath,$(ARM64_LIBS):$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu
check-cross:
	@$(MAKE) --no-print-directory deps DEPS='build test cross'
	@scripts/deps unpack arm64 '$(ARM64_ROOT)'
	@+$(MAKE_TESTED) all loads
	@PKG_CONFIG_SYSROOT_DIR='$(ARM64_ROOT)' \
		PKG_CONFIG_LIBDIR='$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig' \
		$(MAKE) -s $(PARALLEL) all BUILD=$(TESTED)/arm64 CFLAGS=-O0 HARDENING= LDFLAGS='$(ARM64_LINK)' \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT)' WARNINGS='$(WARNINGS) -Werror'
	BUILD=$(TESTED) bats --print-output-on-failure test/cross

soak: deps
	@$(MAKE) -s $(PARALLEL) programs
	test/slow/soak $(BUILD) $(or $(MINUTES),20)

check-guest:
	@$(MAKE) --no-print-directory deps DEPS='build test guest $(if $(ALL_TESTS),deploy)'
	@+$(MAKE_TESTED) programs
	test/guest/build-kernel 6.12
	$(if $(ALL_TESTS),test/guest/build-kernel 6.1)
	BUILD=$(TESTED) bats --print-output-on-failure test/guest
	$(if $(ALL_TESTS),BUILD=$(TESTED) test/replay/record --check)
	$(if $(ALL_TESTS),LAB_NODES=3 BUILD=$(TESTED) bats --print-output-on-failure test/guest/migrate.bats)
	$(if $(ALL_TESTS),ALL_TESTS= LAB_NODES=3 BUILD=$(TESTED) test/replay/record --check test/replay/services.bats)

# Debian has no Kubernetes, and builds its Prometheus without it.
KUBERNETES := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/numatop-kubernetes
$(KUBERNETES)/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo 'check-deploy needs micromamba, to install Kubernetes.' >&2; exit 1; }
	micromamba create -q -y -p '$(KUBERNETES)' -c conda-forge kubernetes-server kubernetes-client etcd prometheus

check-deploy: $(KUBERNETES)/bin/kube-apiserver
	@$(MAKE) --no-print-directory deps DEPS='build test deploy'
	@+$(MAKE_TESTED) all loads
	PATH='$(KUBERNETES)/bin':"$$PATH" BUILD=$(TESTED) bats --print-output-on-failure test/deploy

# One after another, since tests that measure must not compete for the CPUs.
check-all:
	@set -e; for target in check lint check-sanitize check-threads check-slow check-cross fuzz check-guest \
		check-deploy; do \
		$(MAKE) --no-print-directory $$target ALL_TESTS=1; done

# A fixed number of inputs, or new ones for FUZZ_SECONDS. ARGS may name more folders of seeds.
fuzz:
	@$(MAKE) --no-print-directory deps DEPS='build fuzz'
	@+$(MAKE_SANITIZED) -O $(FUZZERS:%=run-fuzzer-%) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='-O1 -g1 $(SANITIZERS) -fsanitize=fuzzer-no-link'

$(FUZZERS:%=run-fuzzer-%): run-fuzzer-%: $(BUILD)/fuzz-% $(BUILD)/tool-perfdata
	test/fuzz/run $(BUILD) $* $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=10000) $(ARGS)

bench:
	@$(MAKE) --no-print-directory deps DEPS='build test bench'
	@$(MAKE) -s $(PARALLEL) all loads $(BENCH) $(call loops,.,$(BUILD))
	BUILD=$(BUILD) test/bench/run $(ARGS)

demo:
	@$(MAKE) --no-print-directory deps DEPS='build guest'
	@$(MAKE) -s $(PARALLEL) all $(BUILD)/mgen
	BUILD=$(BUILD) test/guest/demo

# The static analyzer takes over nine tenths of clang-tidy's time, so only check-all runs it.
LINTED := $(BUILD)/lint$(if $(ALL_TESTS),-all)
lint: STRICT := 1
lint:
	@$(MAKE) --no-print-directory deps DEPS='build test lint'
	@clang-format --dry-run --Werror $(FORMATTED)
	mandoc -T lint numatop.8 numatop.7
	scripts/check-layers
	@+$(MAKE_TESTED) programs
	@$(MAKE) -s -k -O $(PARALLEL) $(patsubst %,$(LINTED)/%.ok,$(filter %.c,$(C_FILES)) $(SCRIPTS))

# A file is checked again only after it has changed, or something that it includes.
$(LINTED)/%.c.ok: %.c .clang-tidy Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $@.d $<
	clang-tidy --quiet $(if $(ALL_TESTS),,'--checks=-clang-analyzer-*') $< -- $(LANGUAGE) $(WARNINGS) -fno-caret-diagnostics
	@touch $@

$(SCRIPTS:%=$(LINTED)/%.ok): $(LINTED)/%.ok: % $(filter %.bash %-completion,$(SCRIPTS))
	@mkdir -p $(@D)
	shellcheck -x $<
	@touch $@

format:
	@clang-format -i $(FORMATTED)

install: all
	install -D -m 755 $(BUILD)/numatop '$(TARGET)/bin/numatop'
	$(if $(PRELOADED),install -D -m 644 -t '$(TARGET)/lib/numatop' $(PRELOADED))
	install -D -m 644 numatop.8 '$(TARGET)/share/man/man8/numatop.8'
	install -D -m 644 numatop.7 '$(TARGET)/share/man/man7/numatop.7'
	install -D -m 644 contrib/numatop.bash-completion '$(TARGET)/share/bash-completion/completions/numatop'
	install -D -m 644 -t '$(TARGET)/share/doc/numatop' $(DOCS) contrib/*.service
	sed -i 's|/usr/local/bin/|$(PREFIX)/bin/|' '$(TARGET)/share/doc/numatop'/*.service

uninstall:
	rm -f '$(TARGET)/bin/numatop' '$(TARGET)/share/man/man8/numatop.8' \
		'$(TARGET)/share/man/man7/numatop.7' '$(TARGET)/share/bash-completion/completions/numatop'
	rm -rf '$(TARGET)/share/doc/numatop' '$(TARGET)/lib/numatop'

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=numatop-$(VERSION)/ -o $(BUILD)/numatop-$(VERSION).tar.gz HEAD

deb:
	@$(MAKE) --no-print-directory deps DEPS='build deb'
	rm -rf $(BUILD)/deb
	@$(MAKE) -s $(PARALLEL) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)/numatop_$(VERSION)_$$(dpkg --print-architecture).deb

clean:
	rm -rf $(BUILD)

.SECONDARY:
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(LINTED)/*/*.d $(LINTED)/*/*/*.d)
