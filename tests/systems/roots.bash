# Makes Debian roots for the tests to run in. run loads this.

# What the command is linked with, and what the tests call.
command_packages=(libdw1t64 libglib2.0-0t64 libjansson4 libmicrohttpd12t64 libncursesw6 libpcre2-8-0
	libprotobuf-c1)
test_packages=(bats binutils jq libc6-dbg libjemalloc-dev libgoogle-perftools-dev libmimalloc-dev libseccomp2 perl
	procps python3 sqlite3 strace valgrind)
# A root that runs without emulation has these too.
native_packages=(curl dwz g++ gdb gunicorn libseccomp-dev python3-dev python3-flask python3-numpy xz-utils)

# Runs mmdebstrap with this machine's settings for downloads, such as its proxy.
fetch_debian() {
	mmdebstrap --quiet --aptopt="$(apt-config dump Acquire::http Acquire::Check-Valid-Until Acquire::Check-Date)" "$@"
}

# usage: make_root SUITE ROOT
make_root() {
	[ ! -d "$2" ] || return 0
	rm -rf "$2.new"
	fetch_debian --variant=apt "$1" "$2.new" \
		--include="${command_packages[*]} ${test_packages[*]} ${native_packages[*]}"
	mv "$2.new" "$2"
}

# Makes a root without running any of its programs, so it may be for another processor.
# usage: unpack_root ARCHITECTURE SUITE ROOT PACKAGE...
unpack_root() {
	[ ! -d "$3" ] || return 0
	local link
	rm -rf "$3.new"
	# shellcheck disable=SC2016 # mmdebstrap gives the hook its argument.
	fetch_debian --variant=extract --architectures="$1" --skip=check/qemu --include="${*:4}" "$2" "$3.new" \
		--setup-hook='for name in bin lib lib64 sbin; do mkdir -p "$1/usr/$name"; ln -s "usr/$name" "$1"; done'
	# The linker follows these from outside.
	find "$3.new/usr/lib" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$3.new$(readlink "$link")" "$link"
	done
	mv "$3.new" "$3"
}

# usage: make_guest_root ARCHITECTURE ROOT
make_guest_root() {
	unpack_root "$1" trixie "$2" "${command_packages[@]}" "${test_packages[@]}" \
		bash busybox-static coreutils dash diffutils findutils grep libc-bin mawk sed util-linux
	ln -sf mawk "$2/usr/bin/awk"
	echo 'root:x:0:0::/root:/bin/bash' >"$2/etc/passwd"
	mkdir -p "$2"/{dev,proc,root,sys,tmp}
}

# Has what the command is built against, in the versions that suit this machine's cross compiler.
# usage: make_sysroot ARCHITECTURE ROOT
make_sysroot() {
	unpack_root "$1" "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$2" libc6-dev libdw-dev \
		libglib2.0-dev libiberty-dev libjansson-dev libprotobuf-c-dev libseccomp-dev
}

# Copies the tests to the root's /source, and what they run to its /build.
# usage: fill_root ROOT BUILD-FOLDER
fill_root() {
	rm -rf "$1/source" "$1/build"
	mkdir -p "$1/source" "$1/build"
	cp -r "$SOURCE"/{build-aux,src,tests} "$1/source"
	(cd "$2" && cp -r --parents config.status dmprof libdmprof.so policies "${TEST_PROGRAMS[@]}" "$1/build")
}

# Unlike chroot, pivot_root leaves user namespaces possible. The mounts end with the command.
# usage: run_in_root ROOT COMMAND...
run_in_root() {
	# shellcheck disable=SC2016
	unshare --mount bash -ec '
		mount --bind "$0" "$0"
		cd "$0"
		for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
		pivot_root . mnt
		exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 "$@"' "$@"
}
