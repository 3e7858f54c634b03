# What the tests of scans share. Load it after measure.

# shellcheck disable=SC2034 # The tests read it. The first is glibc's.
PRELOADS=('' libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so)

# Prints what valgrind finds definitely or indirectly lost, in bytes.
# Its heap is put above 8 GiB, so that a stray count is not taken for a pointer into a large block.
# usage: valgrind_lost COMMAND...
valgrind_lost() {
	in_time valgrind --leak-check=summary --undef-value-errors=no --fair-sched=yes \
		--aspace-minaddr=0x200000000 --log-file=valgrind.log "$@" >/dev/null 3>&- || true
	grep -q 'HEAP SUMMARY' valgrind.log || return
	tr -d , <valgrind.log | awk '/(definitely|indirectly) lost:/ { sum += $4 } END { print sum + 0 }'
}

# Prints "NAME BYTES BLOCKS" for each lost row, sorted; or that the command failed.
# usage: lost_rows [LEAKS-ARGUMENT...]   (default: "run")
lost_rows() {
	local found
	found=$(dmprof leaks --json "${@:-run}") || echo "leaks failed"
	jq -r '.rows[] | "\(.name) \(.lost) \(.blocks)"' <<<"$found" | LC_ALL=C sort
}

# Prints the holder of the only block of a size, or of several that add up to it, in the last scan.
# usage: holder_of BYTES
holder_of() {
	[ -s holders.json ] || dmprof summary --json --by kind,holder,source run >holders.json
	jq -r --argjson bytes "$1" '.rows[] | select(.name == "heap").rows[] | select(any(.rows[]; .virtual == $bytes)).name' holders.json
}
