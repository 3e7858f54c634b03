# What the tests in a QEMU guest share. Load it after common.

PATH=$PATH:/usr/sbin:/sbin

# Boots a guest that runs a script as its first process, and changes to a copy of its /results.
# usage: boot_guest INIT KERNEL-PARAMETER PROGRAM...
boot_guest() {
	local kernel=${GUEST_KERNEL:-$SOURCE/build/guest/vmlinuz} file
	[[ -r $kernel && $(uname -m) == x86_64 ]] || skip "there is no kernel for a guest"
	mkdir -p root/{bin,dev,opt,proc,results,sys,tmp,var/tmp}
	cp "$(command -v busybox)" root/bin
	cp "$1" root/init
	cp -r "$BUILD"/{config.status,dmprof,policies} "$RUNTIME" "${@:3}" root/opt
	for file in $(ldd root/bin/busybox root/opt/dmprof root/opt/libdmprof.so | grep -o '[[:space:]]/[^ ]*' | sort -u); do
		install -D "$file" "root$file"
	done
	mke2fs -q -t ext4 -d root disk 400M
	timeout --signal=KILL 300 qemu-system-x86_64 -accel tcg -m 768 -nographic -nic none -no-reboot \
		-kernel "$kernel" -drive file=disk,format=raw,if=none,id=disk -device nvme,drive=disk,serial=disk \
		-append "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1 $2" \
		</dev/null >console 2>&1 3>&-
	cat console
	debugfs -R 'rdump /results .' disk 2>/dev/null
	cd results || return
}
