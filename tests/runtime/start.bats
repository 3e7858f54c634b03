#!/usr/bin/env bats
# The runtime's start, in programs that do not wait for it.

load ../common
load common

@test "allocations in a preinit function count, and the program's getenv is never asked" {
	assert_unharmed -- "$PROGRAMS/start" plain
	assert_heap before_constructors 1 11111
	assert_heap in_main 1 33333
	assert_equal "$(row_of mmap before_constructors)" "1 $MIB 0"
}

@test "a user's own preload is kept, with a constructor before ours and a dlsym that allocates" {
	run --separate-stderr in_time env LD_PRELOAD="$PROGRAMS/preloaded.so" \
		dmprof record -q -o run -- "$PROGRAMS/start" plain
	# Once for dmprof itself, and once for the program.
	assert_equal "$status $output${stderr-}" $'0 preloaded\npreloaded\nplain: done'
	check_dumps
	assert_heap in_constructor 1 22222
	assert_heap in_main 1 33333
}

@test "allocators that map memory while they set themselves up, before or after us" {
	for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		rm -rf run
		LD_PRELOAD=$allocator assert_unharmed -- "$PROGRAMS/start" plain
		assert_heap before_constructors 1 11111
		assert_contains "$allocator" "lib$(meta Allocator "$(last_dumps)")"
	done
}

@test "jemalloc with its background threads" {
	MALLOC_CONF=background_thread:true LD_PRELOAD=libjemalloc.so.2 \
		assert_unharmed -- "$PROGRAMS/children" from-thread
}

@test "bash, which has a getenv of its own" {
	# shellcheck disable=SC2016
	assert_unharmed --status=3 -- bash -c 'text=$(printf "%0100000d" 1); echo ${#text}; exit 3'
	assert_kernel_agrees
}

@test "an environment that holds only our variables, and is then cleared" {
	run -0 in_time env -i "$BUILD/dmprof" record -q -o run -- "$PROGRAMS/start" clearenv
	assert_equal "$output" "clearenv: done"
	check_dumps
	assert_heap in_main 1 33333
}

@test "with none of its variables, the runtime writes and says nothing" {
	run -0 in_time env -i LD_PRELOAD="$RUNTIME" "$PROGRAMS/children" handlers
	assert_equal "$output$(ls -A)" "handlers: done"
}

@test "programs whose headers point to sections that were stripped" {
	for sections in '.note.*' .eh_frame .eh_frame_hdr; do
		for program in "$PROGRAMS/start" /usr/bin/python3; do
			objcopy -R "$sections" "$program" "stripped-${program##*/}" 2>/dev/null
		done
		rm -rf run
		assert_unharmed -- ./stripped-start plain
		assert_heap in_main 1 33333
		PYTHONHOME=/usr assert_unharmed -- ./stripped-python3 -Sc 'print(1)'
	done
	objcopy -R .note.gnu.build-id -R .gnu_debuglink /usr/bin/python3 stripped-python3 2>/dev/null
	PYTHONHOME=/usr assert_unharmed -- ./stripped-python3 -Sc 'print(1)'
}

@test "a program that is run through the loader" {
	loader=$(ldd "$PROGRAMS/start" | awk '$1 ~ "^/" { print $1 }')
	assert_unharmed -- "$loader" "$PROGRAMS/start" plain
	assert_heap before_constructors 1 11111
}
