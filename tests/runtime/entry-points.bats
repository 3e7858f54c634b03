#!/usr/bin/env bats
# Every way into an allocator counts once, under each of four allocators.

load ../common
load common

# tcmalloc takes 2 MiB more when its heap happens to cross into another leaf of its page map.
if setarch -R true 2>/dev/null; then IN_TIME+=(setarch -R); fi

# Runs a case under each allocator, and then a function that looks at the recording.
# usage: under_each_allocator PROGRAM CASE FUNCTION
under_each_allocator() {
	for allocator in "" libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		echo "under ${allocator:-glibc}"
		rm -rf run
		LD_PRELOAD=$allocator assert_unharmed -- "$PROGRAMS/$1" "$2"
		"${@:3}"
	done
}

check_resizing() {
	assert_equal "$(dmprof summary --json --by kind,function --at last run | jq -c '
		[.rows[] | select(.name == "heap").rows[] | select(.name | test("^(.*alloc|before)_"))
		 | [.name, .blocks, .virtual]] | sort')" \
		'[["calloc_overflow",1,1000],["realloc_failing",1,1000],["realloc_moving",1,4194304],["realloc_of_null",2,3000]]'
}

@test "calloc that overflows, and realloc of NULL, to 0, failing and moving" {
	under_each_allocator entry_points resizing check_resizing
}

@test "every aligned form" {
	under_each_allocator entry_points aligned assert_heap aligned 4 9640
}

@test "pvalloc asks for whole pages" {
	assert_unharmed -- "$PROGRAMS/entry_points" pvalloc
	assert_heap aligned_with_pvalloc 1 8192
}

@test "malloc_usable_size is the allocator's, and all of it may be written" {
	under_each_allocator entry_points usable-size assert_heap usable_size 101 5150
}

@test "mallocx and its kin are recorded with jemalloc, and do not exist without it" {
	LD_PRELOAD=libjemalloc.so.2 assert_unharmed -- "$PROGRAMS/entry_points" extended
	assert_heap extended 2 21000
	under_each_allocator entry_points probe true
}

@test "free and realloc of blocks that were never seen" {
	assert_unharmed -- "$PROGRAMS/entry_points" never-seen
	assert_heap never_seen 1 7000
}

@test "errno and dlerror are unchanged, even by a call that takes a dump" {
	assert_unharmed -- "$PROGRAMS/entry_points" errno
	assert_contains "$(meta Reason run/*.heap)" peak
}

check_operators() {
	assert_heap every_new 8 32640
	assert_heap every_delete 0 0
}

@test "every operator new and delete" {
	under_each_allocator operators every-form check_operators
}

@test "an operator new that fails calls the new-handler and throws" {
	for allocator in "" libjemalloc.so.2; do
		LD_PRELOAD=$allocator assert_unharmed -- "$PROGRAMS/operators" failing
		assert_equal "$(<recorded.out)" $'the new-handler ran\ncaught bad_alloc\nfailing: done'
	done
}

@test "the same calls when sampling and when paused" {
	for mode in --sample=64K --paused; do
		for name in resizing aligned extended never-seen errno; do
			rm -rf run
			assert_unharmed $mode -- "$PROGRAMS/entry_points" $name
		done
	done
}

@test "in a C program, a C++ plugin keeps its own operator new" {
	cat >plugin.cpp <<-'END'
		#include <cstdlib>
		static int calls;
		void *operator new(std::size_t size) { calls++; return std::malloc(size); }
		extern "C" int in_plugin() { int *volatile kept = new int; return kept ? calls : 0; }
	END
	c++ -shared -fPIC -o plugin.so plugin.cpp
	assert_unharmed -- /usr/bin/python3 -c 'import ctypes; print(ctypes.CDLL("./plugin.so").in_plugin())'
	assert_equal "$(<recorded.out)" 1
}
