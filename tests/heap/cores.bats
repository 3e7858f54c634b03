#!/usr/bin/env bats
# snapshot --core.
# shellcheck disable=SC2154 # run sets $stderr.

load heap

# Leaves a snapshot in "live", and two cores of the same process in "gcore" and "core".
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cp "$HEAPS" heaps
	start_resting env NO_EPOLL=1 bash -c 'ulimit -c unlimited; exec ./heaps mixed'
	dmprof snapshot --heap -o live "$PID"
	gcore "$PID" >gcore.log 2>&1
	mv "core.$PID" gcore
	kill -ABRT "$PID"
	wait "$RESTING" || true
	exec 9>&-
	[ ! -f "core.$PID" ] || mv "core.$PID" core
}

needs_kernels_core() {
	[ -f "$BATS_FILE_TMPDIR/core" ] || skip "this machine's core_pattern puts cores elsewhere"
}

# A core does not have the threads' names.
# usage: assert_same_as_live CORE
assert_same_as_live() {
	dump=$(dmprof snapshot --core "$1" -o run)
	assert_equal "$(meta HeapGraph "$dump") $(meta Lost "$dump")" "core $MIXED_LOST"
	assert_equal "$(holders run)" "$(holders "$BATS_FILE_TMPDIR/live" | sed 's/of holder/of heaps/')"
	assert_mixed_holders run heaps
	assert_rows_add_up --value resident run
}

# usage: patch_byte FILE OFFSET OCTAL
patch_byte() {
	printf %b "\\0$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "gcore's core gives the rows of the live process" {
	assert_same_as_live "$BATS_FILE_TMPDIR/gcore"
	assert_contains "$(meta Trouble "$dump")" "epoll"
}

@test "the kernel's core gives the rows of the live process, and joins the run of the other core" {
	needs_kernels_core
	assert_same_as_live "$BATS_FILE_TMPDIR/core"
	assert_equal "$(dmprof snapshot --core "$BATS_FILE_TMPDIR/gcore" -o run)" "${dump/.0001./.0002.}"
}

@test "a file that is in a core only because the process asked for that is not called resident" {
	yes | head -c 40M >data
	start_resting python3 -c '
import mmap, os, sys
with open("/proc/self/coredump_filter", "w") as wanted:
    wanted.write("0x3f")
mapped = mmap.mmap(os.open("data", os.O_RDONLY), 0, prot=mmap.PROT_READ)
print(os.getpid(), flush=True)
sys.stdin.read()'
	gcore "$PID"
	stop_resting
	assert_between "$(stat -c %s "core.$PID")" $((40 << 20)) $((1 << 30))
	dmprof snapshot --core "core.$PID" -o run
	assert_equal "$(dmprof summary --json --top 1000 --by mapping run |
		jq -c '[.rows[] | select(.name | endswith("/data")) | .virtual, .resident]')" "[$((40 << 20)),0]"
}

@test "a core of the kernel's that is cut short gives the blocks that it has, and calls none lost" {
	needs_kernels_core
	head -c 30M "$BATS_FILE_TMPDIR/core" >short
	run -0 --separate-stderr dmprof snapshot --core short -o run
	assert_contains "$stderr" "short: the core is cut short by"
	assert_equal "$(meta HeapGraph "$output") $(meta Lost "$output")" "partial "
	assert_contains "$(holders run)" "sessions 200000 1000"
}

@test "a file that cannot be read is refused with the cause, and leaves no folder" {
	head -c 30M "$BATS_FILE_TMPDIR/gcore" >short
	head -c 100 short >start
	head -c 1M short | gzip >zipped
	head -c 1M short | xz -0 >packed
	printf '\x28\xb5\x2f\xfd' >zstd
	: >empty
	cp start foreign
	patch_byte foreign 18 363
	cp start narrow
	patch_byte narrow 4 1
	mkfifo fifo
	while IFS=: read -r file cause; do
		run -1 dmprof snapshot --core "$file" -o run
		assert_contains "$output" "$file: "
		assert_contains "$output" "$cause"
		[ ! -f "$file" ] || assert_contains "$(dmprof why -o run "$file" 2>&1)" "$cause"
	done <<-END
		short:the list of its threads and files was in that part
		start:cut short, inside its list of segments
		zipped:unpack it with gzip -d
		packed:unpack it with xz -d
		zstd:coredumpctl dump
		empty:it is empty
		foreign:it is a core of another processor
		narrow:32-bit
		$HEAPS:it is a binary
		$BATS_TEST_FILENAME:it is not a core file
		fifo:not a regular file
		absent:No such file
	END
	[ ! -e run ]
}

@test "without its binary a core gives its blocks, and --sysroot gives their variables" {
	binary=$(realpath "$BATS_FILE_TMPDIR/heaps")
	install -D "$binary" "root$binary"
	for stand_in in "" /bin/sh; do
		rm -rf "$binary" run
		[ -z "$stand_in" ] || cp "$stand_in" "$binary"
		run -0 --separate-stderr dmprof snapshot --core "$BATS_FILE_TMPDIR/gcore" -o run
		assert_contains "$stderr" "$binary: $([ -z "$stand_in" ] && echo No such file || echo not the build)"
		assert_contains "$stderr" --sysroot
		assert_equal "$(meta Lost "$output")" "$MIXED_LOST"
		assert_contains "$(holders run)" "[data of heaps] 7"
	done
	dmprof snapshot --core "$BATS_FILE_TMPDIR/gcore" --sysroot root -o named
	cp "root$binary" "$binary"
	assert_mixed_holders named heaps
}
