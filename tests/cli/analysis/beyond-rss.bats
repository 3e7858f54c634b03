#!/usr/bin/env bats
# What summary and growth say of memory that RSS hides or overstates, in real programs.

load ../../common

MIB=1048576

setup_file() {
	cc -g -o "$BATS_FILE_TMPDIR/beyond_rss" "$SOURCE/tests/cli/analysis/beyond_rss.c"
}

# Records into run/, and puts the top of summary's screen in SCREEN, as one line.
# usage: record WAY
record() {
	run dmprof record -q -o run -- "$BATS_FILE_TMPDIR/beyond_rss" "$1"
	[ "$status" -ne 77 ] || skip "the kernel does not allow it"
	assert_equal "$status" 0
	SCREEN=$(dmprof summary run | sed -n 1,24p | tr '\n' ' ')
}

# usage: assert_kernel KEY LOWEST-MIB HIGHEST-MIB
assert_kernel() {
	assert_between "$(dmprof summary --json --at last run | jq ".kernel.$1")" $(($2 * MIB)) $(($3 * MIB))
}

# Prints the names of the rows that growth calls leaks, inside the total or not.
leaks() {
	dmprof growth --json run >growth.json || echo "growth failed"
	jq -r '[.rows[], .outside[] | select(.verdict == "growing").name] | join(",")' growth.json
}

@test "huge pages" {
	record huge
	assert_contains "$SCREEN" "is in transparent huge pages"
	assert_contains "$SCREEN" "a mapping of make_slots"
	assert_kernel huge 64 130
}

@test "one file that is mapped three times" {
	record thrice
	assert_contains "$SCREEN" "128.0 MiB of RSS is memory that is mapped more than once"
	assert_kernel pss 64 68
	assert_between "$(dmprof summary --json --at last --value proportional run | jq .total)" \
		$((64 * MIB)) $((68 * MIB))
}

@test "locked pages" {
	record locked
	assert_contains "$SCREEN" "6.0 MiB is locked in RAM"
	assert_contains "$SCREEN" "a mapping of lock_keys"
	assert_kernel locked 6 6
}

@test "open memfds are a leak" {
	record memfds
	assert_contains "$SCREEN" "is in memfd or tmpfs files that are open but not mapped"
	assert_contains "$SCREEN" "files called /memfd:upload"
	assert_kernel unmapped_shared 96 96
	assert_equal "$(leaks)" "[open /memfd:upload]"
}

@test "pages that were given back with MADV_FREE are no leak" {
	record lazy
	assert_contains "$SCREEN" "was given back with MADV_FREE"
	assert_never_prints "only mapped" dmprof summary run
	assert_kernel lazy_free 90 96
	assert_equal "$(dmprof growth --json run | jq -r '.rows[] | select(.name == "recycle_arena").verdict')" flat
	assert_equal "$(leaks)" ""
}

@test "a leak of address space shows in page tables" {
	record tables
	assert_contains "$SCREEN" "a leak of address space"
	assert_contains "$SCREEN" "belongs to leak_reservations"
	assert_kernel page_tables 24 26
	assert_equal "$(leaks)" "[page tables]"
	assert_equal "$(dmprof growth --json --value virtual run | jq -r '.rows[0] | "\(.name) \(.verdict)"')" \
		"leak_reservations growing"
}

@test "an ordinary leak gets none of these explanations" {
	record plain
	run ! grep -E 'huge pages|more than once|MADV_FREE|locked|page tables is|memfd' <<<"$SCREEN"
	assert_equal "$(leaks)" leak_plainly
}
