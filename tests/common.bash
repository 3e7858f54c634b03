# What every bats file shares. build-aux/run-test sets SOURCE and BUILD.

bats_require_minimum_version 1.5.0
PATH=$BUILD:$PATH
# The tests of Python try each of these versions of Python 3 that is on PATH.
: "${PYTHON_MINORS:=9 10 11 12 13 14 14t 15 15t}"

# Each test starts in an empty folder of its own.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# usage: assert_equal FOUND EXPECTED
assert_equal() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n   found: %s\n' "$2" "$1" >&2
	return 1
}

# usage: assert_between FOUND LOWEST HIGHEST
assert_between() {
	[ "$1" -ge "$2" ] && [ "$1" -le "$3" ] && return
	printf 'expected %s to %s, found %s\n' "$2" "$3" "$1" >&2
	return 1
}

# Puts each paragraph of stdin on one line. dmprof wraps them at 96 columns, and where a line ends
# changes with the length of a pid or a number. A table has runs of spaces, and keeps its lines.
unwrap() {
	awk 'NR > 1 { printf "%s", (/^[^ ]/ && (last $0) !~ /  / && length(last " " $1) > 96 ? " " : "\n") }
		{ printf "%s", last = $0 } END { if (NR) print "" }'
}

# usage: has_part TEXT PART
has_part() {
	[[ $1 == *"$2"* || $(unwrap <<<"$1") == *"$2"* ]]
}

# usage: assert_contains TEXT PART
assert_contains() {
	has_part "$1" "$2" && return
	printf 'expected to find: %s\nin: %s\n' "$2" "$1" >&2
	return 1
}

# The text must not be empty, as it is when the command that was to print it has crashed.
# usage: assert_lacks TEXT PART
assert_lacks() {
	[ -n "$1" ] || { echo "expected some text, without: $2" >&2 && return 1; }
	has_part "$1" "$2" || return 0
	printf 'expected not to find: %s\nin: %s\n' "$2" "$1" >&2
	return 1
}

# A command succeeds, and its output lacks a text.
# usage: assert_never_prints PART COMMAND...
assert_never_prints() {
	local printed
	printed=$("${@:2}") && assert_lacks "$printed" "$1"
}

# Waits up to a minute for a command to succeed.
# usage: wait_until COMMAND...
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@" >/dev/null 2>&1; do
		[ $SECONDS -lt $deadline ] || return
		sleep 0.02
	done
}

# Likewise, and shows why if it never does.
# usage: eventually COMMAND...
eventually() {
	wait_until "$@" || "$@"
}

# Prints the data of a report, which the page holds deflated and in base64. usage: report_data PAGE
report_data() {
	python3 -c 'import base64, re, sys, zlib
for block in re.findall(r"<script type=.text/plain. id=[^>]*>([^<]*)", sys.stdin.read()):
    sys.stdout.buffer.write(zlib.decompress(base64.b64decode(block)))' <"$1"
}
