#!/usr/bin/env bats
# Control groups and the OOM killer, in a QEMU guest, so that the machine's own are left alone.
# `./bootstrap check` unpacks the guest's kernel; GUEST_KERNEL may name another.

load ../common
load common
load guest

# usage: run_guest CGROUP-VERSION
run_guest() {
	boot_guest "$SOURCE/tests/runtime/guest-init" "cgroup_version=$1" "$PROGRAMS"/{bill,endless,limits}
	[ ! -e no-v1-controller ] || skip "the guest's kernel was built without cgroup v1's memory controller"
	cat record.err
}

# The program holds 60 MiB of heap, and has written 50 MiB to a disk and 40 MiB to a tmpfs.
# usage: assert_account SUMMARY-ARGUMENT...
assert_account() {
	local row expected
	dmprof summary --json "$@" | jq .cgroup >account.json
	assert_equal "$(jq '([.rows[] | .[keys[] | select(. != "name")]] | add) == .current' account.json)" true
	assert_equal "$(jq .limit account.json)" $((240 * MIB))
	assert_between "$(jq .current account.json)" $(($(<current) * 98 / 100)) $(($(<current) * 102 / 100))
	assert_between "$(jq .working_set account.json)" $((100 * MIB)) $((125 * MIB))
	for row in 0:60 1:50 2:40; do
		expected=$((${row#*:} * MIB))
		# dmprof's own memory is anonymous too.
		[ "${row%:*}" != 0 ] || expected=$((expected + $(meta ProfilerPrivate "$(dump_at_rest)")))
		assert_between "$(jq ".rows[${row%:*}] | .[keys[] | select(. != \"name\")]" account.json)" \
			$((expected * 95 / 100)) $((expected * 105 / 100))
	done
}

dump_at_rest() {
	echo "run/$(basename "$(<at-rest)")"
}

assert_bill_and_kill() {
	assert_account "$(dump_at_rest)"
	assert_account snapshots
	assert_equal "$(<status)" 137
	assert_contains "$(<record.err)" "OOM killer"
	run -0 dmprof summary --sysroot ../root run
	assert_contains "$output" "OOM killer"
	assert_lacks "$output" "probably"
	assert_equal "$(dmprof summary --json --by function --sysroot ../root run | jq -r '.rows[0].name')" leak
	# Near the limit, dumps follow growth more closely than by 16 MiB.
	assert_between "$(meta CgroupCurrent run/bill-2.*.heap | tail -n 1)" $((232 * MIB)) $((240 * MIB))
}

# With --sample 1, which lifts dmprof's bound, the same program is killed.
assert_gives_way() {
	assert_equal "$(xargs <tight.status)" "0 137"
	dmprof summary --json --by function --sysroot ../root tight0 >tight.json
	assert_contains "$(jq -r '.findings[].text' tight.json)" "bringing the cgroup near its limit"
	assert_lacks "$(jq -r '.findings[].text' tight.json)" "of its highest RSS"
	# Its blocks ask for 75 MiB, and five standard deviations are 31 MiB.
	assert_between "$(jq '.rows[] | select(.name == "build_list").resident' tight.json)" $((44 * MIB)) $((106 * MIB))
}

@test "cgroup v2: the account's rows, the OOM killer, giving way, and a limit on processes" {
	run_guest 2
	assert_bill_and_kill
	assert_gives_way
	assert_equal "$(<workers.out)" "fork: done"
	assert_contains "$(meta Trouble workers/*.heap)" "the limit on processes is near"
}

@test "cgroup v1: the account's rows, the OOM killer, and giving way" {
	run_guest 1
	assert_bill_and_kill
	assert_gives_way
}
