#!/usr/bin/env bats
# A run reads the same in every form in which people save and move files.

load ../../common
load ../fixtures

assert_reads_the_same() {
	assert_prints chromium.csv csv chromium
	assert_prints chromium.stacktrace stacktrace chromium
	assert_prints format1.csv csv -p classic,ledger format1
	assert_prints overview.txt summary -p ledger format1
	# The mappings at its end are copied as they were saved.
	dmprof pprof chromium classic | diff -ib - "$FIXTURES/expected/chromium.pprof"
}

# usage: resave COMMAND...
resave() {
	for file in chromium/* format1/*; do
		"$@" <"$file" >resaved
		touch -r "$file" resaved
		mv resaved "$file"
	done
}

@test "CRLF" {
	resave sed 's/$/\r/'
	assert_reads_the_same
	assert_prints chromium.pprof pprof chromium classic
}

@test "a byte order mark" {
	resave sed '1s/^/\xef\xbb\xbf/'
	assert_reads_the_same
}

@test "blank lines and comments" {
	resave sed 's/.*/\n&\n \t\n# a note/'
	assert_reads_the_same
}

@test "tabs" {
	resave sed -E '/CommandLine|io thread|operator new|my picture/!s/ +/\t/g'
	assert_reads_the_same
}

@test "trailing spaces" {
	resave sed 's/$/  /'
	assert_reads_the_same
}

@test "no final line break" {
	resave head -c -1
	assert_reads_the_same
}

@test "upper-case hexadecimal" {
	resave sed -E 's/\b(0x)?[0-9a-f]{6,}\b/\U&/g'
	grep -q 7FFD chromium/app.01234.0002.heap
	assert_reads_the_same
}

@test "sections, keys, lines and columns that a later dmprof might add" {
	sed -i -E 's/^META:/&\nWeather: fine/; s/^REGIONS:/LATER_2:\n1 2 x\n&\nnote x/
		s/^(heap [0-9 ]+)$/\1 9/; s/ @ 4 0 0 [0-9]+ [0-9]+$/& 9/' format1/*.heap
	sed -i 's/^end/colour 1 red\n&/' format1/*.names
	assert_reads_the_same
}

@test "any locale" {
	for locale in C POSIX tr_TR.UTF-8 de_DE.ISO-8859-1; do
		env LC_ALL=$locale dmprof csv chromium | diff - "$FIXTURES/expected/chromium.csv"
	done
}

@test "paths and names with spaces, dots and any script, in any locale" {
	mkdir 'my run.v1.2'
	for file in format1/server.77.*; do
		cp "$file" "my run.v1.2/сервер 3.11.${file#format1/server.}"
	done
	sed -i 's/Session::open/会话::打开/' my*/*.symbols
	assert_contains "$(LC_ALL=C rows_of --by function --process 'сервер 3.11' 'my run.v1.2')" \
		"会话::打开=28 "
	assert_contains "$(LC_ALL=C dmprof stacktrace 'my run.v1.2/сервер 3.11.77.0001.heap')" 会话::打开
}

@test "a dmprof run copied without its mtimes" {
	touch -d @1 format1/*.0002.heap
	assert_prints format1.csv csv -p classic,ledger format1
}

@test "gzipped, wholly or with the plain files kept" {
	gzip -k chromium/* format1/*
	assert_reads_the_same
	assert_prints chromium.stacktrace stacktrace chromium/app.01234.0002.heap.gz
	find chromium format1 -type f ! -name '*.gz' -delete
	assert_reads_the_same
	assert_prints chromium.stacktrace stacktrace chromium/app.01234.0002.heap.gz
	assert_prints chromium.stacktrace stacktrace chromium/app.01234.0002.heap
}

@test "a gzipped recording, with its history and events" {
	cp -R "$SOURCE/tests/fixtures/released/1/run" run
	chmod -R u+w run
	dmprof phases run >expected
	dmprof export folded --value allocated run >>expected
	gzip run/*
	dmprof phases run >found
	dmprof export folded --value allocated run >>found
	diff -u expected found
}

@test "a policy and a budget from a pipe, and sizes in every unit" {
	dmprof csv -p <(cat "$FIXTURES/policies/text.txt") chromium >found
	assert_equal "$(column_of total <found)" "17.00000 19.00000"
	# The program holds 18 MiB at its peak, which is 18,874,368 bytes.
	for size in 18Mi 18MiB 18M 19MB; do
		echo "{\"limits\": {\"total\": \"$size\"}}" | dmprof check -p text /dev/stdin chromium
	done
	run -3 dmprof check -p text <(echo '{"limits": {"total": "18MB"}}') chromium
}
