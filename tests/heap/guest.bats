#!/usr/bin/env bats
# snapshot --heap from inside a cgroup that is nearly full, in a QEMU guest.

load heap
load ../runtime/guest

@test "a process at 90% of its cgroup's limit is read from inside it, which never reaches the limit" {
	boot_guest "$SOURCE/tests/heap/guest-init" "" "$HEAPS"
	assert_between "$(<current)" $((178 * MIB)) $((184 * MIB))
	assert_contains "$(<snapshot.err)" "no room for a copy"
	assert_contains "$(holders run)" "sessions 180000000 900000"
	assert_contains "$(<diskless.err)" "set TMPDIR to a folder on a disk"
	assert_equal "$(awk '$2 != 0' events)" ""
	assert_between "$(cut -d ' ' -f 1 before)" $((175 * 1024)) $((190 * 1024))
	assert_equal "$(<after)" "$(<before)"
	assert_equal "$(<ending)" intact
}

@test "so is Python, with its types and paths" {
	local file
	for file in $(ldd /usr/bin/python3 | grep -o '[[:space:]]/[^ ]*') \
		"$(/usr/bin/python3 -c 'import os; print(os.__file__)')" \
		"$(/usr/bin/python3 -c 'import encodings; print(*encodings.__path__)')"/{__init__,aliases,ascii,utf_8}.py; do
		install -D "$file" "root$file"
	done
	install -D /usr/bin/python3 root/usr/bin/python3
	boot_guest "$SOURCE/tests/heap/guest-init" "" "$SOURCE/tests/heap/python/filler.py"
	assert_between "$(<current)" $((178 * MIB)) $((184 * MIB))
	assert_contains "$(<snapshot.err)" "no room for a copy"
	assert_equal "$(figure blocks path,type '__main__.ORDERS[*]|__main__.Order' run)" 100000
	assert_equal "$(awk '$2 != 0' events)" ""
	assert_equal "$(<after)" "$(<before)"
	assert_equal "$(<ending)" intact
}
