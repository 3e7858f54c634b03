#!/usr/bin/env bats
# The tarball of `make dist`, built once as other distributions would build it.

load common

TREE=$BATS_FILE_TMPDIR/dmprof-$VERSION

# All that Ubuntu's dpkg-buildflags or Fedora's redhat-rpm-config adds.
hardening_flags() {
	echo -O2 -g -flto=auto -ffat-lto-objects -fexceptions -fPIE -fstack-protector-strong \
		-fstack-clash-protection -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
		-Wformat -Werror=format-security -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -D_GLIBCXX_ASSERTIONS
	if [ "$(uname -m)" = x86_64 ]; then echo -fcf-protection; else echo -mbranch-protection=standard; fi
}
LINKER_FLAGS='-pie -Wl,-z,relro -Wl,-z,now -Wl,--as-needed -Wl,-Bsymbolic-functions'

# Runs a command in the tree, where there is no dygraphs and demangle.h is where RHEL has it.
elsewhere() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	(cd "$TREE" && unshare --map-root-user --mount sh -c 'for folder in /usr/include/libiberty /usr/share/javascript; do
			[ ! -d $folder ] || mount -t tmpfs none $folder || exit
		done; exec "$@"' sh env -u MAKELEVEL CPATH="$BATS_FILE_TMPDIR/include" "$@")
}

setup_file() {
	cp -R /usr/include/libiberty "$BATS_FILE_TMPDIR/include"
	tar -C "$BATS_FILE_TMPDIR" -xf "$BUILD/dmprof-$VERSION.tar.gz"
	local flags
	flags=$(hardening_flags | xargs)
	elsewhere ./configure --quiet --enable-werror CFLAGS="$flags" CXXFLAGS="$flags" LDFLAGS="$LINKER_FLAGS"
	elsewhere make -s -j "$(nproc)"
}

@test "it builds with no package of dygraphs and with RHEL's demangle.h, and reports in full" {
	grep -x '#define HAVE_DEMANGLE_H 1' "$TREE/config.h"
	grep 'Permission is hereby granted' "$TREE/dygraphs/COPYING"
	build_keeper keeper
	"$TREE/dmprof" record -q -o run -- ./keeper
	"$TREE/dmprof" summary --json --by function run | assert_kept_blocks
	"$TREE/dmprof" report -o run.html run
	grep -q '@license .*dygraphs' run.html
}

@test "the hardened library passes the runtime's tests" {
	local name tests=()
	for name in runtime/{entry-points,ledger,sampling,unwinding,threads,scan} attach/attach; do
		tests+=("tests/$name.bats")
	done
	assert_contains "$(nm -D "$TREE/libdmprof.so")" __stack_chk_fail
	# The programs that are recorded are built as usual, since the tests know their stacks.
	# bats puts its own internals on PATH, where one of them is also called bats.
	env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" HOME="$HOME" make -s -C "$TREE" -j "$(nproc)" check VERBOSE=1 \
		CFLAGS='-g -O2' CXXFLAGS='-g -O2' LDFLAGS= unit_tests= runtime_unit_tests= TESTS="${tests[*]}"
}
