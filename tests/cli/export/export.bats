#!/usr/bin/env bats
# Exports of the small runs: exact contents, hostile names, refusals and -o.

load ../../common
load ../fixtures
load common

MIB=$((1024 * 1024))
DUMP=format1/server.77.0002.heap

@test "memory with no stack is under its kind, and its module or thread" {
	dmprof export folded $DUMP >found
	diff -u - found <<-EOF
		[binary];server $((4 * MIB))
		[heap-free] $((16 * MIB))
		[profiler] $((2 * MIB))
		[stack];io thread $((MIB / 2))
		[stack];main $((MIB / 2))
		[unknown] $MIB
		main;Arena::extend $((5 * MIB))
		main;Index::map $((2 * MIB))
		main;Node::make $((4 * MIB))
		main;Parser::grow $MIB
		main;Session::open;operator new $((28 * MIB))
	EOF
}

@test "--min folds into the parent and keeps every total" {
	dmprof export folded --min 4M $DUMP >found
	diff -u - found <<-EOF
		[binary];server $((4 * MIB))
		[heap-free] $((16 * MIB))
		[others] $((4 * MIB))
		main $((3 * MIB))
		main;Arena::extend $((5 * MIB))
		main;Node::make $((4 * MIB))
		main;Session::open;operator new $((28 * MIB))
	EOF
	assert_equal "$(pprof_total -p ledger --min 4M $DUMP)" $((64 * MIB))
	assert_lacks "$(<top)" Parser::grow
	assert_agree "$(pprof_read -unit=B -sample_index=virtual profile.gz)" "$(summary_total virtual $DUMP)"
	assert_agree "$(perfetto_total -p ledger --min 20M $DUMP)" "$(dump_totals format1 'server.*')"
	# [others], main, operator new, and Parser::grow, which is large in the first dump alone.
	assert_equal "$(grep -c 'callstacks {' trace.txt)" 4
}

@test "--from leaves out a function's callers, and keeps the other stacks" {
	dmprof export folded $DUMP | sed 's/^main;Session::open/Session::open/' | sort >expected
	dmprof export folded --from Session::open $DUMP | sort | diff -u expected -
	dmprof export folded --from main $DUMP | diff -u <(dmprof export folded $DUMP) -
	assert_refuses 2 "--from goes with folded and svg" export dhat --from main $DUMP
}

@test "-c has the component's row of summary" {
	for component in sessions pool-nodes '[heap-free]'; do
		total=$(summary_row "$component" resident --by component -p ledger $DUMP)
		for format in folded svg pprof; do
			assert_equal "$(${format}_total -p ledger -c "$component" $DUMP)" "$total"
		done
		assert_equal "$(perfetto_total -p ledger -c "$component" $DUMP | cut -d ' ' -f 2)" "$total"
		assert_equal "$(perfetto_counter "$component" | awk '{ print $NF }')" "$total"
	done
	assert_equal "$(svg_total -p ledger -c '[heap-other]' $DUMP)" 0
}

@test "Chromium's dumps have summary's totals" {
	assert_totals_agree -p classic chromium
	assert_agree "$(perfetto_total -p classic chromium)" "$(dump_totals chromium)"
}

@test "a stack at the limit of depth" {
	{ printf '2 malloc' && yes ' 0x401030' | head -n 8192 | tr -d '\n'; } >>chromium/app.01234.0002.buckets
	total=$(summary_total resident chromium)
	assert_equal "$(dmprof export folded chromium | sum_of .)" "$total"
	assert_equal "$(svg_total chromium)" "$total"
	assert_equal "$(pprof_total -p classic chromium)" "$total"
}

# The other tests decode traces with our own schema, which agrees with itself whatever its field
# numbers are. The trace processor of Perfetto v47 loaded expected/format1.perfetto without errors,
# and found its heap profiles, counters, slices and checkpoint. Load any new version of it likewise.
@test "a Perfetto trace has the bytes that the real trace processor accepted" {
	printf '%s\n' 'dmprof events 1' 'checkpoint 1000000000 4096 8192 7 loaded' \
		'slice 77 600000000 900000000 1' 'slice 77 700000000 800000000 2' >format1/server.77.events
	perfetto_read -p ledger $DUMP
	cmp trace "$FIXTURES/expected/format1.perfetto"
	# That pins every field, since the trace uses them all.
	assert_equal "$(comm -13 <(grep -oE '^ *\w+' trace.txt | tr -d ' ' | sort -u) \
		<(sed -En 's/^ *(optional|required|repeated) \w+ (\w+) =.*/\2/p' \
			"$SOURCE/src/report/export/perfetto.proto" | sort -u))" ""
}

@test "hostile names stay text" {
	long=$(head -c 100000 /dev/zero | tr '\0' w)
	written='</script><script>x()</script>]]>&\x22'\''a;b\x0ac\x0d\x1b\xff\xef\xbf\xbf'
	shown='</script><script>x()</script>]]>&"'\''a;b\x0ac\x0d\x1b\xff\xef\xbf\xbf'
	sed -i '/^END:/i SPANS:\n1 1 900 600 300 900 900 0 0\n2 1 400 400 0 400 400 0 0' $DUMP
	printf '%s\n' 'dmprof names 1' 'module 400000 800000 0 - /opt/server/bin/server' \
		'frame 4000000000000010 [allocator]' 'frame 4000000000000020 [profiler]' \
		"frame 4000000000000030 function$written$long 2" "label 1 thread$written$long" \
		"label 2 task$written" "label 3 span$written$long 3.5" 'context 1 0 task 2' \
		'context 2 1 span 3' 'bucket 4 1 2 0' end >format1/server.77.0001.names
	sed -i 's/^4 malloc 0x401030/4 malloc 0x4000000000000030/' format1/server.77.0001.buckets
	sed -i 's/io\\x20thread$/<\/title>;\\x0a\\xff 7/' $DUMP
	printf '%s\n' 'dmprof stacks 1' 'n 1 0 401050' 's 4 1 malloc' 'a 4 4 8000000' end >format1/server.77.0001.stacks
	printf '%s\n' 'dmprof events 1' 'slice 77 10 20 2' "checkpoint 5 0 0 0 mark$written" >format1/server.77.events
	# shellcheck disable=SC2016 # The $1 is the policy's.
	echo '{"version": "DMPROF_POLICY_1", "rules": [{"name": "of-$1", "thread": "(?s)(thread.*)"}]}' >named.json

	assert_totals_agree -p named.json $DUMP
	assert_equal "$(wc -l <stacks.folded)" 11
	grep -qxF "main;function${shown//;/\\x3b}${long}_2 $MIB" stacks.folded
	assert_contains "$(xmllint --xpath 'string(//*[@id="frames"])' graph.svg)" "function${shown}www"
	use_graph hostile graph.svg
	grep -qF "function$shown$long 2" top
	go tool pprof -tags profile.gz >tags
	# grep would take a minute, where other long runs of w come before the one that matches.
	assert_contains "$(<tags)" "thread$shown$long"
	assert_contains "$(<tags)" "task$shown/span$shown$long 3.5"
	grep -qF "of-thread${shown%%\\xff*}" tags

	component=$(dmprof summary --json --by component -p named.json $DUMP | jq -r '.rows[].name | select(startswith("of-thread"))')
	assert_equal "$(svg_total -p named.json -c "$component" $DUMP)" $MIB
	assert_contains "$(xmllint --xpath 'string(//*[@id="heading"])' graph.svg)" "of-thread</script>"

	for format in folded svg pprof; do
		assert_equal "$(${format}_total --value time $DUMP)" 900
	done
	assert_equal "$(sum_of '^task[^;]*;span[^;]*w_3.5 ' <stacks.folded)" 400

	assert_agree "$(dhat_total $DUMP | cut -d ' ' -f 5)" "$(summary_row heap virtual $DUMP)"
	grep -qF "function$shown$long 2" dhat.txt

	assert_agree "$(perfetto_total -p named.json $DUMP)" "$(dump_totals format1 'server.*')"
	jq -r '.. | strings' trace.json >texts
	grep -qxF "function$shown$long 2" texts
	grep -qxF "span$shown$long 3.5" texts
	grep -qxF "mark$shown" texts
	grep -qF "of-thread${shown%%\\xff*}" texts
}

@test "what a run does not hold is refused" {
	assert_refuses 1 "chromium/app.01234.0002.heap: Chromium's dumps do not hold the bytes ever allocated" \
		export dhat chromium
	assert_refuses 1 "$DUMP: no .stacks file of this run holds the bytes ever allocated" \
		export pprof -p ledger --value allocated $DUMP
	assert_refuses 1 "$DUMP: no span or task had ended by this dump; a program marks them with dmprof.h" \
		export svg --value time $DUMP
	for format in folded svg pprof perfetto; do
		run -1 dmprof export $format -p ledger -c sesions $DUMP
		assert_contains "$output" 'no component "sesions"; there are '
	done
}

@test "bad arguments are refused" {
	assert_refuses 2 'no format "png"; there are folded, svg, pprof, dhat, perfetto' export png $DUMP
	assert_refuses 2 'perfetto has no value "time"; it has resident, private, proportional, virtual' export perfetto --value time $DUMP
	assert_refuses 2 '--min: expected a size such as 64K, found "5ms"' export svg --min 5ms $DUMP
	assert_refuses 2 '--min: expected a time such as 5ms, found "1M"' export svg --value time --min 1M $DUMP
	assert_refuses 2 'components hold memory, so -c does not go with --value time' export svg --value time -c a $DUMP
	assert_refuses 2 'perfetto holds every dump, so it does not go with --at' export perfetto --at 1 format1
	run -2 script -qec "dmprof export pprof -p ledger $DUMP" /dev/null
	assert_contains "$output" "pprof is not text; give -o FILE, or a pipe"
}

@test "-o makes a private file, and replaces a link instead of following it" {
	echo precious >target
	ln -s target out
	(umask 0 && dmprof export folded -o out $DUMP)
	assert_equal "$(<target) $(stat -c '%F %a' out)" "precious regular file 600"
	assert_equal "$(sum_of . <out)" $((64 * MIB))
}

@test "-o writes to descriptors and pipes" {
	dmprof export folded $DUMP >expected
	for name in - /dev/stdout /dev/fd/1; do
		dmprof export folded -o $name $DUMP | cmp - expected
	done
	mkfifo pipe
	dmprof export folded -o pipe $DUMP 3>&- &
	cmp pipe expected
	wait $!
	[ -p pipe ]
}

@test "a failure leaves the old file, and no other" {
	mkdir place
	echo old >place/out
	assert_refuses 1 "place: Is a directory" export svg -o place $DUMP
	assert_refuses 1 "absent/out: No such file or directory" export svg -o absent/out $DUMP
	run -1 dmprof export dhat -o place/out chromium
	run -1 bash -c "trap '' XFSZ; ulimit -f 2; dmprof export svg -o place/out $DUMP"
	assert_contains "$output" "place/out: File too large"
	run -153 bash -c "ulimit -c 0 -f 2; dmprof export svg -o place/out $DUMP"
	assert_equal "$(ls -A place) $(<place/out)" "out old"

	sed -i 's/^STACKTRACES:/&\nnonsense/' $DUMP
	run -1 --separate-stderr dmprof export perfetto -p ledger format1/server.77.0001.heap
	assert_equal "$output" ""
}
