#!/usr/bin/env bats
# Reading a cgroup's account, and the evidence of an OOM kill. tests/runtime/guest.bats has the real
# kernel's; these are the cases that it cannot arrange.
# shellcheck disable=SC2030,SC2031 # run sets $output.

load ../../common
load ../fixtures
unset DMPROF_POLICY_DIR

MIB=1048576

# Gives the server's last dump an account with a limit of 256 MiB.
# usage: charge CURRENT-MIB ANONYMOUS-MIB PAGE-CACHE-MIB SHARED-MIB
charge() {
	sed -i "/^Swap:/a CgroupCurrent: $(($1 * MIB))\nCgroupLimit: $((256 * MIB))\n\
CgroupWorkingSet: $((100 * MIB))\nCgroupAnonymous: $(($2 * MIB))\nCgroupPageCache: $(($3 * MIB))\n\
CgroupShared: $(($4 * MIB))\nCgroupKernel: $MIB" format1/server.77.0002.heap
}

# Makes it a process that was killed, in a cgroup that had seen two OOM kills before.
# usage: kill_at CURRENT-MIB [NAME.PID]
kill_at() {
	printf '%s\n' 'dmprof status 1' 'Ending: running' "BootID: $(</proc/sys/kernel/random/boot_id)" \
		"CgroupCurrent: $(($1 * MIB))" "CgroupLimit: $((256 * MIB))" "OomEvents: $PWD/memory.events" \
		'OomKills: 2' end >"format1/${2:-server.77}.status"
}

# usage: count_kills COUNT
count_kills() {
	printf 'oom 9\noom_kill %s\noom_group_kill 0\n' "$1" >memory.events
}

verdict() {
	dmprof summary --json format1 | jq -r '"\(.ending) \(.oom)"'
}

screen() {
	dmprof summary format1 | tr '\n' ' '
}

@test "the rows add up to what the cgroup is charged" {
	assert_equal "$(dmprof summary --json format1 | jq .cgroup)" null
	charge 120 60 40 10
	assert_equal "$(dmprof summary --json format1 | jq -r '.cgroup
		| [(.current, .limit, .working_set | . / 1048576), (.rows[] | .name, .bytes / 1048576)] | join(" ")')" \
		"120 256 100 anonymous 60 page-cache 40 shared 10 kernel 1 other 9"
	assert_contains "$(screen)" "40.0 MiB  33.3%  page-cache"
	assert_lacks "$(screen)" "near its limit"
}

@test "a container that is near its limit while RSS is not" {
	charge 250 60 9 180
	assert_contains "$(screen)" "charged 250.0 MiB of 256.0 MiB, though RSS is only 64.0 MiB. \
The largest part is 180.0 MiB of shared memory"
}

@test "an OOM kill is certain, probable or ruled out" {
	charge 250 60 180 9
	kill_at 250
	assert_equal "$(verdict)" "killed probable"
	assert_contains "$(screen)" "was probably killed by the OOM killer"
	count_kills 2
	assert_equal "$(verdict)" "killed null"
	count_kills 3
	assert_equal "$(verdict)" "killed certain"
	assert_contains "$(screen)" "server.77 was killed by the OOM killer"
	assert_contains "$(screen)" "could not reclaim from the cgroup was 60.0 MiB of anonymous memory"
	assert_contains "$(screen)" "Session::open held the most"

	# One kill cannot explain two deaths.
	kill_at 250 worker.78
	assert_equal "$(verdict)" "killed probable"
	kill_at 100
	assert_equal "$(verdict)" "killed null"
}

@test "another boot's count is no evidence" {
	kill_at 250
	count_kills 3
	sed -i 's/^BootID: .*/BootID: other/' format1/server.77.status
	assert_equal "$(verdict)" "killed probable"
}

@test "record saves the count when it ends, so that the verdict outlives the cgroup" {
	kill_at 250
	count_kills 3
	dmprof record -o format1 -- true
	rm memory.events
	assert_equal "$(verdict)" "killed certain"
}

# usage: snapshot_of_files NAME FOLDER MAX HIGH STAT-LINE...
snapshot_of_files() {
	local alone=(unshare --map-root-user --mount --pid --fork --mount-proc)
	"${alone[@]}" true || skip "user namespaces are not allowed here"
	run -0 "${alone[@]}" bash "$BATS_TEST_DIRNAME/cgroup-files" "$@"
}

# usage: assert_largest ROW MIB ADVICE STAT-LINE...
assert_largest() {
	snapshot_of_files /app /app $((1000 * MIB)) max "anon $((50 * MIB))" "${@:4}"
	assert_equal "$(dmprof summary --json run | jq -r '.cgroup.rows
		| "\(max_by(.bytes) | "\(.name) \(.bytes / 1048576)") \(map(.bytes) | add / 1048576)"')" "$1 $2 900"
	run -0 dmprof summary run
	assert_contains "$(tr -s '\n ' ' ' <<<"$output")" "$3"
	assert_lacks "$output" "leak of address space"
}

@test "socket buffers, zswap and reclaimable slab each have their row and their advice" {
	assert_largest other 840 "ss -m" "kernel $((10 * MIB))" "sock $((840 * MIB))"
	assert_largest zswap 840 memory.zswap.max "kernel $((850 * MIB))" "zswap $((840 * MIB))" "zswapped $((2000 * MIB))"
	assert_largest reclaimable-slab 835 "different paths" "kernel $((850 * MIB))" "slab $((840 * MIB))" \
		"slab_reclaimable $((835 * MIB))"
}

@test "memory.high counts as a limit" {
	for max in max $((4000 * MIB)); do
		snapshot_of_files /app /app "$max" $((1000 * MIB)) "anon $((900 * MIB))"
		assert_equal "$(dmprof summary --json run | jq .cgroup.high)" $((1000 * MIB))
		run -0 dmprof summary run
		assert_contains "$(tr -s '\n ' ' ' <<<"$output")" \
			"near its memory.high, where the kernel throttles it: its cgroup is charged 900.0 MiB of 1000.0 MiB"
	done
}

@test "from a sidecar, the reader's own account is not taken for the process's" {
	for name in /../other.scope /pods/other.scope; do
		snapshot_of_files $name '' $((1000 * MIB)) max "anon $((900 * MIB))"
		assert_contains "$output" "its cgroup, $name, is not under /sys/fs/cgroup here"
		assert_equal "$(dmprof summary --json run | jq -c '[.cgroup, (.processes | length)]')" "[null,1]"
	done
}
