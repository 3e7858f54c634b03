# The small runs in tests/fixtures, copied to where a test may change them.

FIXTURES=$SOURCE/tests/fixtures
export DMPROF_POLICY_DIR=$FIXTURES/policies TZ=UTC LC_ALL=C.UTF-8

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -R "$FIXTURES/chromium" "$FIXTURES/format1" .
	chmod -R u+w .
	# The first of these dumps has no time of its own; the second says that it is 90.5 s later.
	touch -d @1345000000 chromium/*.heap
}

# usage: assert_prints EXPECTED-FILE ARGUMENT...
assert_prints() {
	dmprof "${@:2}" >found
	diff -u "$FIXTURES/expected/$1" found
}

# Runs dmprof, which must end with this status, this last line on stderr and nothing on stdout.
# usage: assert_refuses STATUS MESSAGE ARGUMENT...
assert_refuses() {
	local found_status=0
	dmprof "${@:3}" >stdout 2>stderr || found_status=$?
	assert_equal "$(tail -n 1 stderr)" "dmprof: $2" &&
		assert_equal "$found_status" "$1" &&
		assert_equal "$(cat stdout)" ""
}

# Prints one column of the CSV on stdin, without its heading, on one line.
# usage: column_of NAME
column_of() {
	awk -F, -v name="$1" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; next }
		column { printf "%s%s", (NR > 2 ? " " : ""), $column }'
}

# Prints a summary's outermost rows on one line, as NAME=MIB.
# usage: rows_of ARGUMENT...
rows_of() {
	dmprof summary --json "$@" | jq -r '[.rows[] | "\(.name)=\(.resident / 1048576)"] | join(" ")'
}
