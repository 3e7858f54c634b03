#!/usr/bin/env bats
# dmprof churn, and the values allocations and temporary.

load ../../common

setup_file() {
	export CALLS=$BATS_FILE_TMPDIR/calls KNOWN=$BATS_FILE_TMPDIR/known
	"${CC:-cc}" -g -O1 -D_GNU_SOURCE -I"$SOURCE/src" -o "$CALLS" "$SOURCE/tests/cli/churn/calls.c"
	dmprof record -q -o "$KNOWN" -- "$CALLS" one-thread >/dev/null
}

# Prints a row's allocations, bytes and temporary allocations.
# usage: counts NAME CHURN-ARGUMENT...
counts() {
	dmprof churn --json "${@:2}" | jq -r --arg name "$1" \
		'.rows[] | select(.name | endswith($name)) | "\(.allocations) \(.allocated) \(.temporary)"'
}

# usage: assert_known_counts RUN
assert_known_counts() {
	assert_equal "$(dmprof churn --json --top 7 "$1" | jq -r '.rows[:7][] | [.name, .allocations, .allocated, .temporary] | join(" ")')" \
		"at_once 200000 20000000 200000
in_pairs 200000 20000000 100000
outlived 50000 20000000 0
growing 1000 5005000 999
failing 100 1000 25
pooled 20 640 10
around_a_mapping 10 640 10"
}

# usage: assert_within FOUND EXPECTED PERCENT
assert_within() {
	assert_between "$1" $(($2 * (100 - $3) / 100)) $(($2 * (100 + $3) / 100))
}

@test "known calls are counted exactly, under every allocator" {
	assert_known_counts "$KNOWN"
	for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		LD_PRELOAD="$BUILD/libdmprof.so $allocator" DMPROF_OUTPUT=$allocator "$CALLS" one-thread
		assert_known_counts "$allocator"
	done
}

@test "each thread has its own next allocation, and a block that another frees is not temporary" {
	dmprof record -q -o run --interval 0.01 -- "$CALLS" threads
	assert_equal "$(counts at_once run)" "600000 60000000 600000"
	assert_equal "$(counts handed_over run)" "1000 24000 0"
}

@test "the table has the rate, the mean size and the temporary share" {
	run -0 dmprof churn --top 2 "$KNOWN"
	[[ ${lines[0]} =~ ^calls\.[0-9]+:\ 451,1[0-9]{2}\ allocations\ in\  ]]
	assert_equal "$(xargs <<<"${lines[1]}")" "ALLOCATIONS PER SECOND ALLOCATED MEAN SIZE TEMPORARY CALLER"
	read -r calls rate rest < <(xargs <<<"${lines[3]}")
	assert_equal "$calls $rest" "200,000 19.1 MiB 100 B 50.0% in_pairs"
	assert_within "${rate//,/}" "$(dmprof churn --json "$KNOWN" | jq '200000 / .recorded_seconds | floor')" 1
	assert_contains "${lines[4]}" "[others]"
	assert_contains "${lines[5]}" total
}

@test "the rate is over the time for which recording was on" {
	dmprof record -q -o run --paused -- "$CALLS" late
	assert_equal "$(counts at_once run)$(counts in_pairs run)" "200000 20000000 200000"
	dmprof churn --json run | jq -e '.recorded_seconds > 0 and .seconds - .recorded_seconds >= 0.3'
	assert_contains "$(dmprof churn run)" "Recording was off for a time"
}

@test "summary, diff and the exports have churn's numbers, by any dimension" {
	dmprof churn --json --by kind,component,module,source,thread "$KNOWN" >churn.json
	for value in allocations allocated temporary; do
		jq -e --arg value $value 'all(recurse(.rows[]?) | select(.rows); .[$value] == ([.rows[][$value]] | add))' churn.json
		total=$(jq ".$value" churn.json)
		assert_equal "$(dmprof summary --json --value $value --by function "$KNOWN" | jq "(.total, ([.rows[].$value] | add))" | xargs)" "$total $total"
		assert_equal "$(dmprof export folded --value $value "$KNOWN" | awk '{ sum += $NF } END { print sum }')" "$total"
		dmprof export pprof --value $value -o profile "$KNOWN"
		assert_contains "$(go tool pprof -top -unit=B profile)" " of ${total}"
	done
	assert_contains "$(dmprof export svg --value temporary "$KNOWN")" "$total allocations that were temporary"
	grep -E '^ +200,000 .* at_once$' <(dmprof summary --by function --value temporary "$KNOWN")
	dmprof record -q -o threads -- "$CALLS" threads
	assert_equal "$(dmprof diff --json --value temporary --by function "$KNOWN" threads |
		jq -r '.rows[:2][] | .name, .temporary' | xargs)" "at_once 400000 in_pairs -100000"
}

@test "a sampled run gives estimates, and every output says so" {
	DMPROF_SEED=1 dmprof record -q -o run --sample 4K -- "$CALLS" one-thread
	for row in "at_once 200000 200000" "in_pairs 200000 100000" "outlived 50000 0" "growing 1000 999"; do
		read -r name calls temporary <<<"$row"
		read -r found_calls _ found_temporary < <(counts "$name" run)
		assert_within "$found_calls" "$calls" 10
		assert_within "$found_temporary" "$temporary" 10
	done
	grep -E '^ +~[0-9,]+ .* at_once$' <(dmprof churn run)
	for command in churn "churn --json" "summary --value temporary" "summary --json --value allocations" \
		"diff --value allocations run" "export folded --value temporary"; do
		# shellcheck disable=SC2086 # It is several words.
		run -0 dmprof $command run
		assert_contains "$output" "these numbers are estimates"
		assert_lacks "$output" "total is measured"
	done
}

@test "all processes together count an inherited call once, and a child alone says what it has" {
	dmprof record -q -o run -- "$CALLS" forked
	assert_equal "$(counts at_once --process all run)" "200000 20000000 200000"
	assert_equal "$(counts in_pairs --process all run)" "200000 20000000 100000"
	child=$(grep -l '^Forked: 1' run/*.status)
	run -0 dmprof churn --process "$(basename "$child" .status)" run
	assert_contains "$output" "began by fork"
	assert_lacks "$output" "PER SECOND"
}

@test "Python's lines are rows" {
	cat >lines.py <<-'END'
		from itertools import repeat
		def work(size):
		    for _ in repeat(None, 30000):
		        b"x" * size
		    kept = [None] * 20000
		    for i in list(range(20000)):
		        kept[i] = b"y" * (size * 10)
		work(100)
	END
	dmprof record -q -o run -- /usr/bin/python3 lines.py
	assert_equal "$(counts lines.py:4 --by caller-source run)" "30000 $((30000 * 133)) 30000"
	read -r calls _ temporary < <(counts lines.py:7 --by caller-source run)
	# Each turn makes an int and a string. Only the last string is freed before the next.
	assert_equal "$calls $temporary" "40000 1"
}

@test "a run that lacks a value says so" {
	old=$SOURCE/tests/fixtures/released/1/run
	cp -R "$old" old
	for command in summary "export folded" "export pprof" "diff $KNOWN"; do
		# shellcheck disable=SC2086 # It is several words.
		run -1 dmprof $command --value temporary old
		assert_contains "$output" "does not say which allocations were temporary"
	done
	dmprof churn --json old | jq -e '.allocations > 0 and .temporary == null and .rows[0].temporary == null'
	run -0 dmprof churn old
	assert_lacks "$output" TEMPORARY
	assert_contains "$output" "does not say which allocations were temporary"

	dmprof snapshot -o snapshot $$
	run -1 dmprof churn snapshot
	assert_contains "$output" "no blocks were recorded"
	cp -R "$SOURCE/tests/fixtures/chromium" chromium
	run -1 dmprof churn chromium
	assert_contains "$output" "Chromium's dumps do not hold"
	run -2 dmprof churn --value blocks "$KNOWN"
}

# usage: assert_heaptrack_agrees COMMAND...
assert_heaptrack_agrees() {
	rm -rf run trace.*
	dmprof record -q -o run -- "$@" >/dev/null
	# These are its totals by address. heaptrack_print goes by stack and size, and finds more.
	heaptrack -o trace "$@" >/dev/null 2>theirs </dev/null
	dmprof churn --json --by kind run >ours
	assert_within "$(jq .allocations ours)" "$(awk '$1 == "allocations:" { print $2 }' theirs)" 1
	assert_within "$(jq .temporary ours)" "$(awk '$1 == "temporary" { print $3 }' theirs)" 5
}

@test "heaptrack agrees on sqlite and perl" {
	assert_heaptrack_agrees sqlite3 :memory: 'create table t(a, b); create index i on t(b)' \
		'insert into t select value, printf("%d row", value * 7919 % 10007) from generate_series(1, 50000)' \
		'select count(distinct upper(b)) from t'
	# shellcheck disable=SC2016 # It is perl's.
	assert_heaptrack_agrees perl -e 'for (1 .. 50000) { $h{$_} = [split /,/, "a,$_"]; my $s = join "-", @{$h{$_}}; undef $s }'
}
