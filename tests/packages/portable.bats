#!/usr/bin/env bats
# What `make portable` writes.

load common

NAME=dmprof-$VERSION-linux-$(uname -m)
FOLDER="/opt/my tools/$NAME"

# Puts the archive, a link to its command, and the program to record in $ROOT.
# usage: unpack_in_root [COMPILER-FLAG...]
unpack_in_root() {
	mkdir -p "$ROOT"/{dev,proc,tmp,usr/local/bin} "$ROOT${FOLDER%/*}"
	cp "$BUILD/$NAME.tar.gz" "$ROOT/tmp"
	in_root tar -C "${FOLDER%/*}" -xzf "$NAME.tar.gz"
	ln -s "$FOLDER/bin/dmprof" "$ROOT/usr/local/bin/"
	build_keeper "$ROOT/keeper" "$@"
	assert_no_compiler
}

# The root has glibc 2.28, libgcc_s and a static busybox. As on RHEL, the libraries are in /lib64, where
# the archive's own loader finds them only through the cache.
make_old_root() {
	local packages=$BATS_FILE_TMPDIR/conda platform=linux-64 sysroot
	[ "$(uname -m)" = x86_64 ] || platform=linux-$(uname -m)
	micromamba create -q -y -p "$packages" -c conda-forge "sysroot_$platform=2.28" libgcc
	sysroot=$(echo "$packages"/*/sysroot)
	mkdir -p "$ROOT"/{bin,etc,lib,lib64,usr/bin}
	cp -a "$sysroot"/lib64/*.so* "$packages"/lib/libgcc_s.so.1 "$ROOT/lib64"
	# Programs for ARM name their loader in /lib.
	ln -sr "$ROOT"/lib64/ld-linux-*.so.* "$ROOT/lib"
	touch "$ROOT/etc/ld.so.conf"
	"$sysroot/sbin/ldconfig" -r "$ROOT"
	# It is unpacked, not installed, since it conflicts with the busybox of the other tests.
	(cd "$packages" && apt-get download -qq -o APT::Sandbox::User=root busybox-static &&
		dpkg-deb --extract busybox-static_*.deb busybox)
	find "$packages/busybox" -path '*/bin/busybox' -exec cp '{}' "$ROOT/usr/bin" ';'
	chroot "$ROOT" /usr/bin/busybox --install -s /usr/bin
	ln -s ../usr/bin/sh "$ROOT/bin"
	unpack_in_root --sysroot="$sysroot" -B"$sysroot/usr/lib64"
	# Before glibc 2.34, attach needs a process that has loaded these two libraries.
	build_keeper "$ROOT/attachable" --sysroot="$sysroot" -B"$sysroot/usr/lib64" -Wl,--no-as-needed -ldl -lpthread
}

setup_file() {
	export ROOT=$BATS_FILE_TMPDIR/old
	if [ "$(id -u)" -eq 0 ] && command -v micromamba >/dev/null; then make_old_root; fi
}

use_sid_root() {
	need_root
	ROOT=$PWD/root
	make_debian_root sid "$ROOT"
	unpack_in_root
}

use_old_root() {
	need_root
	[ -d "$ROOT" ] || skip 'glibc 2.28 comes from conda-forge, through micromamba'
}

# Starts the program that keeps growing, and sets KEEPER to its pid.
# usage: [PROGRAM=BUILD-OF-KEEPER] start_keeper [COMMAND...]
start_keeper() {
	rm -f "$ROOT/tmp/ready"
	# shellcheck disable=SC2016 # The inner shell expands it.
	in_root sh -c 'echo $$ >pid && exec "$@" ready' sh "$@" "${PROGRAM:-/keeper}" &
	eventually test -e "$ROOT/tmp/ready"
	KEEPER=$(<"$ROOT/tmp/pid")
}

teardown() {
	[ -z "${KEEPER:-}" ] || kill "$KEEPER"
	[ ! -S tmux ] || tmux -S tmux kill-server || true
}

assert_attaches() {
	run -0 in_root dmprof attach --for 1 -o attached "$KEEPER"
	assert_contains "$(in_root dmprof summary --by function --at last attached)" keep_growing
}

@test "in a fresh root of Debian sid, it unpacks, records, analyzes and attaches" {
	use_sid_root
	assert_records_and_analyzes
	start_keeper
	assert_attaches
}

@test "on glibc 2.28 with no other library, it unpacks, records and analyzes" {
	use_old_root
	assert_contains "$(in_root /lib64/libc.so.6)" 'version 2.28'
	assert_records_and_analyzes
	assert_contains "$(cat "$ROOT"/tmp/run/*.maps)" /lib64/libc-2.28.so
	assert_lacks "$(cat "$ROOT"/tmp/run/*.maps)" lib/dmprof/
}

@test "on glibc 2.28, it attaches and takes a snapshot" {
	use_old_root
	PROGRAM=/attachable start_keeper
	in_root dmprof snapshot -o snapshot "$KEEPER"
	assert_between "$(in_root dmprof summary --json snapshot | jq .total)" $((32 << 20)) $((56 << 20))
	assert_attaches
}

@test "its process is called dmprof, and ctl takes that process for the recorded one" {
	use_old_root
	start_keeper dmprof record -o steered --
	assert_equal "$(<"/proc/$KEEPER/comm")" dmprof
	in_root dmprof ctl "$KEEPER" dump
}

@test "top draws on a system that has no descriptions of terminals" {
	use_old_root
	in_root dmprof record -q -o watched -- /keeper
	export -f in_root
	SHELL=$BASH tmux -S tmux -f /dev/null new-session -d -x 120 -y 40 \
		'in_root TERM=xterm-256color dmprof top watched' 3>&-
	eventually sh -c 'tmux -S tmux capture-pane -p | grep -q keep_blocks'
}

@test "a recorded program gets the environment that it gets from an ordinary dmprof" {
	tar -xf "$BUILD/$NAME.tar.gz"
	local given=(env -i 'odd-name=1' LD_LIBRARY_PATH=/absent)
	"${given[@]}" "$BUILD/dmprof" record -q -o run -- /usr/bin/env | sed "s|=$BUILD/lib|=lib|" >ordinary
	rm -r run
	"${given[@]}" "$NAME/bin/dmprof" record -q -o run -- /usr/bin/env | sed "s|=$PWD/$NAME/lib/|=|" >portable
	grep -x odd-name=1 portable
	diff ordinary portable
}

@test "a copy of bin/dmprof says why it cannot run" {
	tar -xf "$BUILD/$NAME.tar.gz"
	cp "$NAME/bin/dmprof" .
	run -127 ./dmprof --version
	assert_contains "$output" 'must stay in its folder'
}

@test "it carries the licence of each library, and the texts to which those refer" {
	tar -xf "$BUILD/$NAME.tar.gz"
	local licences=$NAME/share/doc/dmprof/licenses library package name
	cmp "$SOURCE/COPYING" "$licences/../COPYING"
	dpkg-query --search "*/$(dpkg-architecture -q DEB_HOST_MULTIARCH)/*.so*" >owners
	for library in "$NAME"/lib/dmprof/*.so*; do
		package=$(sed -n "s|:[^ ]*: /.*/${library##*/}\$||p" owners | head -n 1)
		cmp "/usr/share/doc/$package/copyright" "$licences/$package"
		grep -q "^$package " "$licences/README"
	done
	ls "$licences"/{libiberty-dev,*dygraphs,ncurses-base}
	while read -r name; do
		[ ! -e "/usr/share/$name" ] || cmp "/usr/share/$name" "$licences/$name"
	done < <(grep -rohE 'common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$licences" | sort -u)
}
