#!/usr/bin/env bats
# Real programs give the same output and status, and every process's dumps load.

load ../common
load common

# usage: assert_recorded NAME...
assert_recorded() {
	for name; do
		compgen -G "run/$name*.0001.heap" >/dev/null || assert_equal "$(ls run)" "dumps of $name"
	done
}

@test "bash running a pipeline" {
	# shellcheck disable=SC2016
	assert_unharmed --status=1 -- bash -c 'seq 50000 | sort -r | tr 1 x | tail -n 2
		yes | head -n 1; echo "${PIPESTATUS[*]}" $(cat <(echo inner)); false'
	assert_contains "$(<recorded.out)" "141 0 inner"
	assert_recorded bash seq sort tr tail head cat
}

@test "git" {
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
	export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.org,DATE=2020-01-01T00:00:00Z}
	assert_unharmed -- sh -ec 'rm -rf repo; git init -q -b main repo; cd repo; seq 9999 >numbers
		git add numbers; git commit -qm first; git repack -adq; git grep -c 9; git log --stat'
	assert_recorded git
}

@test "make -j with gcc" {
	unset MAKEFLAGS MAKELEVEL
	echo 'int answer(void) { return 42; }' >answer.c
	echo 'int answer(void); int main(void) { return answer() != 42; }' >main.c
	printf 'all: main\n\t./main && cksum main\nmain: main.o answer.o\n' >Makefile
	assert_unharmed -- make -s -B -j 2 CC=gcc
	assert_recorded make gcc cc1 as ld main
}

@test "python3 with multiprocessing" {
	cat >pool.py <<-'END'
		import multiprocessing, time
		def warm_up():
		    # A forked worker that exits at once takes no dump.
		    while time.process_time() < 0.1:
		        pass
		if __name__ == "__main__":
		    for method in "fork", "spawn":
		        pool = multiprocessing.get_context(method).Pool(2, warm_up)
		        print(sum(pool.map(abs, range(-9999, 0))))
		        pool.close()
		        pool.join()
	END
	# The pipe is open until the process that Python leaves behind has ended too.
	assert_unharmed -- bash -o pipefail -c '/usr/bin/python3 pool.py | cat'
	assert_between "$(last_dumps 'python3*' | wc -l)" 6 9
}

@test "node" {
	# shellcheck disable=SC2016
	assert_unharmed -- node -e '
		const zlib = require("zlib"), { execSync } = require("child_process");
		const text = JSON.stringify(Array.from({ length: 1e5 }, (_, i) => ({ i })));
		zlib.gzip(text, (_, packed) => console.log(packed.length, `${execSync("echo child")}`));'
	assert_recorded node sh
}

@test "perl, with a fork, a signal and a new title" {
	# shellcheck disable=SC2016
	assert_unharmed --status=2 -- perl -e '$0 = "title " x 50; $SIG{USR1} = sub { print "signal\n" };
		my %seen = map { $_ => "x" x $_ } 1 .. 2000; kill USR1 => $$;
		if (open my $child, "-|") { print <$child> } else { print scalar keys %seen; exit } exit 2'
	assert_equal "$(last_dumps | wc -l)" 2
}

@test "redis-server with a background save" {
	cat >session <<-'END'
		ask() { env -u LD_PRELOAD redis-cli -s socket "$@"; }
		rm -f dump.rdb
		redis-server --port 0 --unixsocket socket --save '' --logfile log --enable-debug-command yes &
		until ask ping 2>/dev/null; do env -u LD_PRELOAD sleep 0.05; done
		ask debug populate 50000
		ask bgsave
		until [[ $(ask info persistence) == *bgsave_in_progress:0* ]]; do :; done
		ask flushall sync >/dev/null && ask dbsize
		ask shutdown nosave
		wait $!
	END
	assert_unharmed -- bash -e session
	assert_equal "$(grep -c 'Background saving terminated with success' log)" 2
	assert_equal "$(last_dumps 'redis-server.*' | wc -l)" 2
}

@test "Python 3.12 and later do not warn of a thread when they fork, and are still dumped" {
	local python
	python=$(compgen -c python3. | grep -xE 'python3\.(1[2-9]|[2-9][0-9])' | sort -V | while read -r name; do
		"$name" -c 'import sys; print(sys.executable)' 2>/dev/null
	done | tail -n 1)
	[ -n "$python" ] || skip "there is no Python 3.12 or later on PATH"
	cat >forks.py <<-'END'
		import os, time
		for fork in os.fork, lambda: os.forkpty()[0], os.fork:
		    if fork() == 0:
		        os._exit(0)
		    os.wait()
		time.sleep(0.6)
	END
	assert_unharmed --interval 0.05 -- "$python" -W error forks.py
	assert_between "$(meta Reason run/*.heap | grep -c time)" 6 1000
}
