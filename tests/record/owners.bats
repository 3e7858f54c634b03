#!/usr/bin/env bats
# Root reads and changes a user's run only as far as that user could.

load ../common
load ../runtime/common

AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# The user must be able to reach the folder, which bats's own does not allow.
setup() {
	[ "$(id -u)" -eq 0 ] || skip "only root can act as another user"
	TOP=$(mktemp -d)
	chmod 755 "$TOP"
	cd "$TOP" || return
	mkdir -m 700 private
	install -d -o 65534 home
	printf 'PRIVATE_LINE_%s\n' 1 2 3 4 5 6 >private/secret.py
	chmod 600 private/secret.py
	touch -d '1 hour ago' private/secret.py
	install -m 755 "$RUNTIME" "$PROGRAMS/start" "$PROGRAMS/costly" .
}

teardown() {
	[ -z "${TOP-}" ] || rm -rf "$TOP"
}

# usage: record_as_user COMMAND...
record_as_user() {
	in_time "${AS_USER[@]}" env LD_PRELOAD="$TOP/libdmprof.so" DMPROF_OUTPUT="$TOP/home/run" "$@"
}

has_names() {
	dmprof stacktrace --at last "$@" 2>errors | grep -q in_main
}

@test "a page has the sources that the run's owner can read, and no others" {
	printf 'PUBLIC_LINE_%s\n' 1 2 3 4 5 6 >public.py
	install -m 644 private/secret.py private/behind.py
	install -m 640 private/secret.py group.py
	"${AS_USER[@]}" ln -s ../private/secret.py home/link.py
	chmod 644 public.py
	touch -d '1 hour ago' ./*.py private/*
	record_as_user /usr/bin/python3 -Sc 'import sys
kept = []
for name in sys.argv[1:]:
    exec(compile("\n\nkept.append(bytearray(b\"x\") * 9000000)", name, "exec"))' \
		"$TOP"/{public.py,group.py,home/link.py,private/secret.py,private/behind.py} behind.py
	(cd private && dmprof report -o ../page.html ../home/run)
	assert_contains "$(report_data page.html)" PUBLIC_LINE_3
	assert_lacks "$(report_data page.html)" PRIVATE_LINE
}

@test "a link in place of a run's file leads only where its maker can go" {
	record_as_user ./start plain
	local file link
	for file in home/run/*.{maps,status,0001.names,0001.buckets}; do
		mv "$file" saved
		for link in "${AS_USER[*]} ln -s" ln; do
			$link "$TOP/private/secret.py" "$file"
			run -1 dmprof summary home/run
			assert_contains "$output" "$file: Permission denied"
			rm "$file"
		done
		mv saved "$file"
	done
	mv "$file" home/moved
	"${AS_USER[@]}" ln -s ../moved "$file"
	has_names home/run
}

@test "a user's link leads to that user's run, and not to root's" {
	record_as_user ./start plain
	dmprof record -q -o run -- ./start plain
	"${AS_USER[@]}" ln -s run home/current
	has_names home/current
	ln -sfn ../run home/current
	has_names home/current
	rm run/*.symbols*
	chown -h 65534 home/current
	run -1 dmprof summary home/current
	assert_contains "$output" "Permission denied"
	has_files 0 'run/*.symbols'
}

@test "a binary that the run's owner cannot read lends no names, unless root offers it" {
	record_as_user ./start plain
	chmod 700 start
	run -1 has_names home/run
	assert_contains "$(<errors)" "start: the run's owner may not read it"
	cp start private
	has_names --debug-dir private home/run
}

@test "root's own run has the names of a root-only binary, in a user's folder and in uid-N too" {
	mv start private
	dmprof record -q -o home/run -- private/start plain
	has_names home/run
	mkdir -m 700 run
	install -d -o 65534 -m 700 run/uid-65534
	rm home/run/*.symbols*
	install -o 65534 -m 600 home/run/* run/uid-65534
	has_names run
	# A user can make such a subfolder too.
	rm run/*/*.symbols*
	chown 65534 run
	run -1 has_names run
}

@test "what root thins stays its owner's" {
	record_as_user ./costly soak 50 >/dev/null
	dmprof record -q --max-disk 1M -o home/run -- true
	has_files 1 'home/run/costly.*.thinned'
	assert_equal "$(stat -c %u home/run/costly.*.{names,stacks,buckets} | sort -u)" 65534
}
