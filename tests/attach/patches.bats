#!/usr/bin/env bats
# attach hooks the allocator by patching its functions.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

# usage: build COMPILER PROGRAM [ARGUMENT...]
build() {
	"$1" -O1 -D_GNU_SOURCE -I"$SOURCE/src" -o "$2" "$SOURCE/tests/attach/programs/$2.c" "${@:3}"
}

# usage: build_patcher COMPILER [FLAG...]
build_patcher() {
	build "$1" patcher "$SOURCE"/src/runtime/patch/*.c "$SOURCE/src/capture/sys/system.c" -pthread "${@:2}"
}

# Records a program from before its main() to its end, by attaching.
# usage: attach_throughout ALLOCATOR PROGRAM [ARGUMENT...]
attach_throughout() {
	[ -e held ] || build cc held -shared -fPIC
	rm -rf run
	start_resting env LD_PRELOAD="$1 $PWD/held" "${@:2}"
	start_attach
	echo >&9
	ln -f ready printed
	stop_resting
	wait "$ATTACH"
}

# Prints how many blocks a function has allocated, freed or not.
# usage: allocations_of FUNCTION
allocations_of() {
	dmprof stacktrace --at last run | awk -v name="$1" '$5 == name { sum += $3 } END { print sum + 0 }'
}

@test "the decoder agrees with objdump on libc and the allocators" {
	[ "$(uname -m)" = x86_64 ] || skip "only x86-64 needs a decoder"
	build cc decode "$SOURCE/src/runtime/patch/x86_decoder.c"
	for library in libc.so.6 "${ALLOCATORS[@]:1}"; do
		objdump -d --insn-width=15 "$(cc -print-file-name="$library")" | ./decode >counts
		read -r agreed refused <counts
		assert_between "$agreed" 10000 10000000
		assert_between "$refused" 0 $((agreed / 100))
	done
}

@test "each kind of prologue is patched and restored while threads run it" {
	build_patcher cc
	in_time ./patcher
}

@test "the same on an emulated aarch64" {
	command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64 || skip "it needs a cross-compiler and qemu-user"
	build_patcher aarch64-linux-gnu-gcc -static
	in_time qemu-aarch64 -cpu max ./patcher
}

@test "a block is counted once, though the allocator calls its own functions" {
	for allocator in "${ALLOCATORS[@]}"; do
		echo "$allocator"
		attach_throughout "$allocator" "$PROGRAMS/entry_points" resizing
		assert_equal "$(meta Trouble "$(last_dumps)")" ""
		assert_live realloc_of_null 2 3000
		assert_live realloc_moving 1 4194304
		assert_equal "$(allocations_of realloc_of_null)" 2
		attach_throughout "$allocator" "$PROGRAMS/entry_points" aligned
		assert_live aligned 4 9640
		attach_throughout "$allocator" "$PROGRAMS/operators" every-form
		assert_heap every_new 8 32640
		assert_heap every_delete 0 0
		[ -n "$allocator" ] || continue
		attach_throughout "$allocator" "$PROGRAMS/extensions" all
		read -r calls bytes < <(sed -n 2p printed)
		assert_live call_extension "$calls" "$bytes"
		assert_equal "$(allocations_of call_extension)" "$calls"
		assert_live to_be_freed 0 0
		assert_live destroy_heap 0 0
	done
}

@test "jemalloc's own functions, and its operator new that throws" {
	attach_throughout libjemalloc.so.2 "$PROGRAMS/entry_points" extended
	assert_live extended 2 21000
	attach_throughout libjemalloc.so.2 "$PROGRAMS/operators" failing
	assert_contains "$(<printed)" $'the new-handler ran\ncaught bad_alloc'
}

@test "blocks are still seen after an allocator's own function has thrown" {
	c++ -O1 -x c++ -o throwing - <<-'END'
		#include <cstdlib>
		#include <dlfcn.h>
		#include <new>
		void *volatile kept;
		extern "C" __attribute__((noinline)) void afterwards() { kept = std::malloc(1234); }
		int main() {
			try { ((void *(*)(size_t))dlsym(RTLD_DEFAULT, "tc_new"))(size_t(1) << 62); }
			catch (std::bad_alloc &) { afterwards(); }
		}
	END
	attach_throughout libtcmalloc_minimal.so.4 ./throwing
	assert_live afterwards 1 1234
}

@test "where code may not be changed, calls through the PLT are seen, and the run says so" {
	DENY_WRITE_EXECUTE=1 attach_throughout '' "$PROGRAMS/entry_points" aligned
	grep -q denied printed || skip "it needs Linux 6.3"
	assert_live aligned 4 9640
	assert_contains "$(meta Trouble "$(last_dumps)")" "may not change its code. Calls through a pointer"
}

@test "a debugger that sets and removes breakpoints in patched functions does no harm" {
	start_resting "$PROGRAMS/obedient"
	start_attach
	in_time gdb -q -nx -batch -p "$PID" -ex 'break *malloc' -ex 'break *free' -ex 'shell echo leak >input' \
		-ex continue -ex 'stepi 20' -ex detach >session
	assert_contains "$(<session)" "Breakpoint 1, "
	wait_until has_lines 2 ready
	stop_attach
	assert_live leak 100 1000000
	ask leak free
	stop_resting
}
