#!/usr/bin/env bats
# The heap profiles of gperftools and jemalloc, as those profilers write them.
# shellcheck disable=SC2030,SC2031 # run sets $output.

load ../../common

JEMALLOC=prof:true,prof_final:true,prof_accum:true

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local program=$SOURCE/tests/cli/foreign/hoard.c
	gcc -g -o hoard "$program"
	gcc -g -o linked "$program" -l:libjemalloc_pic.a -lm -lstdc++
	mkdir gperftools mappings jemalloc unsampled static
	HEAPPROFILE=gperftools/hoard HEAP_PROFILE_ALLOCATION_INTERVAL=3000000 \
		LD_PRELOAD=libtcmalloc.so.4 ./hoard
	HEAPPROFILE=mappings/hoard HEAP_PROFILE_MMAP=true LD_PRELOAD=libtcmalloc.so.4 ./hoard
	MALLOC_CONF=$JEMALLOC,prof_prefix:jemalloc/hoard,lg_prof_sample:14,lg_prof_interval:20 \
		LD_PRELOAD=libjemalloc.so.2 ./hoard
	MALLOC_CONF=$JEMALLOC,prof_prefix:unsampled/hoard,lg_prof_sample:0 \
		LD_PRELOAD=libjemalloc.so.2 ./hoard
	MALLOC_CONF=$JEMALLOC,prof_prefix:static/linked,lg_prof_sample:14 ./linked
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -Rp "$BATS_FILE_TMPDIR"/{gperftools,mappings,jemalloc,unsampled,static} .
}

# usage: bytes_of DIMENSION NAME ARGUMENT...
bytes_of() {
	dmprof summary --json --by "$1" "${@:3}" |
		jq --arg name "$2" '[.rows[] | select(.name == $name) | .resident] | add // 0'
}

# usage: assert_same_total VIEWER PROGRAM FILE
assert_same_total() {
	local theirs
	theirs=$("$1" --text --show_bytes "$2" "./$3" | awk '$1 == "Total:" { print $2 }')
	assert_between "$theirs" 1000000 100000000
	assert_between "$(dmprof summary --json "$3" | jq .total)" \
		$((theirs - theirs / 1000)) $((theirs + theirs / 1000))
}

@test "totals are google-pprof's" {
	assert_same_total google-pprof "$BATS_FILE_TMPDIR/hoard" gperftools/hoard.0003.heap
	g++ -o sampled "$SOURCE/tests/cli/foreign/sampled.cpp" -ltcmalloc
	TCMALLOC_SAMPLE_PARAMETER=65536 ./sampled >sampled.txt
	assert_contains "$(head -n 1 sampled.txt)" heap_v2/65536
	assert_same_total google-pprof ./sampled sampled.txt
}

@test "totals are jeprof's" {
	assert_same_total jeprof "$BATS_FILE_TMPDIR/hoard" jemalloc/hoard.*.7.i7.heap
	assert_same_total jeprof "$BATS_FILE_TMPDIR/hoard" unsampled/hoard.*.f.heap
}

@test "a folder is a series, with a peak" {
	assert_equal "$(bytes_of function keep_small gperftools)" 4000000
	assert_between "$(bytes_of function hold_large gperftools)" $((5 << 20)) $((8 << 20))
	assert_equal "$(bytes_of function hold_large --at last gperftools)" 0
	assert_between "$(bytes_of function hold_large jemalloc)" $((7 << 20)) $((8 << 20))
	assert_equal "$(dmprof summary --json --at last jemalloc | jq -r .reason)" exit
	assert_contains "$(dmprof summary --json --at 10 jemalloc | jq -r .dump)" .10.i10.heap
	for folder in gperftools jemalloc; do
		files=("$folder"/*.heap)
		assert_equal "$(dmprof csv -p l1 "$folder" | wc -l)" $((${#files[@]} + 1))
	done
}

@test "the allocator's frames are dropped, or own nothing where it is linked in" {
	assert_contains "$(dmprof stacktrace unsampled)" '4096000 4096000 4000 0 keep_small main '
	assert_between "$(bytes_of function keep_small static)" 3000000 5200000
}

@test "gperftools' mappings are told from blocks, which are not counted twice" {
	assert_equal "$(bytes_of kind heap mappings)" "$(bytes_of kind heap --at last gperftools)"
	assert_equal "$(bytes_of kind mmap mappings)" $((4 << 20))
	assert_equal "$(bytes_of function keep_mapping mappings)" $((4 << 20))
	assert_between "$(bytes_of kind heap-other mappings)" $((8 << 20)) $((20 << 20))
	assert_equal "$(bytes_of kind unknown mappings)" 0
}

@test "l0 adds up, and what was ever allocated can be exported" {
	for folder in gperftools unsampled; do
		assert_equal "$(dmprof json -p l0 $folder | jq -c '[.policies.l0.snapshots[].mustbezero] | unique')" '[0]'
		assert_equal "$(dmprof export folded --value allocated $folder |
			awk '/;hold_large / { sum += $NF } END { print sum }')" $((8 << 20))
		assert_contains "$(dmprof export dhat $folder)" hold_large
	done
}

@test "every command says that there is no residency" {
	run -0 --separate-stderr dmprof summary jemalloc
	assert_contains "$output" 'is from jemalloc, and holds no residency'
	assert_lacks "$output" 'The total is measured'
	assert_equal "$(dmprof summary --json gperftools | jq -c '[.residency, .profiler, .kernel.rss]')" \
		'[false,"gperftools",null]'
	dmprof csv gperftools 2>notes >table
	assert_contains "$(cat notes)" 'profiles from gperftools hold no residency'
}

@test "saved forms read the same" {
	dmprof stacktrace gperftools >expected
	dmprof stacktrace jemalloc >>expected
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/.*/\n&\n \t/' 's/ +/\t/g' 's/$/  /' \
		's/0x[0-9a-f]+/\U&/g' 's/\[ +/[/'; do
		rm -rf 'saved as'
		mkdir 'saved as'
		for file in gperftools/*.heap jemalloc/*.heap; do
			sed -E "$edit" "$file" | head -c -1 >"saved as/v1.2 ${file/\//-}"
		done
		dmprof stacktrace --process 'v1.2 gperftools-hoard' 'saved as' >found
		dmprof stacktrace --process 'v1.2 jemalloc-hoard' 'saved as' >>found
		diff -u expected found
	done
}

@test "a cut last dump is left out with a warning" {
	files=(jemalloc/*.heap)
	sed -i '/MAPPED_LIBRARIES/,$d' jemalloc/*.f.heap
	dmprof csv -p l1 jemalloc >table 2>notes
	assert_equal "$(wc -l <table)" ${#files[@]}
	assert_contains "$(cat notes)" 'the dump is cut: it has no MAPPED_LIBRARIES: line; it is left out'
}

# usage: assert_refuses TEXT MESSAGE
assert_refuses() {
	printf '%b\nMAPPED_LIBRARIES:\n' "$1" >bad.heap
	local found_status=0
	dmprof summary bad.heap >said 2>&1 || found_status=$?
	assert_equal "$found_status $(<said)" "1 dmprof: bad.heap:$2"
}

@test "damage is named" {
	local header='heap profile: 1: 8 [1: 8] @'
	assert_refuses "$header cpu" \
		'1: expected heapprofile, growth, heap/N, heap_v2/N or heapz_v2/N, found "cpu"'
	assert_refuses "$header heapprofile\n1: 8q [1: 8] @ 0x1" '2: expected a size, found "8q"'
	assert_refuses "$header heapprofile\n1: 8 [1: 8 @ 0x1" '2: expected "]", found "@"'
	assert_refuses "$header heapprofile\n1: 8 [1: 8] @ 0xg" '2: expected an address, found "0xg"'
	assert_refuses "$header heapprofile\nMAPPED_LIBRARIES:\nno" \
		'3: expected a range of addresses, found "no"'
	assert_refuses 'heap_v2/x' '1: expected a sampling interval, found "x"'
	assert_refuses 'heap_v2/8\n@ 0x1\n@ 0x2' '3: expected "t*:", found "@"'
	assert_refuses 'heap_v2/8\n@ 0x1' '3: the last stack has no t*: line'
	assert_refuses 'heap_v2/18446744073709551615\n@ 0x1\nt*: 9: 9 [0: 0]' \
		"3: the dump's sizes add up to more than the limit of 1 EiB"
	assert_refuses "heap_v2/8\n@ $(seq -s ' ' 8193)" \
		'2: the stack is deeper than the limit of 8192 frames'
}

@test "rows that gperftools had no room for are reported" {
	sed -i '/^ *4000: /d' gperftools/hoard.0003.heap
	assert_contains "$(dmprof summary --json gperftools/hoard.0003.heap | jq -r .trouble)" \
		'the profile lists the stacks of only'
}

@test "gzipped profiles are a series too" {
	dmprof csv -p l1 jemalloc >expected
	gzip jemalloc/*.heap
	dmprof csv -p l1 jemalloc | diff -u expected -
	assert_equal "$(dmprof summary --json --at last jemalloc | jq -r .reason)" exit
}

@test "gperftools' other headers: heapz_v2, growth, and a warning that sampling is off" {
	g++ -o sampled "$SOURCE/tests/cli/foreign/sampled.cpp" -ltcmalloc
	TCMALLOC_SAMPLE_PARAMETER=65536 ./sampled >sampled.txt
	sed 1s/heap_v2/heapz_v2/ sampled.txt >heapz.txt
	assert_equal "$(bytes_of kind heap heapz.txt)" "$(bytes_of kind heap sampled.txt)"

	./sampled growth >growth.txt
	assert_same_total google-pprof ./sampled growth.txt
	assert_contains "$(dmprof summary --json growth.txt | jq -r .trouble)" "this is a growth profile"

	./sampled >off.txt
	assert_contains "$(dmprof summary --json off.txt | jq -r '"\(.total) \(.trouble)"')" \
		"0 This heap profile does not have any data in it"

	echo '{"limits": {"total": "1G"}}' >budget.json
	dmprof check budget.json heapz.txt
	for file in growth.txt off.txt; do
		run -1 dmprof check budget.json $file
		assert_contains "$output" "give --allow-incomplete"
	done
}

@test "jemalloc's profile with ClickHouse's lines" {
	sed '/^@/ { n; s/$/\n  f: 5000 2000000 2097152 60 0 1/ }' unsampled/*.f.heap >lines.heap
	assert_same_total jeprof "$BATS_FILE_TMPDIR/hoard" lines.heap
	assert_equal "$(bytes_of function keep_small lines.heap)" 4096000
}

@test "a profile that has its symbols before it, as jeprof --raw writes one" {
	printf '%s\n' '--- symbol' binary=/gone '0x0000000000401000 shop::Cart::add(int) const--std::vector<int>::push_back(int&&)' \
		'0x0000000000402000 shop::Iterator::operator--()' '0x0000000000403000 main' --- '--- heap' \
		heap_v2/1 '  t*: 3: 3000000 [0: 0]' '@ 0x401000 0x402001 0x403001' '  t*: 3: 3000000 [0: 0]' \
		MAPPED_LIBRARIES: >raw.heap
	assert_contains "$(jeprof --text --show_bytes ./raw.heap)" "Total: 3000000 B"
	assert_equal "$(dmprof export folded raw.heap)" \
		"main;shop::Iterator::operator--;shop::Cart::add;std::vector::push_back 3000000"
	head -n 2 raw.heap >cut.heap
	run -1 dmprof summary cut.heap
	assert_contains "$output" "cut.heap:2: this output of jeprof --raw is cut"
}

# usage: assert_named FILE FORMAT
assert_named() {
	run -1 dmprof summary "$1"
	assert_contains "$output" "$1: this is $2"
	assert_contains "$output" "; dmprof reads its own and Chromium's dumps, and the heap profiles of"
}

@test "pprof's short memory map names the same functions as the full one" {
	# shellcheck disable=SC2016 # $build is pprof's.
	perl -pe 's/^MAPPED_LIBRARIES:/--- Memory map: ---\n  build=$ENV{BATS_FILE_TMPDIR}/;
		s/^(\w+-\w+) r-xp (\w+) \S+ \d+ +(\S+)/  $1: $3 (\@$2) 0123abcd/ or s/^\w+-\w+ .*\n//;
		s/: \Q$ENV{BATS_FILE_TMPDIR}/: \$build/' gperftools/hoard.0003.heap >short.txt
	# shellcheck disable=SC2016
	grep -F ': $build/hoard (@' short.txt
	dmprof summary --json --by function gperftools/hoard.0003.heap | jq -e .rows >full.json
	dmprof summary --json --by function short.txt | jq .rows | diff full.json -
}

@test "other formats are refused by name" {
	printf '%s\n' '--- heapz 1 ---' 'format = java' 'resolution = bytes' >java.txt
	assert_named java.txt "a Java heap profile"
	valgrind -q --tool=massif --massif-out-file=massif.out true
	assert_named massif.out "a massif profile"
	valgrind -q --tool=dhat --dhat-out-file=dhat.out true
	assert_named dhat.out "a DHAT profile"
	valgrind -q --tool=callgrind --callgrind-out-file=callgrind.out true
	assert_named callgrind.out "a callgrind"
	heaptrack -o tracked /bin/true
	run -1 dmprof summary tracked.*
	assert_contains "$output" heaptrack
	dmprof export folded gperftools >stacks
	assert_named stacks "a list of folded stacks"
	tar -czf run.tar.gz gperftools
	assert_named run.tar.gz "a tar archive"
	assert_named "$BATS_FILE_TMPDIR/hoard" "a program"
	echo hello >unknown
	run -1 dmprof summary unknown
	assert_contains "$output" 'unknown:1: expected "heap profile: DUMP_DEEP_5", found "hello"; dmprof reads'
}
