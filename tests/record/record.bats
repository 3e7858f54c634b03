#!/usr/bin/env bats
# dmprof record stands between a command and its caller unseen.

load ../common
load ../runtime/common

teardown() {
	[ -z "${recorder-}" ] || kill -KILL "$recorder" 2>/dev/null || true
}

# Prints how a command ended, which a shell cannot tell from 128 + N.
# usage: ending_of COMMAND...
ending_of() {
	# shellcheck disable=SC2016
	in_time perl -e 'system @ARGV; print $? & 127 ? "signal " . ($? & 127) : "status " . ($? >> 8)' \
		"$@" 2>/dev/null
}

# Records a program that handles the named signals, and waits for its first dump.
# usage: start_recorder [SIGNAL...]
start_recorder() {
	# shellcheck disable=SC2016
	env --default-signal dmprof record -o run -- perl -e '
		$SIG{$_} = sub { print "got $_[0]\n"; exit 9 } for @ARGV;
		open my $ready, ">", "ready"; sleep 100' "$@" >out 2>errors 3>&- &
	recorder=$!
	wait_until test -e ready
	wait_until compgen -G 'run/*.heap'
}

# usage: assert_recorder_ends STATUS
assert_recorder_ends() {
	local status=0
	wait "$recorder" || status=$?
	recorder=
	assert_equal $status "$1"
}

# usage: assert_refused STATUS MESSAGE-PART RECORD-ARGUMENT...
assert_refused() {
	run "-$1" --separate-stderr in_time dmprof record "${@:3}"
	assert_contains "${stderr-}" "$2"
	assert_equal "$output$(wc -l <<<"${stderr-}")" 1
}

@test "stdin and stdout are the command's, and the summary goes to stderr" {
	head -c 300000 /dev/urandom >input
	in_time dmprof record -o run -- cat <input >output 2>errors
	cmp input output
	assert_contains "$(<errors)" "next: dmprof summary run"
}

@test "arguments, other descriptors and the rest of the environment are the command's" {
	# shellcheck disable=SC2016
	assert_unharmed -- sh -c 'printf "[%s]" "$@"; echo more >&7
		env | grep -v -e ^LD_PRELOAD= -e ^DMPROF_OUTPUT= -e ^_= | sort' \
		sh -q '' 'a b' $'\xff' -- 7>>seventh
	assert_equal "$(<seventh)" $'more\nmore'
	in_time dmprof record -o run -- sh -c 'echo last >&7' 7>seventh
	assert_equal "$(<seventh)" last
}

@test "with -q the command takes our place, so signals need no passing on" {
	dmprof record -q -o run -- "$PROGRAMS/start" plain 3>&- &
	wait $!
	assert_equal "$(meta Pid run/*.0001.heap)" $!
}

@test "the reader of the command's stdout sees it close" {
	in_time sh -c 'dmprof record -o run -- sh -c "exec >&-; until [ -e seen ]; do sleep 0.05; done" |
		{ cat; touch seen; }'
}

@test "descriptors that were closed stay closed" {
	# shellcheck disable=SC2016
	in_time sh -c 'dmprof record -o run -- \
		sh -c "for fd in 0 1 2; do [ ! -e /proc/\$\$/fd/\$fd ] || exit 1; done" <&- >&- 2>&-'
	check_dumps
}

@test "ignored and blocked signals stay so" {
	# From 32 on they are glibc's own, and it takes 33 in any process that has a thread.
	signals=(sed -En 's/^(Sig(Blk|Ign):).*(.{8})$/\1\3/p' /proc/self/status)
	changed=(env --ignore-signal=HUP --ignore-signal=CHLD --block-signal=USR1)
	assert_equal "$("${changed[@]}" dmprof record -o run -- "${signals[@]}")" \
		"$("${changed[@]}" "${signals[@]}")"
}

@test "it ends with the command's status, or of its signal" {
	for status in 0 1 125 143 255; do
		assert_equal "$(ending_of dmprof record -o run -- sh -c "exit $status")" "status $status"
	done
	ulimit -c 0
	for signal in TERM KILL SEGV ABRT PIPE; do
		assert_equal "$(ending_of env --default-signal dmprof record -o run -- sh -c "kill -$signal \$\$")" \
			"signal $(kill -l $signal)"
	done
}

@test "SIGINT, SIGTERM and others reach the command's handlers" {
	for signal in INT TERM HUP USR1; do
		rm -rf run ready
		start_recorder $signal
		kill -$signal "$recorder"
		assert_recorder_ends 9
		assert_equal "$(<out)" "got $signal"
	done
}

@test "what was recorded before a fatal signal is kept, and the command does not outlive us" {
	for signal in INT TERM KILL; do
		rm -rf run ready
		start_recorder
		kill -$signal "$recorder"
		assert_recorder_ends $((128 + $(kill -l $signal)))
		wait_until eval "! grep -q '^State:.[^Z]' /proc/$(meta Pid run/*.0001.heap)/status"
		check_dumps
	done
}

@test "Ctrl-C on a terminal reaches the command once" {
	cat >count.pl <<-'END'
		$SIG{INT} = sub { $count++ };
		open my $ready, ">", "ready";
		select undef, undef, undef, 0.05 until $count;
		select undef, undef, undef, 0.2;
		print "interrupts: $count\n";
	END
	assert_contains "$({ wait_until test -e ready && printf '\3'; } |
		in_time env --default-signal script -qec 'exec dmprof record -o run -- perl count.pl' /dev/null)" \
		"interrupts: 1"
}

@test "a job that is stopped looks so to its shell, and goes on" {
	cat >shell.pl <<-'END'
		use POSIX;
		my $job = fork or do { setpgrp; exec @ARGV };
		waitpid $job, WUNTRACED;
		print "stopped by ", WSTOPSIG(${^CHILD_ERROR_NATIVE}), "; ";
		kill "CONT", -$job;
		waitpid $job, 0;
		print "status ", $? >> 8;
	END
	local target
	# shellcheck disable=SC2016
	for target in 0 '$$'; do
		assert_equal "$(in_time env --default-signal perl shell.pl dmprof record -o run -- \
			sh -c "kill -TSTP $target; exit 6" 2>/dev/null)" "stopped by $(kill -l TSTP); status 6"
	done
}

@test "127 for a command that is not there, 126 for one that cannot run, 125 for our failure" {
	touch plain-file
	assert_refused 127 "no-such-command: No such file or directory" -o run -- no-such-command
	assert_refused 127 "no-such-command: No such file or directory" -q -o run -- no-such-command
	assert_refused 126 "./plain-file: Permission denied" -q -o run -- ./plain-file
	assert_refused 126 "./plain-file: Permission denied" -o run -- ./plain-file
	assert_refused 125 "plain-file/run: Not a directory" -o plain-file/run -- echo ran
	[ ! -e run ]
}

@test "static and foreign programs are refused, also as a script's interpreter" {
	assert_refused 126 "it is statically linked" -o run -- "$PROGRAMS/static"
	cp "$PROGRAMS/static" "$PROGRAMS/start" .
	echo '#!./static' >script
	chmod +x script
	assert_refused 126 "it is statically linked" -o run -- ./script
	# e_machine becomes EM_S390.
	printf '\26' | dd of=start bs=1 seek=18 conv=notrunc status=none
	assert_refused 126 "another architecture" -o run -- ./start
}

@test "a setuid program is refused, and the runtime ignores its variables there" {
	[ "$(id -u)" -eq 0 ] || skip "only root can give a file away"
	cp "$PROGRAMS/linked" "$RUNTIME" .
	chmod 755 . libdmprof.so
	run -0 in_time env DMPROF_OUTPUT=ordinary ./linked
	assert_equal "$output" "secure: 0"
	check_dumps ordinary

	chown 65534 linked
	chmod 4755 linked
	mkdir -m 777 run
	run -0 in_time env DMPROF_OUTPUT=run HEAPPROFILE=run/heap DMPROF_INTERVAL=bad ./linked
	assert_equal "$output$(ls -A run)" "secure: 1"
	assert_refused 126 "it is setuid" -o run -- ./linked
}

@test "output is its owner's alone, whatever the umask" {
	umask 0
	in_time dmprof record -q -o made/run -- "$PROGRAMS/start" plain
	in_time env LD_PRELOAD="$RUNTIME" DMPROF_OUTPUT=made/too/run "$PROGRAMS/start" plain
	dmprof csv made/run >/dev/null
	assert_equal "$(find made -printf '%y %m\n' | sort -u | xargs)" "d 700 f 600"
}

@test "links that are planted under a run's names are not written through" {
	mkdir run
	echo precious >victim
	# shellcheck disable=SC2016
	in_time bash -c 'ln -s ../victim run/start.$$.maps; ln -s ../absent run/start-2.$$.0001.heap
		ln victim run/start-3.$$.0001.buckets
		LD_PRELOAD=$RUNTIME DMPROF_OUTPUT=run exec "$0" plain' "$PROGRAMS/start"
	assert_equal "$(<victim) $(echo *)" "precious run victim"
	assert_heap in_main 1 33333 "$(last_dumps 'start-4.*')"
}

@test "a link that is planted under a later dump's name stops the recording" {
	mkdir run
	echo precious >victim
	# shellcheck disable=SC2016
	run -0 --separate-stderr in_time bash -c 'ln -s ../victim run/surroundings.$$.0002.heap
		LD_PRELOAD=$RUNTIME DMPROF_OUTPUT=run exec "$0" plain' "$PROGRAMS/surroundings"
	assert_message "recording stopped: cannot write to $PWD/run: File exists"
	assert_equal "$(<victim)" precious
}

@test "our own link may lead to the folder" {
	mkdir target
	ln -s target link
	in_time dmprof record -q -o link/run -- "$PROGRAMS/start" plain
	check_dumps target/run
}

@test "another user's link may not, wherever it is in the path" {
	[ "$(id -u)" -eq 0 ] || skip "only root can give a link away"
	mkdir target
	ln -s target link
	chown -h 65534 link
	for folder in link link/ link/. link/run; do
		assert_refused 125 "a link that another user made" -o $folder -- echo ran
		run -0 --separate-stderr in_time env LD_PRELOAD="$RUNTIME" DMPROF_OUTPUT=$folder \
			"$PROGRAMS/start" plain
		assert_contains "${stderr-}" "not recording"
	done
	assert_equal "$(ls -A target)" ""
}
