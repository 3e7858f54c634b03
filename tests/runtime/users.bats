#!/usr/bin/env bats
# Processes that become another user are recorded, in a folder that others still cannot write to.

load ../common
load common
load measure

setup() {
	[ "$(id -u)" -eq 0 ] || skip "only root can change its user"
	cd "$BATS_TEST_TMPDIR" || return
	echo '{"limits": {"total": "1G"}}' >budget.json
}

assert_closed_to_others() {
	assert_equal "$(find run -perm /077)" ""
}

@test "nginx, started as root, has every worker recorded" {
	cat >nginx.conf <<-END
		user nobody nogroup;
		worker_processes 3;
		daemon off;
		pid $PWD/nginx.pid;
		events {}
		http { access_log off; server { listen unix:$PWD/socket; return 200 "served"; } }
	END
	in_time dmprof record -q -o run -- /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf" 2>errors 3>&- &
	wait_until curl -sf --unix-socket socket http://localhost/
	wait_until test -s nginx.pid
	PID=$(<nginx.pid)
	wait_until has_files 3 'run/uid-65534/*.0001.heap'
	workers=$(pgrep -P "$PID" | xargs)
	assert_contains "$(dmprof ctl "${workers%% *}" dump)" /run/uid-65534/nginx.
	kill -QUIT "$PID"
	wait $!
	assert_equal "$(<errors)" ""
	assert_equal "$(dmprof summary --json run | jq -c '[.processes[].ending]')" '["exit","exit","exit","exit"]'
	for worker in $workers; do
		assert_between "$(figure resident kind heap --process "$worker" run)" 100000 $((5 * MIB))
	done
	check_dumps run/uid-65534
	assert_closed_to_others
	dmprof check budget.json run
}

@test "a process that has dumped as root takes its run along" {
	run -0 in_time dmprof record -q -o run -- "$PROGRAMS/surroundings" drop-privileges
	assert_equal "$output" "drop-privileges: done"
	assert_equal "$(ls run)" uid-65534
	assert_heap afterwards 1 $((4 * MIB))
	check_dumps run/uid-65534
	assert_closed_to_others
}

# shellcheck disable=SC2030 # teardown runs in the same shell as the test.
@test "with no thread, it goes on if a path leads to the folder, and otherwise stops with a dump" {
	OPEN_FOLDER=$(mktemp -d /tmp/dmprof-test.XXXXXX)
	chmod 755 "$OPEN_FOLDER"
	run -0 in_time dmprof record -q --no-thread -o "$OPEN_FOLDER/run" -- "$PROGRAMS/surroundings" drop-privileges
	assert_heap afterwards 1 $((4 * MIB)) --at last "$OPEN_FOLDER/run"
	assert_equal "$(find "$OPEN_FOLDER/run" -perm /066)" ""

	mkdir -m 700 closed
	run -0 --separate-stderr in_time dmprof record -q --no-thread -o closed/run -- "$PROGRAMS/surroundings" drop-privileges
	assert_equal "$output" "drop-privileges: done"
	assert_contains "${stderr-}" "without a thread dmprof cannot reach the folder"
	assert_equal "$(dmprof summary --json closed/run 2>/dev/null | jq -r .ending)" stopped
}

# Makes LIBRARY a copy that any user can load.
share_library() {
	LIBRARY=$(mktemp /tmp/libdmprof.XXXXXX)
	install -m 644 "$RUNTIME" "$LIBRARY"
}

# shellcheck disable=SC2031
teardown() {
	[ -z "${LIBRARY:-}" ] || rm "$LIBRARY"
	[ -z "${OPEN_FOLDER:-}" ] || rm -r "$OPEN_FOLDER"
	[ ! -s nginx.pid ] || kill "$(<nginx.pid)"
}

@test "the programs that such a process runs are recorded too" {
	share_library
	run -0 in_time env LD_PRELOAD="$LIBRARY" DMPROF_OUTPUT=run \
		setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'echo one | cat'
	assert_equal "$output" one
	assert_equal "$(dmprof summary --json --process cat run | jq -r .ending)" exit
	dmprof check budget.json run
	assert_closed_to_others
}

@test "such a process hands the folder on however it runs a program" {
	share_library
	cat >service.py <<-'END'
		import os, subprocess
		os.setuid(65534)
		subprocess.run(["/bin/cat", "/dev/null"], close_fds=True, cwd="/")
		os.system("exec /bin/ls /dev/null")
		os.waitpid(os.posix_spawn("/bin/head", ["head", "/dev/null"], os.environ), 0)
	END
	in_time env LD_PRELOAD="$LIBRARY" DMPROF_OUTPUT=run /usr/bin/python3 service.py
	assert_equal "$(meta Reason run/uid-65534/{cat,ls,head}.*.heap | grep -c exit)" 3
}

@test "a child that cannot load the library is listed as stopped, hears nothing of it, and no budget passes" {
	share_library
	chmod 600 "$LIBRARY"
	cat >service.py <<-'END'
		import os, subprocess
		os.setuid(65534)
		subprocess.run(["/bin/cat", "/dev/null"], cwd="/")
		os.system("true")
	END
	run -0 in_time env LD_PRELOAD="$LIBRARY" DMPROF_OUTPUT=run /usr/bin/python3 service.py
	assert_equal "$output" ""
	assert_equal "$(dmprof summary --json run | jq -c '[.processes[].ending] | sort')" '["exit","stopped"]'
	run -1 dmprof check budget.json run
}
