# Builds what the tests run, with other compilers than this machine's. run loads this.

# Only the tests' programs are built, by conda-forge's compiler. They name their loader and their
# libraries by path, and so need no root.
# usage: build_for_glibc_2_28 FOLDER
build_for_glibc_2_28() {
	local tools=$WORK/conda target
	target=$(uname -m)-conda-linux-gnu
	local libraries=$tools/$target/sysroot/lib64
	[ -d "$tools" ] ||
		micromamba create -q -y -p "$tools" -c conda-forge sysroot_linux-64=2.28 gxx_linux-64 \
			gperftools jemalloc libseccomp mimalloc
	mkdir -p "$1"
	[ -f "$1/Makefile" ] || (cd "$1" && "$SOURCE/configure" --quiet)
	ln -sf "$BUILD"/{dmprof,libdmprof.so} "$1"
	make -s -C "$1" -j "$(nproc)" -o libdmprof.so "${TEST_PROGRAMS[@]}" \
		CC="$tools/bin/$target-gcc" CXX="$tools/bin/$target-g++" CPPFLAGS="-I$tools/include" \
		LIBS='-pthread -ldl -lrt' \
		LDFLAGS="-L$tools/lib -Wl,--disable-new-dtags,-rpath,$libraries:$tools/lib \
			\$(if \$(findstring static,\$@),,-Wl,--dynamic-linker=$libraries/ld-2.28.so)"
}

# Everything is built with signed return addresses, as distributions do.
# usage: build_for_arm64 FOLDER ROOT
build_for_arm64() {
	local flags="--sysroot=$2 -mbranch-protection=standard"
	mkdir -p "$1"
	[ -f "$1/Makefile" ] || (cd "$1" && PKG_CONFIG_SYSROOT_DIR=$2 \
		PKG_CONFIG_LIBDIR=$2/usr/lib/aarch64-linux-gnu/pkgconfig:$2/usr/share/pkgconfig \
		"$SOURCE/configure" --quiet --enable-werror --host=aarch64-linux-gnu \
		--without-ncurses --without-microhttpd \
		CC="aarch64-linux-gnu-gcc $flags" CXX="aarch64-linux-gnu-g++ $flags")
	make -s -C "$1" -j "$(nproc)"
	make -s -C "$1" -j "$(nproc)" "${TEST_PROGRAMS[@]}"
}

# Leaves vmlinuz in the folder. That kernel needs no modules.
# usage: build_arm64_kernel CONFIGURATION FOLDER
build_arm64_kernel() {
	[ ! -f "$2/vmlinuz" ] || return 0
	rm -rf "$2"
	mkdir -p "$2"/{modules,source}
	fetch_debian --variant=extract --include=linux-source bookworm "$2/root"
	tar -xf "$2"/root/usr/src/linux-source-*.tar.xz -C "$2/source" --strip-components=1
	local make=(make -s -C "$2/source" -j "$(nproc)" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	"${make[@]}" KCONFIG_ALLCONFIG="$1" allnoconfig
	"${make[@]}" Image
	mv "$2/source/arch/arm64/boot/Image" "$2/vmlinuz"
	rm -rf "$2"/{root,source}
}
