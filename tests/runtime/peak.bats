#!/usr/bin/env bats
# The dump that is chosen as the peak is the right one, however memory rises and falls.

load ../common
load common

@test "random programs: the peak holds 90% of the kernel's high-water mark, and names the largest holder" {
	for seed in $(seq "${FIRST_SEED:-1}" "${LAST_SEED:-45}"); do
		echo "seed $seed"
		rm -rf run
		in_time dmprof record -q -o run --interval 0 -- "$PROGRAMS/rise_and_fall" seed "$seed" >printed
		mark=$(($(head -n 1 printed) - $(profiler_kib)))
		dmprof summary --json --by kind,function run >peak.json
		assert_between "$(jq '(.total - (.rows[] | select(.name == "profiler").resident)) / 1024 | floor' peak.json)" \
			$((mark * 90 / 100)) $((mark * 120 / 100))
		assert_equal "$(jq -r '[.rows[] | select(.name == "heap" or .name == "mmap").rows[]]
			| max_by(.resident).name' peak.json)" largest
	done
}

@test "a program that frees all it has before it exits is shown with its data" {
	cat >list.c <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		void *build(void) { void *head = 0; for (int i = 0; i < 1600000; i++) { void **cell = malloc(56); *cell = head; head = cell; } return head; }
		int main(int count, char **words) { for (void *at = build(), *next; at; at = next) next = *(void **)at, free(at); printf("%.1f\n", count / 3.); }
	END
	cc -o list list.c
	dmprof record -q -o run -- ./list
	read -r blocks _ < <(row_of heap build run)
	assert_between "$blocks" 1440000 1600000
}

@test "when sampling, short-lived blocks ask for no peak dump, and a real fall does" {
	cat >server.c <<-'END'
		#include <stdlib.h>
		void *volatile buffer;
		void *build(void) { void *head = 0; for (int i = 0; i < 120000; i++) { void **cell = malloc(1000); *cell = head; head = cell; free(buffer = malloc(16000)); } return head; }
		int main(void) { for (void *at = build(), *next; at; at = next) next = *(void **)at, free(at); }
	END
	cc -o server server.c
	DMPROF_SEED=1 dmprof record -q -o run --interval 0 --sample 512K -- ./server
	assert_between "$(meta Reason run/*.heap | grep -c peak)" 1 3
	assert_between "$(meta Rss run/*.heap | sort -n | tail -n 1)" 108000000 130000000
	read -r _ bytes _ < <(row_of heap build run)
	assert_between "$bytes" 96000000 144000000
}

@test "when sampling, the only peak of a small program is caught" {
	cat >list.c <<-'END'
		#include <stdlib.h>
		int main(void) { void *head = 0; for (int i = 0; i < 12000; i++) { void **cell = malloc(1000); *cell = head; head = cell; } for (void *next; head; head = next) next = *(void **)head, free(head); }
	END
	cc -o list list.c
	DMPROF_SEED=1 dmprof record -q -o run --interval 0 --sample 512K -- ./list
	allocated=$(dmprof summary --json --value allocated --at last run | jq .total)
	read -r _ bytes _ < <(row_of heap main run)
	assert_between "$bytes" $((allocated * 90 / 100)) $((allocated + 100))
}
