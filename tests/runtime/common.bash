# What the tests of the runtime share. Load it after ../common. Recordings go to the folder "run".

PROGRAMS=$BUILD/tests/runtime/programs
RUNTIME=$BUILD/libdmprof.so
MIB=$((1024 * 1024))
IN_TIME=(timeout --signal=KILL "${TEST_SECONDS:-120}")
export PROGRAMS RUNTIME MIB

# Ends a command that hangs, with status 137.
# usage: in_time COMMAND...
in_time() {
	"${IN_TIME[@]}" "$@"
}

# The kernel refuses them in a chroot, and many containers do.
needs_user_namespace() {
	unshare --map-root-user true || skip "user namespaces are not allowed here"
}

# Prints each dump that is not sampled, and yet has more heap and slack than the allocator has pages.
# A reader would scale its rows to fit, after which they add up whatever they were.
# usage: dumps_that_need_scaling DUMP...
dumps_that_need_scaling() {
	awk '$1 == "Coverage:" { is_sampled = $2 == "sampled"; excess = 0 }
	     $1 == "profiled-malloc" { excess += $3 }
	     $5 == "@" && $1 ~ /^[0-9]+$/ { excess += $6 == 1 ? -$2 : $7 }
	     $1 == "END:" && !is_sampled && excess > 0 { print FILENAME, excess }' "$@"
}

# Every dump of every process in a folder loads and has all its buckets, its ledger adds up to its
# total with no scaling, and mustbezero is 0.
# usage: check_dumps [FOLDER]
check_dumps() {
	local first dumps=("${1:-run}"/*.heap) loaded=$BATS_TEST_TMPDIR/loaded.json
	for first in "${1:-run}"/*.0001.heap; do
		dmprof json -p "l0,$SOURCE/tests/runtime/kinds.json" "$first" || return
	done >"$loaded"
	assert_equal "$(jq -rs '
		[.[].policies | .l0 as $classic | del(.l0)[] | . as $ledger
		 | [$classic.snapshots, .snapshots] | transpose[] | .[0] as $rows | .[1] as $kinds
		 | [$kinds[$ledger.legends[] | select(. != "second" and . != "total")]] as $parts
		 | if $rows.mustbezero != 0 then "\($rows.dump_path): mustbezero is not 0"
		   elif $rows["no-bucket"] != 0 then "\($rows.dump_path): buckets are missing"
		   elif ($parts | add) != $rows.total or ($parts | min) < 0
		   then "\($rows.dump_path): the kinds do not add up"
		   else null end]
		| (.[] | values), "\(length) dumps"' "$loaded")" "${#dumps[@]} dumps" &&
		assert_equal "$(dumps_that_need_scaling "${dumps[@]}")" ""
}

# Prints the sum of each process's largest profiler row, in KiB.
profiler_kib() {
	awk '$1 == "RunID:" { run = $2 } $1 == "Profiler:" && $2 > most[run] { most[run] = $2 }
	     END { for (run in most) sum += most[run]; print int(sum / 1024) }' run/*.heap
}

# A summed Pss under dmprof exceeds the one without it by at most 3%, the profiler rows, and SLACK.
# usage: assert_pss_unharmed PLAIN-KIB RECORDED-KIB [SLACK-KIB]
assert_pss_unharmed() {
	assert_between "$2" 0 $((($1 + $(profiler_kib)) * 103 / 100 + ${3:-0}))
}

# Runs a command without dmprof and then with it. Both give that status and the same stdout and
# stderr, which are kept in recorded.out and recorded.err, and check_dumps passes. Where the command
# weighs itself (see programs/weigh.h), as every small program does at its end, its processes' summed
# Pss is compared too.
# usage: assert_unharmed [--status=N] [RECORD-OPTION...] -- COMMAND...
assert_unharmed() {
	local expected=0 plain=0 recorded=0 options=() weights=$BATS_TEST_TMPDIR/weights
	while [ "$1" != -- ]; do
		if [[ $1 == --status=* ]]; then expected=${1#*=}; else options+=("$1"); fi
		shift
	done
	shift
	echo 0 >"$weights"
	PSS_FILE=$weights "${IN_TIME[@]}" "$@" >plain.out 2>plain.err 3>&- || plain=$?
	mv "$weights" "$weights.plain"
	echo 0 >"$weights"
	PSS_FILE=$weights "${IN_TIME[@]}" dmprof record -q -o run "${options[@]}" -- "$@" \
		>recorded.out 2>recorded.err 3>&- || recorded=$?
	assert_equal "$plain $(<plain.err)" "$expected $(<recorded.err)" &&
		assert_equal "$recorded" "$expected" && diff plain.out recorded.out && check_dumps run &&
		assert_pss_unharmed "$(sort -n "$weights.plain" | tail -n 1)" \
			"$(sort -n "$weights" | tail -n 1)" "${PSS_SLACK_KIB:-512}"
}

# Prints a key of a dump's META.
# usage: meta KEY DUMP...
meta() {
	sed -sn "/^GLOBAL_STATS:/,\$d; s/^$1: //p" "${@:2}"
}

# Prints the path of the last dump of each process whose NAME.PID matches a glob.
# usage: last_dumps [GLOB]
last_dumps() {
	local first dumps
	# shellcheck disable=SC2231 # The glob is meant.
	for first in run/${1:-*}.0001.heap; do
		dumps=("${first%.0001.heap}".[0-9]*.heap)
		echo "${dumps[-1]}"
	done
}

# Prints the blocks, virtual bytes and resident bytes of one row of summary --by kind,function;
# "0 0 0" if there is none.
# usage: row_of KIND FUNCTION [SUMMARY-ARGUMENT...]   (default: the last dump in "run")
row_of() {
	local kind=$1 name=$2
	shift 2
	[ $# -gt 0 ] || set -- --at last run
	dmprof summary --json --by kind,function "$@" | jq -r --arg kind "$kind" --arg name "$name" '
		[.rows[] | select(.name == $kind).rows[] | select(.name == $name)][0]
		| "\(.blocks // 0) \(.virtual // 0) \(.resident // 0)"'
}

# A function's live heap is that many blocks and bytes.
# usage: assert_heap FUNCTION BLOCKS BYTES [SUMMARY-ARGUMENT...]
assert_heap() {
	local row
	row=$(row_of heap "$1" "${@:4}")
	assert_equal "$1 ${row% *}" "$1 $2 $3"
}

# The same from the classic rows, for blocks that a C function allocated itself. It reads no debug
# files, and so is several times faster.
# usage: assert_live FUNCTION BLOCKS BYTES [DUMP]   (default: the last in "run")
assert_live() {
	local stacks
	stacks=$(dmprof stacktrace --at last "${4:-run}") || return
	assert_equal "$(awk -v name="$1" '$5 == name { blocks += $3 - $4; bytes += $1 }
		END { print name, blocks + 0, bytes + 0 }' <<<"$stacks")" "$1 $2 $3"
}

# Each process's last dump has the kernel's total, and no mark of trouble.
# usage: assert_kernel_agrees [GLOB]
assert_kernel_agrees() {
	local dump
	while read -r dump; do
		assert_equal "$(meta Total "$dump")$(meta Trouble "$dump")" \
			$(($(meta Rss "$dump") + $(meta Swap "$dump"))) || return
	done < <(last_dumps "$@")
}

# usage: has_files COUNT GLOB
has_files() {
	[ "$(compgen -G "$2" | wc -l)" -eq "$1" ]
}

# In a recording made with DMPROF_CHECK_STACKS=1, libgcc found the same stacks as we did.
assert_stacks_agree() {
	local dumps
	mapfile -t dumps < <(last_dumps)
	assert_equal "$(meta DifferingStacks "${dumps[@]}" | sort -u)" 0 &&
		[ "$(meta CheckedStacks "${dumps[@]}" | sort -n | tail -n 1)" -gt 0 ]
}

# After run --separate-stderr: the runtime said this, and nothing else was said.
# usage: assert_message TEXT
assert_message() {
	assert_equal "$(sed -E 's/^dmprof: [^ ]+\[[0-9]+\]: //' <<<"${stderr-}")" "$1"
}
