# The real readers of each export. Each *_total function takes the arguments of dmprof export, less
# the format, and prints the total that the reader finds.

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
DHAT_VIEWER=/usr/libexec/valgrind/dh_view.js

# usage: summary_total resident|virtual|blocks SUMMARY-ARGUMENT...
summary_total() {
	dmprof summary --json "${@:2}" | jq --arg key "$1" '[.rows[][$key]] | add'
}

# usage: summary_row NAME KEY SUMMARY-ARGUMENT...
summary_row() {
	dmprof summary --json "${@:3}" |
		jq -e --arg name "$1" --arg key "$2" '.rows[] | select(.name == $name)[$key]'
}

folded_total() {
	dmprof export folded "$@" >stacks.folded &&
		perl "$FLAMEGRAPH" stacks.folded >folded.svg 2>flamegraph.err && [ ! -s flamegraph.err ] &&
		sed -n 's/.*<title>all (\([0-9,]*\) samples, 100%)<.*/\1/p' folded.svg | tr -d ,
}

svg_total() {
	dmprof export svg -o graph.svg "$@" &&
		xmllint --xpath 'string(//*[@id="frames"]/*[1]/@data-value)' graph.svg
}

# Runs a scenario of flame-graph.mjs in a browser.
# usage: use_graph SCENARIO FILE [FOLDED-FILE]
use_graph() {
	timeout 300 node "$SOURCE/tests/cli/export/flame-graph.mjs" "$@" 3>&-
}

# Keeps pprof's table in "top". Any complaint of pprof's is a failure.
# usage: pprof_read PPROF-ARGUMENT...
pprof_read() {
	go tool pprof -top -nodefraction=0 "$@" >top 2>pprof.err && [ ! -s pprof.err ] &&
		sed -n 's/^Showing nodes .* of \([0-9]*\)[a-zA-Z]* total$/\1/p' top
}

# From a file and through a pipe, which must agree.
pprof_total() {
	local from_file unit=B
	[[ ! $* =~ --value\ (time|running|waiting) ]] || unit=ns
	dmprof export pprof -o profile.gz "$@" && gzip -t profile.gz &&
		from_file=$(pprof_read -unit=$unit profile.gz) &&
		assert_equal "$(dmprof export pprof "$@" | pprof_read -unit=$unit /dev/stdin)" "$from_file" &&
		echo "$from_file"
}

# Prints the bytes and blocks in total, at the peak and at the end. The pages are in dhat.txt.
dhat_total() {
	dmprof export dhat -o dhat.json "$@" &&
		node "$SOURCE/tests/cli/export/dhat-page.js" "$DHAT_VIEWER" dhat.json >dhat.txt &&
		! grep -E 'NaN|undefined|∞' dhat.txt >&2 &&
		sed -En 's/^[│ ]*(Total|At t-gmax|At t-end): +([0-9,]+) bytes .* in ([0-9,]+) blocks.*/\2 \3/p' \
			dhat.txt | sed -n 1,3p | tr -d , | paste -sd ' '
}

# Leaves the packets, as protoc decodes them, in trace.json.
perfetto_read() {
	dmprof export perfetto -o trace "$@" &&
		protoc -I "$SOURCE/src/report/export" --decode=perfetto.Trace perfetto.proto <trace >trace.txt &&
		sed -E 's/^( *)(\w+) \{$/\1["\2", [/; s/^ *\}$/null]],/; s/^ *(\w+): ([A-Z]+)$/["\1", "\2"],/
			s/^ *(\w+): (.*)$/["\1", \2],/; s/\\([0-7]{3})/?/g; s/\\\x27/\x27/g' trace.txt |
		(echo '[' && cat && echo 'null]') | jq '
			def message: map(values) | group_by(.[0]) | map({ key: .[0][0],
				value: map(.[1] | if type == "array" then message else . end) }) | from_entries;
			message.packet' >trace.json
}

# Prints the live bytes of each heap profile, which lists only the stacks that changed.
perfetto_total() {
	perfetto_read "$@" && jq -r '
		[foreach (.[].profile_packet[0].process_dumps[0] | values) as $dump ({};
			reduce $dump.samples[]? as $sample (.;
				.["\($sample.callstack_id)"] = $sample.self_allocated[0] - $sample.self_freed[0]);
			add // 0)] | join(" ")' trace.json
}

# Prints a counter's values, from trace.json.
# usage: perfetto_counter NAME
perfetto_counter() {
	jq -r --arg name "$1" '(.[].track_descriptor[0] | select(.name == [$name]).uuid) as $track
		| [.[].track_event[0] | select(.track_uuid == $track).counter_value[0]] | join(" ")' trace.json
}

# Prints the total of each dump in a folder that holds one process.
# usage: dump_totals FOLDER [GLOB]
dump_totals() {
	local dump
	# shellcheck disable=SC2231 # The glob is meant.
	for dump in "$1"/${2:-*}.heap; do summary_total resident "$dump"; done | paste -sd ' '
}

# Every format that shows one dump has summary's resident total.
# usage: assert_totals_agree ARGUMENT...
assert_totals_agree() {
	local total
	total=$(summary_total resident "$@")
	[ "$total" -gt 0 ] && assert_equal "$(folded_total "$@")" "$total" &&
		assert_equal "$(svg_total "$@")" "$total" && assert_equal "$(pprof_total "$@")" "$total"
}

# Prints the sum of the lines of folded stacks on stdin that match an extended regular expression.
# usage: sum_of PATTERN
sum_of() {
	{ grep -E -- "$1" || true; } | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# assert_equal for the outputs of two commands, which would both be empty if both had failed.
# usage: assert_agree FOUND EXPECTED
assert_agree() {
	assert_equal "$1" "${2:-some output from the second command}"
}
