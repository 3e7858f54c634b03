#!/usr/bin/env bats
# --sample: unbiased estimates under an exact total.

load ../common
load common
load measure

TRUE_BYTES=$((8000000 + 16 * MIB))

@test "over 50 seeded runs the mean estimate is within 2% of the truth, and the error is right" {
	local seed
	for seed in $(seq 50); do
		DMPROF_SEED=$seed dmprof record -q -o "run$seed" --interval 0 --sample 64K -- \
			"$PROGRAMS/ledger" mixed >/dev/null
		dmprof summary --json --by kind,function --at last "run$seed" |
			jq '.rows[] | select(.name == "heap").rows[] | select(.name == "mixed_sizes")'
	done >rows
	assert_between "$(jq -s '[.[].virtual] | add / 50 | floor' rows)" \
		$((TRUE_BYTES * 98 / 100)) $((TRUE_BYTES * 102 / 100))
	assert_between "$(jq -s '[.[].blocks] | add / 50 | floor' rows)" 192000 208000
	# The stated error, in hundredths of the spread that the runs really have.
	assert_between "$(jq -s --argjson truth "$TRUE_BYTES" '
		([.[].error] | add / 50) * 100 / ([.[].virtual - $truth | . * .] | add / 50 | sqrt) | floor' rows)" 70 140
}

@test "a sampled run has an exact total, exact mappings, and no slack row" {
	DMPROF_SEED=1 record --sample 512K -- "$PROGRAMS/ledger" mixed
	assert_kernel_agrees
	assert_equal "$(row_of mmap map_anonymous)" "1 $((16 * MIB)) $((9 * MIB))"
	assert_equal "$(figure_if_any resident kind heap-slack)" 0
	assert_between "$(figure_if_any resident kind unknown)" 0 $((128 * 1024))
	assert_contains "$(dmprof summary run)" estimate
	assert_rows_add_up --at last run
}

@test "a seed repeats the samples, and another changes them" {
	local seed estimates=()
	for seed in 7 7 8; do
		DMPROF_SEED=$seed record --sample 512K -- "$PROGRAMS/ledger" mixed
		estimates+=("$(figure virtual kind,function 'heap|mixed_sizes')")
	done
	assert_equal "${estimates[1]}" "${estimates[0]}"
	[ "${estimates[2]}" != "${estimates[0]}" ]
}

@test "0 and 1 mean every block, and a small gap is still unbiased" {
	local gap
	for gap in 0 1; do
		record --sample $gap -- "$PROGRAMS/ledger" mixed
		assert_equal "$(meta Coverage "$(last_dumps)")" exact
		assert_heap mixed_sizes 200064 "$TRUE_BYTES"
	done
	DMPROF_SEED=1 record --sample 16 -- "$PROGRAMS/ledger" mixed
	assert_between "$(figure blocks kind,function 'heap|mixed_sizes')" 199500 200600
}

@test "freed samples leave nothing behind, under every allocator" {
	local allocator
	for allocator in '' libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		LD_PRELOAD=$allocator record --sample 32K -- "$PROGRAMS/ledger" only-last
		assert_equal "$(figure_if_any virtual function passer_by)" 0
		assert_between "$(figure_if_any resident kind unknown)" 0 $((256 * 1024))
	done
}
