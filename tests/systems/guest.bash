# Boots a root under QEMU, on one of Debian's kernels. run loads this.

# Leaves vmlinuz in the folder, and the modules that the guest needs to reach its disk.
# usage: unpack_kernel ARCHITECTURE SUITE PACKAGE FOLDER
unpack_kernel() {
	[ ! -f "$4/vmlinuz" ] || return 0
	local version module count=10
	rm -rf "$4"
	mkdir -p "$4/modules"
	fetch_debian --variant=extract --architectures="$1" --skip=check/qemu --include="$3" "$2" "$4/root"
	local prefix=$4/root/usr
	[ -d "$prefix/lib/modules" ] || prefix=$4/root
	version=$(ls "$prefix/lib/modules")
	depmod -b "$prefix" "$version"
	for module in $(modprobe -d "$prefix" -S "$version" --show-depends -a virtio_pci virtio_blk crc32c ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
		xz -dcf "$module" >"$4/modules/$count.ko"
		count=$((count + 1))
	done
	mv "$4"/root/boot/vmlinuz-* "$4/vmlinuz"
	rm -rf "$4/root"
}

# Runs the root's /build/tests.sh, and prints the guest's console.
# usage: run_guest ARCHITECTURE KERNEL-FOLDER ROOT
run_guest() {
	local machine=(qemu-system-x86_64 -cpu max) console=ttyS0
	if [ "$1" = arm64 ]; then
		# QEMU's own way of signing pointers is much faster than the architecture's.
		machine=(qemu-system-aarch64 -machine virt -cpu 'max,pauth-impdef=on') console=ttyAMA0
	fi
	cp "$3/bin/busybox" "$2/modules"
	install "$SOURCE/tests/systems/guest-init" "$2/modules/init"
	(cd "$2/modules" && find . | cpio --quiet -o -H newc) >"$2/initramfs"
	rm -f "$2/disk"
	mke2fs -q -t ext4 -d "$3" "$2/disk" 4G
	timeout --signal=KILL 7200 "${machine[@]}" -accel tcg -smp 2 -m 4096 -nographic -nic none -no-reboot \
		-kernel "$2/vmlinuz" -initrd "$2/initramfs" -drive "file=$2/disk,format=raw,if=virtio,cache=unsafe" \
		-append "console=$console quiet panic=-1 mitigations=off init_on_alloc=0" </dev/null | sed -u 's/\r$//'
	rm "$2/disk"
}
