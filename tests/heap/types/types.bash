# What the tests of types and of waste share.

load ../../common
load ../../runtime/common
load ../../runtime/measure

HERE=$SOURCE/tests/heap/types

teardown() {
	exec 9>&-
}

# Builds ./program. usage: build_cxx g++|clang++ libstdc++|libc++ SOURCE FLAG...
build_cxx() {
	local library=()
	case $1,$2 in
	clang++,libc++) library=(-stdlib=libc++) ;;
	g++,libc++) library=(-nostdinc++ -isystem /usr/include/c++/v1 -nodefaultlibs -lc++ -lc++abi -lm -lc -lgcc_s) ;;
	esac
	echo "built by $*"
	"$1" -std=c++17 -g -o program "$HERE/$3" "${@:4}" "${library[@]}"
}

# Reads the heap of a command that rests into ./run, and ./rows: "PATH<tab>TYPE<tab>BYTES<tab>BLOCKS".
# The command's second line of output is left in $PRINTED. usage: read_resting COMMAND...
read_resting() {
	rm -rf run
	start_resting "$@"
	dmprof snapshot --heap --max-pause 60 "${SNAPSHOT_OPTIONS[@]}" -o run "$PID" >/dev/null 2>errors
	# shellcheck disable=SC2034 # The tests read it.
	PRINTED=$(sed -n 2p ready)
	stop_resting
	assert_equal "$(<errors)" ""
	list_rows run >rows
}

# usage: list_rows RUN [VALUE]
list_rows() {
	dmprof summary --json --value "${2:-virtual}" --by kind,path,type "$1" | jq -r --arg value "${2:-virtual}" \
		'.rows[] | select(.name == "heap").rows[] | .name as $path | .rows[] | [$path, .name, .[$value], .blocks] | @tsv'
}

# A row's bytes are within 5% of these, and it has so many blocks.
# usage: assert_row FILE PATH TYPE BYTES [BLOCKS]
assert_row() {
	local bytes blocks
	read -r bytes blocks < <(awk -F '\t' -v path="$2" -v type="$3" '$1 == path && $2 == type { print $3, $4 }' "$1") ||
		{ echo "no row of $3 at $2 in:" && cat "$1" && return 1; }
	assert_between "$bytes" $(($4 * 95 / 100)) $(($4 * 105 / 100)) && assert_equal "$blocks" "${5:-$blocks}"
}

# Prints a key of the findings of a topic whose text has some words. usage: finding TOPIC WORDS KEY
finding() {
	dmprof why --json run | jq -r --arg topic "$1" --arg words "$2" \
		".findings[] | select(.topic == \$topic and (.text | contains(\$words))) | .$3"
}

# What was saved is within 15% of what was predicted. usage: assert_saved SAVED PREDICTED
assert_saved() {
	echo "saved $1 of a predicted $2"
	assert_between "$2" $((4 * MIB)) $((1024 * MIB)) && assert_between "$1" $(($2 * 85 / 100)) $(($2 * 115 / 100))
}
