#!/usr/bin/env bats
# Mappings that are split, moved and dropped keep their sizes and their owners.

load ../common
load common

# usage: record_case CASE
record_case() {
	assert_unharmed -- "$PROGRAMS/mappings" "$1"
	assert_kernel_agrees
}

# usage: assert_mapped FUNCTION VIRTUAL-MIB RESIDENT-MIB
assert_mapped() {
	local row
	row=$(row_of mmap "$1")
	assert_equal "$1 ${row#* }" "$1 $(($2 * MIB)) $(($3 * MIB))"
}

@test "partial munmap" {
	record_case partial-unmap
	assert_mapped map_first 4 4
}

@test "MAP_FIXED over a region, and one that fails" {
	record_case fixed
	assert_mapped map_first 5 5
	assert_mapped map_over 3 1
}

@test "mremap that grows, shrinks and lands on another region" {
	record_case remap
	assert_mapped remap 7 3
	assert_mapped map_first 3 3
}

@test "an mremap that fails leaves each region to its owner" {
	record_case failing-remap
	assert_mapped map_first 3 3
	assert_mapped map_second 1 0
}

@test "mprotect splits" {
	record_case protect
	assert_mapped map_first 8 8
}

@test "MADV_DONTNEED" {
	record_case dont-need
	assert_mapped map_first 8 3
}

@test "MADV_FREE leaves pages resident until the kernel takes them" {
	record_case lazy-free
	read -r _ virtual resident < <(row_of mmap map_first)
	assert_equal "$virtual" $((8 * MIB))
	assert_between "$resident" $((2 * MIB)) $((6 * MIB))
}

@test "huge pages" {
	record_case huge
	assert_equal "$(row_of mmap huge_pages)" "1 $((16 * MIB)) $(<resident)"
}

@test "memfd and System V memory" {
	record_case shared
	assert_mapped map_memfd 4 3
	assert_mapped attach_segment 2 1
}

@test "a 1 TiB reservation, with and without PAGEMAP_SCAN" {
	record_case reserve
	assert_mapped reserve $((1024 * 1024)) 1
	rm -r run
	DMPROF_NO_PAGEMAP_SCAN=1 record_case reserve
	assert_mapped reserve $((1024 * 1024)) 1
}

@test "30,000 mappings" {
	record_case many
	assert_equal "$(row_of mmap map_many)" "30000 $((30000 * 4096)) $((15000 * 4096))"
}

@test "sbrk and brk" {
	record_case break
	assert_mapped move_break 3 3
}
