#!/usr/bin/env bats
# dmprof check, on two builds of a real program and on the fixtures.

load ../../common
load ../fixtures
load builds

# Checks a budget, given as text, and keeps the JSON in "found".
# usage: assert_check STATUS BUDGET ARGUMENT...
assert_check() {
	local found_status=0
	echo "$2" >budget.json
	dmprof check --json budget.json "${@:3}" >found || found_status=$?
	assert_equal "$found_status" "$1"
}

# usage: assert_bad_budget BUDGET MESSAGE [OPTION...]
assert_bad_budget() {
	echo "$1" >budget.json
	assert_refuses 1 "budget.json:$2" check -p ledger "${@:3}" budget.json format1/server.77.0002.heap
}

@test "the new build fails against the old, and a rerun of the old passes" {
	unset DMPROF_POLICY_DIR
	budget='{"at": "peak", "limits": {"total": "200M"}, "increase": {"total": "5%", "app": "1M"}}'
	assert_check 3 "$budget" --base "$OLD" "$NEW"
	assert_equal "$(jq -c '[.passed, (.rows[] | [.name, .passed, .functions[0].name])]' found)" \
		'[false,["total",true,null],["total",false,"load_index"],["app",false,"load_index"]]'
	assert_between "$(jq '.rows[2].used' found)" $((8 * MIB - 65536)) $((8 * MIB + 65536))
	assert_check 0 "$budget" --base "$OLD" "$RERUN"
	assert_check 0 "$budget" --base "$NEW" "$OLD"
}

@test "total leaves out the profiler, and a limit holds to the byte" {
	unset DMPROF_POLICY_DIR
	total=$(dmprof summary --json "$OLD" | jq '.total - (.rows[] | select(.name == "profiler").resident)')
	assert_check 0 "{\"limits\": {\"total\": $total}}" "$OLD"
	assert_equal "$(jq .total found)" "$total"
	assert_check 3 "{\"limits\": {\"total\": \"$((total - 1))\"}}" "$OLD"
	assert_equal "$(jq -r '.rows[0].functions[0].name' found)" load_tables
	assert_lacks "$(jq .rows found)" profiler
}

@test "under l1, whose last rule could name anything, a misspelt name is an error" {
	unset DMPROF_POLICY_DIR
	for name in sqlight ap "\$1" second "[heep]" "[heap]" ""; do
		echo "{\"limits\": {\"$name\": \"1G\"}}" >budget.json
		run -1 dmprof check budget.json "$OLD"
		assert_contains "$output" "budget.json:1: the policy l1 has no component \"$name\"; this run has total, app, "
	done
	echo '{"limits": {"sqlite": 0, "app": "1G", "[heap-other]": 0}}' >budget.json
	run -0 dmprof check budget.json "$OLD"
	assert_contains "$output" 'no memory is in "sqlite"'
}

@test "a name that only the base has is known, and one that only the run has starts from 0" {
	unset DMPROF_POLICY_DIR
	dmprof record -q -o idle -- true
	assert_check 0 '{"increase": {"app": "0%"}}' --base "$OLD" idle
	assert_check 3 '{"increase": {"app": "900%"}}' --base idle "$OLD"
}

@test "a classic policy's computed columns hold nothing here, so they are errors" {
	unset DMPROF_POLICY_DIR
	for name in mustbezero mmap-tcmalloc; do
		echo "{\"limits\": {\"$name\": 0}}" >budget.json
		run -1 dmprof check -p l0 budget.json "$OLD"
		assert_contains "$output" "no component \"$name\""
	done
}

@test "the table, from a budget with a byte order mark, comments and CRLF" {
	printf '\xef\xbb\xbf' >budget.json
	sed 's/$/\r/' >>budget.json <<-'EOF'
		{
		  // The machine has no more.
		  "limits": {"total": "1.5 GiB", "[heap-free]": 1e3},
		  "increase": {"total": "2.5%", "[heap-free]": "1G"}
		}
	EOF
	run -3 --separate-stderr dmprof check -p ledger --base format1/server.77.0001.heap budget.json format1/server.77.0002.heap
	diff -u "$FIXTURES/expected/check.txt" - <<<"$output"
}

@test "at picks the dump of both runs, and --at overrides it" {
	dumps() { jq -r '[.base.dump, .dump | .[-9:-5]] | join(" ")' found; }
	options=(-p ledger --process server --base format1 format1)
	assert_check 0 '{"at": "first", "increase": {"total": 0}}' "${options[@]}"
	assert_equal "$(dumps)" "0001 0001"
	assert_check 0 '{"at": 2, "increase": {"total": 0}}' "${options[@]}"
	assert_equal "$(dumps)" "0002 0002"
	assert_check 3 '{"at": 2, "increase": {"total": 0}}' --at 1,2 "${options[@]}"
	assert_equal "$(dumps)" "0001 0002"
}

@test "a budget that is wrong never passes" {
	nothing='1: nothing to check; name a size in "limits" or "increase"'
	assert_bad_budget '{}' "$nothing"
	assert_bad_budget '{"at": "peak", "limits": {}, "increase": {}}' "$nothing"
	assert_bad_budget $'{\n"limit": {"total": 1}}' '2: unknown key "limit"; choose from at, process, limits, increase, spans, lost'
	assert_bad_budget '{"limits": ["total"]}' '1: "limits" must be an object'
	assert_bad_budget $'{"limits": {"total": "1G"},\n\n"increase": {"total": "5%"}}' \
		"3: an increase needs a run to compare with; give --base"
	for at in '"top"' -1 1.5 null; do
		assert_bad_budget "{\"at\": $at}" '1: "at" must be "peak", "first", "last", "scan" or a dump'\''s number'
	done
	for size in '"5%"' '"12q"' '""' -1 1.5 true null; do
		assert_bad_budget "{\"limits\": {\"total\": $size}}" \
			"1: \"total\": expected a size such as \"64M\", found $size"
	done
	for size in '"-5%"' '"%"' '"nan%"' 0.5; do
		assert_bad_budget "{\"increase\": {\"total\": $size}}" \
			"1: \"total\": expected a size such as \"64M\" or a percentage such as \"5%\", found $size" \
			--base format1
	done
	assert_refuses 1 "absent.json: No such file or directory" check absent.json format1
}

@test "a copy of Chromium's run, whose mtimes are later than its times, has no negative age" {
	touch chromium/*.heap
	echo '{"limits": {"total": "1G"}}' >budget.json
	local at
	for at in first last; do
		assert_equal "$(dmprof check --json -p ledger --at $at budget.json chromium | jq '.seconds == 0')" true
	done
}
