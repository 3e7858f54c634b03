# What the tests of Python's heaps share. Load it after common.

load ../../why/why

PROGRAMS=$SOURCE/tests/heap/python
export PROGRAMS

teardown() {
	stop_all
}

# Runs a function for each supported CPython that is on PATH, in a folder of its own.
# usage: for_each_python FUNCTION
for_each_python() {
	local minor count=0
	for minor in $PYTHON_MINORS; do
		# pyenv has a command for each version that is installed, which fails unless it is chosen.
		PYTHON=$("python3.$minor" -c 'import sys; print(sys.executable)' 2>/dev/null) || continue
		echo "with $PYTHON"
		mkdir "$BATS_TEST_TMPDIR/$minor"
		cd "$BATS_TEST_TMPDIR/$minor" || return
		"$1"
		stop_all
		count=$((count + 1))
	done
	[ $count -gt 0 ]
}

# Starts the shop, with its memory held in some ways. usage: start_shop WAY...
start_shop() {
	start "${PYTHON:-/usr/bin/python3}" "$PROGRAMS/run_shop.py" "$@"
}

# The pause is long enough for any machine. usage: read_heap FOLDER
read_heap() {
	dmprof snapshot --heap --max-pause 60 -o "$1" "$PID"
}

# Prints a value of one row. usage: amount_of RUN DIMENSION NAME VALUE
amount_of() {
	dmprof summary --json --by "$2" "$1" |
		jq --arg name "$3" --arg value "$4" '[.rows[] | select(.name == $name) | .[$value]] | add // 0'
}
