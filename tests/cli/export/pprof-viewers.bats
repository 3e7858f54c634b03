#!/usr/bin/env bats
# google-pprof and go tool pprof read what dmprof pprof prints, and find the same total.

load ../../common
load ../fixtures

# usage: assert_viewers_agree RUN POLICY PROGRAM TOTAL
assert_viewers_agree() {
	dmprof pprof "$1" "$2" >profile
	assert_contains "$(head -n 1 profile)" " $4] @"
	assert_contains "$(google-pprof --text --show_bytes "$3" profile)" "Total: $4 B"
	assert_contains "$(go tool pprof -top -unit=B profile)" " of ${4}B total"
	assert_contains "$(dmprof pprof --pipe "$1" "$2" | go tool pprof -top -unit=B /dev/stdin)" \
		" of ${4}B total"
}

@test "counts that are negative or 0" {
	assert_viewers_agree chromium classic /bin/true 21495808
}

@test "the ledger, with memory that has no stack" {
	assert_viewers_agree format1 ledger /bin/true $((64 << 20))
}

@test "a stack at the limit of depth" {
	{ printf '2 malloc' && yes ' 0x401030' | head -n 8192 | tr -d '\n'; } >>chromium/app.01234.0002.buckets
	assert_viewers_agree chromium classic /bin/true 21495808
}

@test "a real recording, under a classic policy and under l1" {
	unset DMPROF_POLICY_DIR
	dmprof record -q -o run -- sqlite3 :memory: \
		'create table t as select randomblob(1000) from generate_series(1, 20000)'
	program=$(command -v sqlite3)
	dmprof json -p l0 --at peak run | jq '.policies.l0.snapshots[0]' >classic
	assert_viewers_agree run l0 "$program" "$(jq '.["mmap-total-record"]' classic)"
	assert_viewers_agree run l1 "$program" "$(jq .total classic)"
	assert_contains "$(google-pprof --text --cum "$program" profile)" sqlite3_step
}

@test "export pprof counts each of 70,000 stacks once, though it writes them in parts" {
	unset DMPROF_POLICY_DIR
	gcc -O1 -g -o many-stacks "$SOURCE/tests/bench/many-stacks.c"
	dmprof record -q --sample 1 --interval 0 -o run -- ./many-stacks 70000
	dmprof export pprof --at last -o profile run
	assert_contains "$(go tool pprof -top -unit=B profile)" \
		" of $(dmprof summary --json --at last run | jq .total)B total"
	assert_equal "$(go tool pprof -top -sample_index=allocations profile | awk '/ hold_block$/ { print $1 }')" 70000
}
