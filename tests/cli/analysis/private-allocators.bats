#!/usr/bin/env bats
# Mappings that belong to an allocator of the program's own are not blamed on whoever mapped them.

load ../../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -I"$SOURCE/src" -o mapper "$SOURCE/tests/cli/analysis/private_allocator.c"
	for way in reserved late own; do
		dmprof record -q -o $way -- ./mapper $way
	done
}

# Prints both of dmprof's streams as one line.
# usage: said RUN ARGUMENT...
said() {
	dmprof "${@:2}" "$BATS_FILE_TMPDIR/$1" >said 2>&1 && paste -sd ' ' said
}

@test "a reservation that is partly filled" {
	for reader in summary 'summary --brief' 'summary --by function' 'summary --json' \
		'export -o out '{folded,svg,pprof,perfetto}; do
		# shellcheck disable=SC2086 # They are several words.
		assert_contains "$(said reserved $reader)" \
			"reserve only mapped the 48.0 MiB that it is charged with: it is the used part of a reservation of 1.0 GiB"
	done
	dmprof report -o page.html "$BATS_FILE_TMPDIR/reserved"
	timeout 300 node "$SOURCE/tests/cli/page/runs.mjs" notice page.html "reserve only mapped the 48" 3>&-
}

@test "a mapping that fills long after it was made" {
	for reader in summary growth 'growth --json' 'export -o out folded'; do
		# shellcheck disable=SC2086 # They are several words.
		assert_contains "$(said late $reader)" \
			"reserve only mapped the 24.0 MiB that it is charged with: it filled long after it was mapped"
	done
}

@test "one function's mappings get one note, with the size of its row" {
	dmprof record -q -o twice -- "$BATS_FILE_TMPDIR/mapper" twice
	dmprof summary --json --by function twice >found
	assert_equal "$(jq -c '[.findings[] | select(.text | contains("only mapped")).bytes]' found)" \
		"$(jq -c '[.rows[] | select(.name == "reserve").resident]' found)"
}

@test "a mapping that its owner fills at once is its own" {
	text=$(said own summary)
	assert_contains "$text" " reserve "
	assert_lacks "$text" "only mapped"
}
