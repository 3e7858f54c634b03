# What the tests of packages share: roots that hold nothing of this machine's, and a program for them.

load ../common

VERSION=$(sed -n 's/^VERSION = //p' "$BUILD/Makefile")
export VERSION

need_root() {
	[ "$(id -u)" -eq 0 ] || skip 'making and entering a root needs root'
}

# Makes a minimal system, with this machine's settings for downloads. usage: make_debian_root SUITE FOLDER
make_debian_root() {
	unshare --mount mmdebstrap --quiet --variant=apt \
		--aptopt="$(apt-config dump Acquire::http Acquire::Check-Valid-Until Acquire::Check-Date)" "$1" "$2"
}

# Runs a command in $ROOT, in its /tmp. The mounts are private, and end with the command.
# usage: in_root [VARIABLE=VALUE...] COMMAND...
in_root() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	unshare --mount sh -c 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
		exec unshare --root="$0" --wd=/tmp /usr/bin/env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin "$@"' \
		"$ROOT" "$@" 3>&-
}

# usage: build_keeper FILE [COMPILER-FLAG...]
build_keeper() {
	cc -g -O0 "${@:2}" -o "$1" "$SOURCE/tests/packages/keeper.c"
}

assert_no_compiler() {
	in_root sh -c '! command -v cc && ! command -v gcc && ! command -v clang'
}

# Reads a summary by function as JSON, and expects exactly what keeper.c keeps.
assert_kept_blocks() {
	local row
	row=$(jq '.rows[] | select(.name == "keep_blocks")')
	assert_equal "$(jq .blocks <<<"$row")" 512
	assert_between "$(jq .resident <<<"$row")" $((32 << 20)) $((33 << 20))
}

# Records /keeper in $ROOT, and reads the run there, with the dmprof that is on its PATH.
assert_records_and_analyzes() {
	in_root dmprof record -o run -- /keeper 2>said
	assert_contains "$(<said)" 'by component: keeper 32.0 MiB'
	in_root dmprof summary --json --by function run | assert_kept_blocks
	assert_contains "$(in_root dmprof summary --by source run)" keeper.c
	assert_equal "$(in_root dmprof json run | jq -c '.policies | keys')" '["l0","l1","l2"]'
	assert_contains "$(in_root dmprof export folded run)" 'main;keep_blocks'
	in_root dmprof report -o run.html run
	assert_contains "$(report_data "$ROOT/tmp/run.html")" keep_blocks
	grep -q '@license .*dygraphs' "$ROOT/tmp/run.html"
}
