#!/usr/bin/env bats
# The types and paths of C++ programs.
# shellcheck disable=SC2154 # run sets $stderr.

load types

assert_chat_rows() {
	assert_row rows 'room.members[*].unread' 'std::vector<Message>' $((10000 * 128 * 16)) 10000
	assert_row rows 'room.members[*].client' std::string $((10000 * 1010)) 10000
	assert_row rows room.audits 'std::map<long, Audit>' $((10000 * 248)) 10000
	assert_row rows '[lost]' Call $((10000 * 640))
	list_rows run unused >unused.rows
	assert_row unused.rows 'room.members[*].unread' 'std::vector<Message>' $((10000 * 126 * 16))
	list_rows run duplicate >duplicate.rows
	assert_row duplicate.rows 'room.members[*].client' std::string $((9995 * 1010))
	assert_contains "$(finding lost 'A cycle' text)" "Call::timeout -> Timer::call -> Call."
}

names_fields() {
	for level in -O0 -O2; do
		build_cxx "$1" "$2" chat.cpp $level
		read_resting ./program
		assert_chat_rows
	done
	strip program
	read_resting ./program
	assert_row rows '[lost]' Call $((10000 * 640))
	assert_contains "$(finding lost 'A cycle' text)" "Call -> Timer -> Call."
}

@test "gcc's programs have types and fields, and when stripped their classes" {
	names_fields g++ libstdc++
}

@test "so have clang's" {
	names_fields clang++ libstdc++
}

@test "so have clang's with libc++" {
	names_fields clang++ libc++
}

@test "so have gcc's with libc++" {
	names_fields g++ libc++
}

@test "types are read from every form of debug information" {
	for flags in "-gdwarf-4 -fdebug-types-section" "-gsplit-dwarf" "-gz -static -fno-rtti"; do
		# shellcheck disable=SC2086 # The flags are several words.
		build_cxx g++ libstdc++ chat.cpp -O1 $flags
		read_resting ./program
		assert_chat_rows
	done
	build_cxx g++ libstdc++ chat.cpp -O1
	dwz program
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	read_resting ./program
	assert_chat_rows
}

@test "a core and a recording have the same types, and a recording their lines too" {
	build_cxx g++ libstdc++ chat.cpp -O1
	start_resting ./program
	gcore -o core "$PID" >gcore.log 2>&1
	stop_resting
	dmprof snapshot --core "core.$PID" -o run
	list_rows run >rows
	assert_chat_rows

	read_resting dmprof record -q -o recording -- ./program
	assert_chat_rows
	assert_contains "$(dmprof summary --by type,caller-source --where 'type=std::vector<Message>' run)" \
		"chat.cpp:$(grep -n 'unread.reserve' "$HERE/chat.cpp" | cut -d : -f 1)"
	assert_contains "$(dmprof export folded --paths run)" "[heap];room;.members[*];.unread;std::vector<Message> "
}

# Compares the bytes of each type with what the program has recorded. No type may have more than
# it truly has, and those that only misleading pointers lead to must have none.
assert_true_types() {
	awk -F '\t' '
		NR == FNR { truth[$2] += $1; next }
		$2 ~ /^std::__function::__func</ { $2 = "[function]" }
		$2 != "[untyped]" { found[$2] += $3; typed += $3 }
		END {
			for (type in found)
				if (found[type] > truth[type]) {
					wrong += found[type] - truth[type]
					print "wrong:", type, found[type], truth[type]
				}
			for (type in truth)
				if (found[type] < truth[type] * 0.9 && type !~ /^(\[|Leaf<2|Wrapper|Extended|P[io]ng|Reused)/) {
					missed++
					print "missed:", type, found[type], truth[type]
				}
			print wrong + 0, "of", typed, "typed bytes are wrong"
			exit missed || wrong >= typed * 0.005
		}' truth rows
}

@test "every container is followed, and no type is guessed" {
	for build in "g++ libstdc++ -O2" "clang++ libstdc++ -O0" "clang++ libc++ -O2"; do
		read -r compiler library level <<<"$build"
		build_cxx "$compiler" "$library" truth.cpp "$level"
		read_resting ./program
		assert_true_types
		assert_row rows 'zoo.deque[*]' 'Leaf<1>' 56000 1000
		assert_row rows 'zoo.shapes[*].centre' 'Leaf<10>' 56000 1000
		assert_row rows 'zoo.links' Link 24000
		assert_row rows '[thread-local] per_thread[*]' 'Leaf<14>' 56000 1000
		assert_row rows '[stack of program] main().local[*]' 'Leaf<16>' 56000 1000
		assert_row rows 'zoo.untyped[*]' '[untyped]' 56000 1000
		assert_row rows 'zoo.unions[*]' '[untyped]' 56000 1000
	done
}

@test "a flame graph has a level for each field, and a policy goes by type or path" {
	build_cxx g++ libstdc++ chat.cpp -O1
	read_resting ./program
	assert_contains "$(dmprof export folded --value unused run)" \
		"[heap];room;.members[*];.unread;std::vector<Message> $((10000 * 126 * 16))"
	dmprof report -o run.html run
	timeout 300 node "$SOURCE/tests/cli/page/answers.mjs" paths run.html 3>&-
	cat >policy.json <<-'END'
		{"version": "DMPROF_POLICY_1", "components": ["calls", "audits", "rest"], "rules": [
		  {"name": "calls", "stacktrace": ".*", "allocator": "malloc", "type": "Call|Timer"},
		  {"name": "audits", "stacktrace": ".*", "allocator": "malloc", "path": "room\\.audits.*"},
		  {"name": "rest", "stacktrace": ".*", "allocator": "malloc"}]}
	END
	assert_equal "$(figure blocks component calls -p policy.json run) $(figure blocks component audits -p policy.json run)" "20000 10000"
}

@test "an opaque C struct is not taken for another of its name and size" {
	printf %s 'struct item; struct item *make(void), *items[1000];
		int printf(const char *, ...), getpid(void), fflush(void *), getchar(void);
		int main(void) { for (int i = 0; i < 1000; i++) items[i] = make();
		printf("%d\n", getpid()); fflush(0); return getchar() == 0; }' >main.c
	echo 'struct item { char *name; } *make(void) { return __builtin_calloc(1, 8); }' >own.c
	echo 'struct item { long *counters; } *other;' >other.c
	gcc -g -o program main.c own.c
	read_resting ./program
	assert_row rows 'items[*]' item 24000 1000
	gcc -g -o program main.c other.c own.c
	read_resting ./program
	assert_row rows 'items[*]' '[untyped]' 24000 1000
}

@test "only a heap graph has duplicate and unused bytes" {
	record -- true
	run -1 --separate-stderr dmprof summary --value duplicate run
	assert_contains "$stderr" "it has no heap graph"
	run -2 --separate-stderr dmprof snapshot --contents $$
	assert_contains "$stderr" "--contents goes with --heap or --core"
}
