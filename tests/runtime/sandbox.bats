#!/usr/bin/env bats
# Programs that confine themselves.

load ../common
load common

@test "a seccomp filter that allows only the program's own calls ends the recording, not the program" {
	local how
	for how in prctl syscall libseccomp; do
		rm -rf run
		run -0 --separate-stderr in_time dmprof record -q -o run -- "$PROGRAMS/sandbox" $how
		assert_equal "$output" "$how: done"
		assert_message "recording stopped: the program installs a seccomp filter"
		assert_equal "$(meta Reason "$(last_dumps)")" sandbox
		assert_live before_filter 1 1000
		check_dumps
	done
}

@test "a seccomp filter that kills the program's last thread ends the process" {
	assert_unharmed --status=159 -- "$PROGRAMS/sandbox" instruction
}

@test "a filter that lets the runtime's calls through binds its thread too, and recording goes on" {
	assert_unharmed -- "$PROGRAMS/sandbox" forbid-reboot
	assert_equal "$(meta Reason "$(last_dumps)")" exit
	assert_heap rise_and_fall 1 $((64 * MIB)) run
}

@test "a program that is started under a filter which stopped the recording does not get the library" {
	run -0 --separate-stderr in_time dmprof record -q -o run -- "$PROGRAMS/sandbox" forbid-and-exec
	assert_equal "$output" started
	assert_message "recording stopped: the program installs a seccomp filter"
}

@test "strict mode and PR_SET_TSC, under which reading the clock faults" {
	run -6 --separate-stderr in_time dmprof record -q -o strict -- "$PROGRAMS/sandbox" strict
	assert_unharmed -- "$PROGRAMS/sandbox" no-cycle-counter
}

@test "exec fails for a bad pointer as it would, and works on a very small stack or under a tight limit" {
	assert_unharmed -- "$PROGRAMS/sandbox" odd-execs
	rm -r run
	assert_unharmed -- sh -c '(ulimit -d 1000; /bin/echo data); (ulimit -v 3500; /bin/echo addresses)'
}

@test "a launcher whose child mounts another /proc ends as usual" {
	needs_user_namespace
	unshare -Urpf --mount-proc true || skip "/proc cannot be mounted here"
	assert_unharmed -- unshare -Urpf --mount-proc true
	assert_equal "$(dmprof summary --json run 2>/dev/null | jq -c '[.processes[].ending] | unique')" '["exit"]'
}

@test "a program counts one thread, and then unshares its user namespace through syscall()" {
	needs_user_namespace
	assert_unharmed -- "$PROGRAMS/sandbox" unshare
	assert_live before_filter 1 1000
}

@test "Chromium renders a page" {
	echo '<script>document.write("sum " + new Uint8Array(5 << 20).fill(1).reduce((a, b) => a + b))</script>' >page.html
	local as_root=()
	[ "$(id -u)" -ne 0 ] || as_root=(--no-sandbox)
	run -0 --separate-stderr in_time dmprof record -q -o run -- chromium --headless "${as_root[@]}" \
		--disable-gpu --disable-quic --no-first-run --disable-background-networking \
		--disable-component-update --disable-sync --user-data-dir=empty --dump-dom "file://$PWD/page.html" 3>&-
	assert_contains "$output" "sum 5242880"
	grep -q -- --type=zygote run/*.status
}

@test "children that are built with a sanitizer run, without the library" {
	echo '#include <stdlib.h>
		int main(int count, char **words) { free(malloc(1)); return count + !!getenv("LD_PRELOAD") * 10; }' >small.c
	local build
	for build in 'gcc -fsanitize=address' 'gcc -fsanitize=thread' 'gcc -fsanitize=leak' \
		'gcc -fsanitize=address -static-libasan'; do
		$build -o small small.c
		printf '#!%s option\n' "$PWD/small" >script
		chmod +x script
		rm -rf run
		# TSan cannot place its shadow memory where a kernel randomizes addresses widely.
		assert_unharmed -- setarch -R sh -c './small one; echo $?; ./script one; echo $?'
		assert_equal "$(xargs <recorded.out)" "2 4"
	done
}

@test "a child with musl's loader does not get the library" {
	echo '#include <stdlib.h>
		int main(void) { return !!getenv("LD_PRELOAD"); }' >small.c
	cc -o usual small.c
	ln -s "$(readelf -l usual | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ld-musl-stand-in
	cc -o other -Wl,--dynamic-linker=./ld-musl-stand-in small.c
	run -0 in_time env PATH="$PWD:$PATH" dmprof record -q -o run -- /usr/bin/python3 -c 'import os, subprocess
for name in "usual", "other":
    print(subprocess.call(name), os.spawnlp(os.P_WAIT, name, name), os.waitpid(os.posix_spawnp(name, [name], os.environ), 0)[1] >> 8)'
	assert_equal "$(xargs <<<"$output")" "1 1 1 0 0 0"
}

@test "with --no-thread a program stays alone, and has its peak and its exit dumped" {
	run -99 in_time dmprof record -q -o threaded -- "$PROGRAMS/sandbox" alone
	assert_unharmed --no-thread -- "$PROGRAMS/sandbox" alone
	assert_equal "$(meta Reason run/*.heap | xargs)" "peak exit"
	assert_live rise_and_fall 1 $((64 * MIB)) run/*.0001.heap
	assert_live before_filter 1 1000
	run -2 dmprof record --no-thread --interval 1 -- true
}

@test "a command that has a sanitizer built in, as from go build -race, is refused with the reason" {
	echo 'int main(void) { return 0; }' >small.c
	gcc -fsanitize=address -static-libasan -o small small.c
	run ! dmprof record -o run -- ./small
	assert_contains "$output" "it uses a sanitizer"
}
