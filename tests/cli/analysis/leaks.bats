#!/usr/bin/env bats
# dmprof leaks, the holder dimension, and "lost" in a budget.

load ../../common
load ../fixtures
unset DMPROF_POLICY_DIR

LOST=$BUILD/tests/runtime/programs/lost

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	dmprof record -q --leaks -o shapes -- "$LOST" shapes >/dev/null
	dmprof record -q --leaks -o forks -- "$LOST" forks >/dev/null
	dmprof record -q -o plain -- "$LOST" shapes >/dev/null
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -R "$BATS_FILE_TMPDIR"/{shapes,forks,plain} .
}

@test "the default output has the lost rows, their lines, and the holders" {
	run -0 dmprof leaks shapes
	assert_contains "${lines[0]}" "3.2 MiB in 186 blocks lost"
	assert_contains "$output" "   2.3 KiB         100  lose_list"
	assert_contains "$output" "lost.c:$(grep -n 'calloc(1, 3 \* MIB)' "$SOURCE/tests/runtime/programs/lost.c" | cut -d: -f1)"
	assert_contains "$output" "  23.4 KiB       1,000  held_list"
	assert_contains "$(dmprof summary --brief shapes)" "found 3.2 MiB lost"
}

@test "--by nests and --top merges, and the rows add up" {
	run -0 dmprof leaks --json --by component,function --top 2 shapes
	assert_equal "$(jq -c '[.lost, .rows[].name, .rows[].rows[].name, ([.rows[].rows[].lost] | add)]' <<<"$output")" \
		'[3331053,"lost","lose_sizes","lose_last","[others]",3331053]'
}

@test "holders divide the ledger without changing it, and a lost block has its own stack there" {
	dmprof summary --json --by holder,kind,function shapes >holders.json
	assert_equal "$(jq '.total == ([.rows[].resident] | add) and .total == .kernel.rss + .kernel.swap' holders.json)" true
	assert_equal "$(jq -c '.rows[] | select(.name == "[lost]").rows[] | select(.name == "heap")
		| [.virtual, (.rows[] | select(.name == "make_nodes").blocks)]' holders.json)" '[3331053,100]'
	assert_equal "$(dmprof diff --json --by holder --value blocks forks shapes 2>/dev/null |
		jq '.rows[] | select(.name == "held_list").blocks')" 1000
	assert_contains "$(dmprof export pprof --at scan shapes | tr -cd '[:print:]')" held_inside
}

@test "a policy's holder key parts the blocks of one stack" {
	# shellcheck disable=SC2016,SC2028 # The dollar sign and the backslashes belong to the policy.
	echo '{"version": "DMPROF_POLICY_1", "rules": [
		{"name": "in-$1", "holder": "held_(list)"}, {"name": "gone", "holder": "\\[lost\\]"}]}' >policy.json
	assert_equal "$(dmprof summary --json -p policy.json --by function,component shapes |
		jq -c '.rows[] | select(.name == "make_nodes") | [.rows[] | .name, .blocks]')" '["in-list",1000,"gone",100]'
	assert_contains "$(dmprof export folded -p policy.json -c in-list --value blocks shapes)" "make_nodes 1000"
	dmprof report -p policy.json -o report.html shapes
	run -0 dmprof summary -p policy.json plain
	assert_contains "$output" 'has no scan, and the policy'
	echo '{"limits": {"gone": "1G"}}' >budget.json
	run -1 dmprof check -p policy.json budget.json plain
	assert_contains "$output" "looks at holders"
}

@test "growth --by holder follows the scanned dumps, and other dumps are refused" {
	mkfifo input
	dmprof record -q -o live --interval 0 -- "$BUILD/tests/runtime/programs/sessions" <input >ready 3>&- &
	exec 9>input
	timeout 60 sh -c 'until [ -s ready ]; do sleep 0.02; done'
	for _ in {1..8}; do dmprof ctl "$(<ready)" scan; done
	unscanned=$(dmprof ctl "$(<ready)" dump)
	exec 9>&-
	wait $!
	assert_equal "$(dmprof growth --json --by holder live | jq '.rows[] | select(.name == "[lost]").series | length')" 8
	run -1 dmprof summary --by holder "$unscanned"
	assert_contains "$output" "this dump has no scan"
	run -1 dmprof leaks "$unscanned"
}

@test "a budget's lost bytes pass, break, and are never passed without a scan" {
	echo '{"limits": {"total": "1G"}, "lost": 3331053}' >budget.json
	run -0 dmprof check budget.json shapes
	echo '{"lost": "64K"}' >budget.json
	run -3 dmprof check budget.json shapes
	assert_contains "$output" "3.1 MiB  lose_sizes"
	run -3 dmprof check --json budget.json shapes
	assert_equal "$(jq -c '.rows[0] | [.budget, .used, .allowed, .functions[0].name]' <<<"$output")" \
		'["lost",3331053,65536,"lose_sizes"]'
	for arguments in "check budget.json" "check --allow-incomplete budget.json" leaks "summary --by holder"; do
		# shellcheck disable=SC2086 # Several words are meant.
		run -1 dmprof $arguments plain
		assert_contains "$output" "no dump has a scan for lost blocks; record with --leaks"
	done
	echo '{"lost": "5%"}' >budget.json
	assert_refuses 1 'budget.json:1: "lost": expected a size such as "64M", found "5%"' check budget.json shapes
}

@test "--process all adds up each process's scan, and a budget needs them all" {
	assert_equal "$(dmprof leaks --json --process all forks | jq -c '[.lost, .rows[].name]')" '[3912,"lose_list","lose_tree"]'
	echo '{"process": "all", "lost": 3911}' >budget.json
	run -3 dmprof check budget.json forks
	sed -i '/^Lost: 1512/d' forks/*.heap
	run -1 dmprof check budget.json forks
	assert_contains "$output" "has no scan, so the run is incomplete"
	assert_contains "$(dmprof leaks --process all forks)" "More may be lost"
}

@test "variables keep their names when the program is gone, and go by their module when it is stripped" {
	cp "$LOST" copy
	dmprof record --leaks -o kept -- ./copy shapes >/dev/null 2>&1
	strip copy
	dmprof record -q --leaks -o stripped -- ./copy shapes >/dev/null
	assert_equal "$(dmprof leaks --json stripped | jq -r '.holders[0].name')" "[data of copy]"
	rm copy kept/*.symbols
	assert_equal "$(dmprof leaks --json kept | jq -r '.holders[0].name')" held_inside
}

@test "a damaged HOLDERS section is reported with its line" {
	dump=$(grep -l ^HOLDERS: shapes/*.heap)
	line=$(($(grep -n ^HOLDERS: "$dump" | cut -d: -f1) + 1))
	sed -i "${line}s/.*/24 1 3 variable x/" "$dump"
	assert_refuses 1 "$dump:$line: expected a bucket id, found \"x\"" leaks shapes
}
