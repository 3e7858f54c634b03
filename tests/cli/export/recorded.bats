#!/usr/bin/env bats
# Exports of real recordings, opened in their real readers.

load ../../common
load common

MIB=$((1024 * 1024))

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -O1 -g -pthread -I"$SOURCE/src" -o stages "$SOURCE/tests/cli/export/stages.c"
	dmprof record -q -o run --interval 0 --thread-names -- ./stages
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -Rp "$BATS_FILE_TMPDIR/run" .
}

# The heap's bytes and blocks at the peak and at the end, as summary gives them.
# usage: heap_at_peak_and_end RUN
heap_at_peak_and_end() {
	local at
	for at in peak last; do
		dmprof summary --json --at $at "$1" |
			jq '[.rows[] | select(.name == "heap")][0] | .virtual // 0, .blocks // 0'
	done | paste -sd ' '
}

# A column of the last dump's SPANS, in nanoseconds.
# usage: span_time LABEL 3|4|5   (total, running, waiting)
span_time() {
	local dumps=(run/*.heap) context
	context=$(awk -v name="$1" '$1 == "label" && $3 == name { label = $2 }
		$1 == "context" && $5 == label { print $2 }' run/*.names)
	sed -n '/^SPANS:/,/^WAITS:/p' "${dumps[-1]}" | awk -v id="$context" -v column="$2" '$1 == id { print $column }'
}

@test "a program with a pool has summary's totals in every format" {
	# Rows that came to too much would be scaled, and would then add up all the same.
	assert_equal "$(dmprof summary --json run | jq -c '[.coverage, .scale]')" '["exact",null]'
	assert_totals_agree run
	for value in virtual blocks; do
		total=$(summary_total $value run)
		assert_equal "$(folded_total --value $value run)" "$total"
		assert_equal "$(pprof_total --value $value run)" "$total"
	done
	assert_agree "$(perfetto_total run)" "$(dump_totals run)"
	assert_agree "$(dhat_total run | cut -d ' ' -f 3-)" "$(heap_at_peak_and_end run)"
}

@test "sqlite, exact and sampled" {
	for sample in 0 64K; do
		rm -r run
		dmprof record -q -o run --interval 0 --sample $sample -- sqlite3 :memory: \
			'create table t as select randomblob(1000) from generate_series(1, 20000)'
		assert_totals_agree run
		assert_contains "$(<top)" sqlite3_step
		assert_agree "$(perfetto_total run)" "$(dump_totals run)"
		assert_equal "$(dhat_total run)" \
			"$(folded_total --value allocated run) $(jq '[.pps[].tbk] | add' dhat.json) $(heap_at_peak_and_end run)"
	done
	assert_contains "$(<graph.svg)" "estimated from samples"
}

@test "a snapshot has its totals, and no blocks" {
	sleep 60 3>&- &
	run dmprof snapshot -o still $!
	kill $!
	assert_equal "$status" 0
	assert_totals_agree still
	assert_agree "$(perfetto_total still)" "$(dump_totals still)"
	for arguments in dhat "folded --value allocated" "svg --value blocks"; do
		# shellcheck disable=SC2086 # They are several words.
		run -1 dmprof export $arguments still
		assert_equal "${output#*.heap: }" "no blocks were recorded, as in a snapshot or a paused run"
	done
}

@test "pprof has inlined frames, lines and labels" {
	dmprof export pprof -o profile.gz run
	line=$(grep -n 'the tests look for' "$SOURCE/tests/cli/export/stages.c" | cut -d : -f 1)
	pprof_read -unit=B -lines -sample_index=virtual -tagfocus=kind=^heap$ -focus=keep_for_the_peak profile.gz
	grep -E "^ *$((40 * MIB))B .* fill .*stages.c:$line \(inline\)$" top
	for tag in pool=nodes:100000 'context=^load$':$((3 * MIB)); do
		pprof_read -unit=B -sample_index=virtual -tagfocus="${tag%:*}" -tagignore=kind=slack profile.gz
		assert_contains "$(<top)" "accounting for ${tag#*:}B,"
	done
	pprof_read -sample_index=allocations -focus=keep_nothing profile.gz
	assert_contains "$(<top)" "accounting for 1000,"
	assert_contains "$(go tool pprof -tags profile.gz)" "thread: Total"
}

@test "allocated counts stacks with nothing live, to the last dump or the chosen one" {
	total=$(folded_total --value allocated run)
	assert_equal "$(sum_of ';main;keep_nothing;fill ' <stacks.folded)" 100000
	assert_equal "$(sum_of ';main;carve_nodes' <stacks.folded)" $((MIB + 100000))
	assert_equal "$(pprof_total --value allocated run)" "$total"
	assert_equal "$(dhat_total run | cut -d ' ' -f 1)" "$total"
	assert_agree "$(dhat_total --min 1M run)" "$(dhat_total run)"

	# usage: point FUNCTION
	point() {
		jq -r --arg name "$1 " '.ftbl as $frames | .pps[] | select($frames[.fs[1] // 0] | startswith($name))
			| "\(.tb) \(.tbk) \(.gb) \(.eb) \(.mb) \(.tl > 0)"' dhat.json
	}
	assert_equal "$(point keep_nothing)" "100000 1000 0 0 0 false"
	assert_equal "$(point keep_for_the_peak)" "$((40 * MIB)) 1 $((40 * MIB)) 0 $((40 * MIB)) true"
	dhat_total --at peak run
	assert_equal "$(point keep_for_the_peak | cut -d ' ' -f 4)" $((40 * MIB))
}

@test "a component that was never live has its allocations" {
	# shellcheck disable=SC2016 # The $1 is the policy's.
	echo '{"version": "DMPROF_POLICY_1", "rules": [{"name": "in-$1", "any-function": "keep_(.*)"}]}' >keep.json
	assert_equal "$(folded_total -p keep.json -c in-nothing --value allocated run)" 100000
	assert_equal "$(dhat_total -p keep.json -c in-nothing run)" "100000 1000 0 0 0 0"
	assert_equal "$(dhat_total -p keep.json -c '[binary]' run)" "0 0 0 0 0 0"
	assert_equal "$(jq -c .pps dhat.json)" "[]"
}

@test "a span's time holds its spans', and a task's comes on top" {
	column=3
	for value in time running waiting; do
		total=$(($(span_time load $column) + $(span_time fetch $column)))
		assert_equal "$(folded_total --value $value run)" $total
		assert_agree "$(sum_of '^load;fetch[; ]' <stacks.folded)" "$(span_time fetch $column)"
		assert_agree "$(sum_of '^load;fetch;decode ' <stacks.folded)" "$(span_time decode $column)"
		assert_agree "$(sum_of '^load(;parse)? ' <stacks.folded)" "$(span_time load $column)"
		assert_equal "$(svg_total --value $value run)" $total
		assert_equal "$(pprof_total --value $value run)" $total
		column=$((column + 1))
	done
	[ "$(span_time decode 5)" -ge 30000000 ]
	assert_equal "$(dmprof export folded --value waiting --min 1000s run)" "[others] $total"
}

@test "Perfetto has slices that nest, checkpoints, and what its importer relies on" {
	perfetto_read run
	assert_equal "$(jq -r '[.[].track_event[0] | values | select(.type != ["COUNTER"])]
		| group_by(.track_uuid) | map(map(.name[0] // "end") | join(" ")) | sort | join(", ")' trace.json)" \
		"fetch decode end end fetch decode end end, full, load parse end end"
	assert_agree "$(perfetto_counter RSS)" "$(sed -n 's/^Rss: //p' run/*.heap | paste -sd ' ')"
	jq -e '(.[0] | .sequence_flags == [1] and [.clock_snapshot[0].clocks[].clock_id[0]] == [4, 6])
		and all(.trusted_packet_sequence_id == [1])
		and ([.[].profile_packet[0] | values | .index[0]] | . == [range(length)])
		and ([.[].interned_data[0] | values] | [.[].frames[]?.mapping_id[0]] - [.[].mappings[]?.iid[0]] == []
			and [.[].callstacks[]?.frame_ids[]] - [.[].frames[]?.iid[0]] == [])
		and ([.[].profile_packet[0].process_dumps[0].samples[]?] | group_by(.callstack_id)
			| all(.[] | map(.self_allocated), map(.self_freed), map(.alloc_count), map(.free_count); . == sort))
		' trace.json
}
