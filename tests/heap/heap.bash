# What the tests of heap graphs share.

load ../common
load ../runtime/common
load ../runtime/measure

# shellcheck disable=SC2034 # The tests read it.
HEAPS=$BUILD/tests/heap/programs/heaps

teardown() {
	exec 9>&-
}

# Prints "HOLDER BYTES BLOCKS" for each holder of the heap, sorted.
# usage: holders RUN-OR-DUMP
holders() {
	dmprof summary --json --by kind,holder "$1" 2>/dev/null |
		jq -r '.rows[] | select(.name == "heap").rows[] | "\(.name) \(.virtual) \(.blocks)"' | LC_ALL=C sort
}

# Ends the program of start_resting, which must have found its blocks as it left them.
assert_ends_intact() {
	exec 9>&-
	wait "$RESTING" && assert_equal "$(tail -n 1 ready)" intact && rm input ready
}

# The holders of `heaps mixed` are those that it made. THREAD is its second thread's name.
# usage: assert_mixed_holders RUN-OR-DUMP THREAD
assert_mixed_holders() {
	local found row
	found=$(holders "$1")
	for row in "sessions 200000 1000" "from_thread 70005600 700" "after_break 1040000 2000" \
		"[stack of $2] 150000 30"; do
		assert_contains "$found" "$row" || return
	done
	assert_between "$(awk '$1 == "large" { print $2 }' <<<"$found")" $((4 * MIB - 24)) $((4 * MIB)) &&
		assert_between "$(awk '$1 == "aligned" { print $2 }' <<<"$found")" "$MIB" $((MIB + 65536)) &&
		assert_between "$(awk '$1 == "[thread-local]" { print $2 }' <<<"$found")" 240320 245000
}

# What `heaps mixed` loses: two lists, and three blocks whose variable is set again.
# shellcheck disable=SC2034
MIXED_LOST=$((100 * 104 + 50 * 1016 + 2 * 24 + 2008))
