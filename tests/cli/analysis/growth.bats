#!/usr/bin/env bats
# dmprof growth on real recordings. tests/unit/trend.c tries many more shapes.

load ../../common
load ../fixtures

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -I"$SOURCE/src" -o leaks "$SOURCE/tests/cli/analysis/leaks.c"
	dmprof record -q -o run -- ./leaks >rates.json
}

RUN=$BATS_FILE_TMPDIR/run

# usage: names_with VERDICT FILE
names_with() {
	jq -r --arg verdict "$1" '[.rows[] | select(.verdict == $verdict).name] | join(" ")' "$2"
}

# Each growing row's rate is within 10% of the one that the program printed under its name.
# usage: assert_rates RATES-FILE FILE
assert_rates() {
	jq -e --slurpfile rates "$1" '
		[.rows[] | select(.verdict == "growing") | .bytes_per_second / $rates[0][.name]]
		| debug | length > 0 and all(. > 0.9 and . < 1.1)' "$2"
}

@test "exactly the two leaks are growing, at their rates, though the exit frees one" {
	dmprof growth --json "$RUN" >found
	assert_equal "$(names_with growing found)" "leak_mappings leak_blocks"
	assert_rates "$BATS_FILE_TMPDIR/rates.json" found
	assert_contains "$(names_with levels-off found)" fill_cache
	assert_contains "$(names_with sawtooth found)" fill_batch
	assert_contains "$(names_with spike found)" make_spike
	assert_equal "$(jq -r '[.rows[:2][].kind] | join(" ")' found)" "mmap heap"
}

@test "rows add up at every time and level, with --top too, and leave out the profiler" {
	for top in 0 2; do
		dmprof growth --json --by kind,function --top $top "$RUN" >found
		jq -e '(.times | length) == (.series | length) and .total == .series[-1] and
			all(., .rows[] | select(.rows); .series == ([.rows[].series] | transpose | map(add)))' found
		assert_lacks "$(jq -r '.. | .name? | values' found)" profiler
	done
	assert_equal "$(jq -r '.rows[-1].name' found)" "[others]"
	dmprof summary --json "$(jq -r .dump found)" >whole
	assert_equal "$(jq '.series[-1]' found)" \
		"$(jq '.total - (.rows[] | select(.name == "profiler").resident)' whole)"
}

@test "the table has the leak's line, with a rate and a rising sparkline" {
	line=$(grep -n 'push(&leaked, malloc' "$SOURCE/tests/cli/analysis/leaks.c" | cut -d: -f1)
	dmprof growth --by function,source "$RUN" >found
	grep -E "^growing +\+[0-9.]+ KiB/s  ▁[▁▂▃▄▅▆▇█]{18}█ .* heap +/.*leaks.c:$line +leak_blocks\$" found
	LC_ALL=C dmprof growth "$RUN" | grep -E '^growing .* _[-_.:=+*#]{18}# .* leak_blocks$'
}

@test "growth in slack" {
	dmprof record -q -o run -- "$BATS_FILE_TMPDIR/leaks" slack >rates.json
	dmprof growth --json run >found
	assert_equal "$(names_with growing found) $(jq -r '.rows[0].kind' found)" "pin_pages heap-slack"
	assert_rates rates.json found
	dmprof growth --json --by kind run >found
	assert_equal "$(names_with growing found | cut -d' ' -f1)" heap-slack
}

# Records analysis/service.c with default settings, and leaves growth's JSON in "found".
# usage: record_service ARGUMENT...
record_service() {
	rm -rf run
	cc -g -o service "$SOURCE/tests/cli/analysis/service.c"
	dmprof record -q -o run -- ./service "$@" >requests-per-second
	dmprof growth --json run >found
}

@test "a leak survives idling and a shutdown that frees it, and a cache stays a cache" {
	record_service blocks
	assert_equal "$(names_with growing found)" leak_block
	assert_contains "$(names_with levels-off found)" fill_cache
	assert_between "$(jq '.rows[0].gained' found)" 18000000 20200000
	assert_between "$(jq '.rows[0].bytes_per_second | floor' found)" \
		$(($(<requests-per-second) * 8000)) $(($(<requests-per-second) * 12000))
	assert_between "$(jq '[.rows[] | select(.name == "[heap-free]").gained] | add // 0' found)" 0 1000000
	assert_contains "$(dmprof growth run)" "The process allocated next to nothing for about"
}

@test "a leak that only touches pages survives idling too" {
	record_service pages
	assert_equal "$(names_with growing found) $(jq -r '.rows[0].kind' found)" "main mmap"
}

@test "a large rise that has stopped is listed above a leak of a trifle" {
	record_service trifle
	assert_equal "$(jq -r '[.rows[:2][] | .name, .verdict] | join(" ")' found)" \
		"fill_cache levels-off leak_block growing"
}

@test "--at, or a dump's path, says where to start" {
	start=$(echo "$RUN"/*.0020.heap)
	dmprof growth --json --at 20 "$RUN" >found
	dmprof summary --json "$start" | jq -e --slurpfile growth found -n 'input.seconds == $growth[0].times[0]'
	dmprof growth --json "$start" | diff found -
}

@test "with default settings, a run of two seconds gets a verdict" {
	dmprof record -q -o run -- sleep 2
	dmprof growth --json run >found
	jq -e '.verdict | IN("flat", "levels-off")' found
}

@test "with too few dumps it says so" {
	assert_refuses 1 "chromium/$(basename chromium/*.0001.heap): too few dumps to tell a trend: it takes 5 at different times, and from this one on the run has 2; let it run for longer, or have its profiler write more dumps" \
		growth chromium
	run -1 dmprof growth --json --at last "$RUN"
	assert_contains "$output" "5 at different times before the exit, and from this one on the run has 0"
}

@test "a damaged dump is an error, not a gap" {
	cp -R "$RUN" run
	damaged=$(echo run/*.0009.heap)
	sed -i 's/^Seconds: .*/Seconds: soon/' "$damaged"
	run -1 dmprof growth run
	assert_contains "$output" "dmprof: $damaged:"
}
