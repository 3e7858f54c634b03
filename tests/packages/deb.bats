#!/usr/bin/env bats
# What `make deb` writes.

load common

setup_file() {
	[ "$(id -u)" -ne 0 ] ||
		make_debian_root "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$BATS_FILE_TMPDIR/fresh"
}

# usage: package_file NAME
package_file() {
	if [[ $1 == python3-* ]]; then
		echo "$1_${VERSION}_all.deb"
	else
		echo "$1_${VERSION}_$(dpkg --print-architecture).deb"
	fi
}

# Sets ROOT to a fresh root that has the program to record.
copy_fresh_root() {
	need_root
	ROOT=$PWD/root
	cp -a "$BATS_FILE_TMPDIR/fresh" "$ROOT"
	build_keeper "$ROOT/keeper"
}

# Sets ROOT to a fresh root, into which apt has put these packages and what they depend on.
# usage: install_in_fresh_root NAME...
install_in_fresh_root() {
	copy_fresh_root
	local name files=()
	for name; do
		cp "$BUILD/$(package_file "$name")" "$ROOT/tmp"
		files+=("./$(package_file "$name")")
	done
	in_root sh -c 'apt-get update -qq &&
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"' sh "${files[@]}"
	assert_no_compiler
}

@test "lintian finds no error and no warning" {
	cd "$BUILD"
	lintian --allow-root --fail-on error,warning \
		"$(package_file dmprof)" "$(package_file libdmprof)" "$(package_file libdmprof-dev)" \
		"$(package_file python3-dmprof)"
}

@test "in a fresh root, the packages install, record and analyze, and leave nothing when removed" {
	install_in_fresh_root dmprof libdmprof libdmprof-dev
	assert_records_and_analyzes
	ls "$ROOT"/usr/share/{bash-completion/completions/dmprof,zsh/vendor-completions/_dmprof,man/man1/dmprof.1.gz}

	export PKG_CONFIG_LIBDIR
	PKG_CONFIG_LIBDIR=$ROOT/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)/pkgconfig
	ls "$(pkg-config --variable=includedir dmprof)/dmprof.h" "$(pkg-config --variable=library dmprof)"

	in_root dpkg --purge dmprof libdmprof libdmprof-dev
	assert_equal "$(find "$ROOT"/{etc,usr} -name '*dmprof*')" ''
}

@test "the README's commands unpack the archive and install the packages" {
	copy_fresh_root
	mkdir "$ROOT/tmp/build"
	cp "$BUILD"/*.deb "$BUILD/dmprof-$VERSION"-linux-*.tar.gz "$ROOT/tmp/build"

	in_root sh -c "$(sed -n '/^    tar /p' "$SOURCE/README.md")"
	in_root sh -c 'dmprof-*/bin/dmprof record -q -o unpacked -- /keeper &&
		dmprof-*/bin/dmprof summary --json --by function unpacked' | assert_kept_blocks

	in_root apt-get update -qq
	echo y | in_root DEBIAN_FRONTEND=noninteractive sh -c "$(sed -n 's/^    sudo apt /apt /p' "$SOURCE/README.md")"
	assert_records_and_analyzes
}

@test "the Python package finds the library, and pytest finds its plugin" {
	install_in_fresh_root python3-dmprof dmprof libdmprof
	in_root DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends python3-pytest
	cp "$SOURCE/tests/python/suite/test_export.py" "$ROOT/tmp"
	assert_contains "$(in_root pytest --dmprof test_export.py)" '100.0 MiB  test_export.py::test_big_fixture'
}

@test "the library installs alone, and records for a dmprof on another machine" {
	install_in_fresh_root libdmprof
	assert_equal "$(diff <(dpkg-query --root="$BATS_FILE_TMPDIR/fresh" -W) <(dpkg-query --root="$ROOT" -W) |
		grep -c '^>')" 1
	in_root LD_PRELOAD=libdmprof.so DMPROF_OUTPUT=run /keeper
	dmprof summary --json --by function --sysroot "$ROOT" "$ROOT/tmp/run" | assert_kept_blocks
}
