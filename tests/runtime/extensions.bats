#!/usr/bin/env bats
# The allocators' own entry points, such as mi_malloc, tc_free and free_sized.

load ../common
load common
load measure

# ALLOCATORS may name other builds, by their paths.
read -ra LIBRARIES <<<"${ALLOCATORS:-libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so}"

path_of() {
	if [[ $1 == /* ]]; then echo "$1"; else library "$1"; fi
}

@test "every function that an allocator exports is hooked, or is excused" {
	sed -n '/^ENTRY(__libc_malloc,/,/built-in/s/^ENTRY(\([^,]*\),.*/\1/p' "$SOURCE/src/format/allocator_entries.h" |
		cat - "$SOURCE/tests/runtime/exports.txt" >hooked
	for allocator in libc.so.6 "${LIBRARIES[@]}"; do
		nm -D --defined-only "$(path_of "$allocator")" | awk '$2 ~ /[TWi]/ { sub(/@.*/, "", $3); print $3 }' >exported
		# Of glibc, only the names that have to do with malloc are looked at.
		[ "$allocator" != libc.so.6 ] || sed -i '/alloc\|memalign\|^c\?free\(_.*sized\)\?$/!d' exported
		assert_between "$(wc -l <exported)" 20 2000
		assert_equal "$allocator: $(grep -vxFf hooked exported |
			grep -vxEf <(grep -v '^#\|^$' "$SOURCE/tests/runtime/excused.txt") | xargs)" "$allocator: "
	done
}

@test "each hooked function records its block, with its size and its caller, exactly once" {
	for allocator in "${LIBRARIES[@]}"; do
		rm -rf run
		LD_PRELOAD=$allocator assert_unharmed -- "$PROGRAMS/extensions" all
		read -r calls bytes <recorded.out
		[[ $allocator == *jemalloc* ]] || assert_between "$calls" 20 300
		assert_live call_extension "$calls" "$bytes"
		assert_live to_be_freed 0 0
		assert_live destroy_heap 0 0
		assert_equal "$(dmprof stacktrace --at last run | awk '$5 == "call_extension" { sum += $3 } END { print sum + 0 }')" "$calls"
	done
}

@test "a call that was bound before the runtime started, or is bound lazily, or is an allocator's own strdup" {
	echo 'char *mi_strdup(const char *); char *strdup(const char *text) { return mi_strdup(text); }' >shim.c
	cat >main.c <<-'END'
		#include <string.h>
		void *mi_malloc(size_t), mi_free(void *), *volatile kept;
		void *(*volatile through_pointer)(size_t) = mi_malloc;
		char text[1000] = "eleven long";
		void leak(void) { kept = strdup(text); kept = mi_malloc(100); kept = through_pointer(1000); mi_free(mi_malloc(5)); }
		int main(void) { leak(); }
	END
	cc -O2 -shared -fPIC -o shim.so shim.c -l:libmimalloc.so
	for flags in -Wl,-z,lazy '-Wl,-z,now,-z,relro -fno-plt' '-no-pie -fno-pic'; do
		# shellcheck disable=SC2086 # The words are meant.
		cc $flags -o main main.c -Wl,--no-as-needed ./shim.so -l:libmimalloc.so
		record -- ./main
		assert_live leak 3 1112
	done
}
