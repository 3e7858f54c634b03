#!/usr/bin/env bats
# Go's heap profiles, others in profile.proto, and dmprof's own export.
# shellcheck disable=SC2154 # run sets $stderr.

load ../../common

GO_SOURCE=$SOURCE/tests/cli/foreign/cache.go

# The program is deleted, so every name below comes from a profile.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	GOCACHE=$PWD/go-cache go build -o cache "$GO_SOURCE"
	./cache
	rm cache
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/*.{gz,txt} .
}

# usage: go_top ARGUMENT...
go_top() {
	go tool pprof -top -unit=B -nodefraction=0 -symbolize=none "$@"
}

# usage: go_total ARGUMENT...
go_total() {
	go_top "$@" | sed -nE 's/.* of ([0-9]+)B total$/\1/p'
}

# usage: go_flat FUNCTION ARGUMENT...
go_flat() {
	go_top "${@:2}" | awk -v name="$1" '$6 == name { printf "%d\n", $1 }'
}

# usage: bytes_of DIMENSION NAME FILE
bytes_of() {
	dmprof summary --json --by "$1" "$3" |
		jq --arg name "$2" '[.rows[] | select(.name == $name).resident] | add'
}

@test "a Go heap profile has go tool pprof's total, functions and lines" {
	line=$(grep -n '// in newEntry$' "$GO_SOURCE" | cut -d: -f1)
	entry_bytes=$(go_flat main.newEntry after.pb.gz)
	assert_between "$entry_bytes" 30000000 90000000
	gunzip -k after.pb.gz
	for file in after.pb.gz after.pb after.txt; do
		assert_equal "$(dmprof summary --json $file | jq -c '[.total, .profiler, .residency, .sample]')" \
			"[$(go_total $file),\"Go\",false,524288]"
		assert_equal "$(bytes_of function main.newEntry $file)" "$entry_bytes"
		assert_equal "$(bytes_of source "$GO_SOURCE:$line" $file)" "$entry_bytes"
		assert_contains "$(dmprof export folded $file)" "main.main;main.(*Cache).Put;main.newEntry "
	done
	run -0 --separate-stderr dmprof summary after.pb.gz
	assert_contains "$output" main.newEntry
	[[ $stderr != *warning* ]]
	assert_equal "$(find . -name '*.symbols*')" ""
}

@test "Go's text reads the same in the forms that people save" {
	dmprof export folded after.txt >expected
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/.*/\n&\n \t/' 's/\t+/  /g' 's/0x[0-9a-f]+/\U&/g'; do
		sed -E "$edit" after.txt >saved.txt
		dmprof export folded saved.txt | diff -u expected -
	done
	head -n 3 after.txt >cut.txt
	assert_contains "$(dmprof summary --json cut.txt | jq -r .trouble)" "lists the stacks of only"
}

@test "Go profiles work in diff, report and export" {
	gained=$(($(go_flat main.newEntry after.pb.gz) - $(go_flat main.newEntry before.pb.gz)))
	assert_equal "$(dmprof diff --json --by function before.pb.gz after.pb.gz |
		jq -c '.rows[0] | [.name, .resident]')" "[\"main.newEntry\",$gained]"

	dmprof report -o page.html after.pb.gz
	timeout 300 node "$SOURCE/tests/cli/foreign/page.mjs" go page.html after.pb.gz 3>&-

	assert_equal "$(dmprof export folded --value allocated after.pb.gz |
		awk '/;main.churn / { sum += $NF } END { print sum }')" \
		"$(go_flat main.churn -sample_index=alloc_space after.pb.gz)"
}

@test "profiles of other things than live memory are refused by what they hold" {
	run -1 dmprof summary goroutines.pb.gz
	assert_contains "$output" "does not count live memory, but goroutine (count)"
	run -1 dmprof summary goroutines.txt
	assert_contains "$output" "this is a Go profile of goroutines"
	go tool pprof -proto -symbolize=none -base after.pb.gz before.pb.gz >change.pb.gz
	run -1 dmprof summary change.pb.gz
	assert_contains "$output" "change.pb.gz: the profile has negative sizes"
	run -1 dmprof summary second.pb.gz
	assert_contains "$output" "second.pb.gz: the profile is the change over "
}

@test "a profile with addresses alone is named from its binaries" {
	gcc -g -o hoard "$SOURCE/tests/cli/foreign/hoard.c"
	HEAPPROFILE=hoard LD_PRELOAD=libtcmalloc.so.4 ./hoard
	go tool pprof -proto -symbolize=none hoard.0001.heap >bare.pb.gz
	assert_equal "$(dmprof summary --json bare.pb.gz | jq .total)" "$(go_total bare.pb.gz)"
	assert_equal "$(bytes_of function keep_small bare.pb.gz)" 4000000
}

# usage: encode FILE <TEXT
encode() {
	protoc --proto_path="$SOURCE/src/format" --encode=pprof.Profile pprof.proto >"$1"
}

# tcmalloc gives a segment's exact bounds and its build id, and no names.
@test "a profile laid out as tcmalloc's" {
	gcc -g -o hoard "$SOURCE/tests/cli/foreign/hoard.c"
	read -r _ offset start _ _ size _ < <(readelf -lW hoard | grep 'LOAD.* R E ')
	base=$((0x550000000000))
	encode heapz.pb <<-END
		string_table: ["", "objects", "count", "space", "bytes", "/gone/hoard",
			"$(readelf -n hoard | sed -n 's/.*Build ID: //p')"]
		sample_type { type: 1 unit: 2 } sample_type { type: 3 unit: 4 }
		mapping { id: 1 memory_start: $((base + start)) memory_limit: $((base + start + size))
			file_offset: $offset filename: 5 build_id: 6 }
		location { id: 7 mapping_id: 1 address: $((base + 0x$(nm hoard | sed -n 's/ . keep_small//p'))) }
		sample { location_id: 7 value: [3, 3000] }
	END
	assert_equal "$(go_total heapz.pb)" 3000
	mkdir -p root/gone
	mv hoard root/gone
	assert_equal "$(dmprof export folded --sysroot root heapz.pb)" "keep_small 3000"
}

@test "a profile that refers to what it lacks is refused" {
	head='string_table: ["", "space", "bytes"] sample_type { type: 1 unit: 2 }'
	while IFS='|' read -r text cause; do
		encode bad.pb <<<"$head $text"
		run -1 dmprof summary bad.pb
		assert_equal "$output" "dmprof: bad.pb: the profile is damaged: $cause"
	done <<-END
		sample { location_id: 9 value: 1 }|it has no location with the id 9
		location { id: 1 line { function_id: 4 } }|it has no function with the id 4
		sample { value: [1, 2] }|a sample has 2 values for 1 types
		function { id: 1 name: 3 }|it refers to a string that it lacks
	END
}

# usage: rows_of DIMENSIONS RUN
rows_of() {
	dmprof summary --json --by "$1" "$2" |
		jq '[.total, .residency, (.rows[] | [.name, .resident, .virtual, .blocks])]'
}

@test "our own export reads back as the run that it came from" {
	cp -R "$SOURCE/tests/fixtures/released/1/run" released
	chmod -R u+w released
	g++ -O2 -g "$SOURCE/tests/cli/symbols/nested.cpp" -o program
	dmprof record -q --thread-names -o recorded -- ./program
	for origin in released recorded; do
		dmprof export pprof -o own.pb.gz $origin
		dmprof export pprof $origin >piped.pb
		for by in kind function source module thread context pool; do
			diff -u <(rows_of $by $origin) <(rows_of $by own.pb.gz)
		done
		diff -u <(rows_of kind $origin) <(rows_of kind piped.pb)
		diff -u <(dmprof export folded --value allocated $origin | sort) \
			<(dmprof export folded --value allocated own.pb.gz | sort)
	done
}
