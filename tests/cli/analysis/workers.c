/*
 * Processes that share memory. The argument picks a scenario:
 *
 *   copy     Three workers inherit a table, and the second writes to it bit by bit.
 *   turns    Four workers inherit a table, and each in turn holds a buffer of its own.
 *   quick    The same, but each worker exits as soon as it has filled its buffer.
 *   many     Two hundred workers inherit a table and wait.
 *
 * It prints the pids of the workers, and where they are all at rest the sum of the kernel's Pss.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1 << 20)
#define NOINLINE __attribute__((noinline))

enum {
	TABLE_BYTES = 64 * MIB,
	BUFFER_BYTES = 48 * MIB,
	MOST_WORKERS = 200,
};

static char *table;
static pid_t workers[MOST_WORKERS];
static int gate[2], turn[2];

static NOINLINE char *load_table(void)
{
	return memset(malloc(TABLE_BYTES), 1, TABLE_BYTES);
}

static NOINLINE char *fill_buffer(void)
{
	return memset(malloc(BUFFER_BYTES), 1, BUFFER_BYTES);
}

static long pss_bytes(pid_t pid)
{
	char line[256];
	long size_kib = 0;
	snprintf(line, sizeof(line), "/proc/%d/smaps_rollup", pid);
	FILE *file = fopen(line, "r");
	while (fgets(line, sizeof(line), file))
		if (strncmp(line, "Pss:", 4) == 0)
			size_kib = strtol(line + 4, NULL, 10);
	fclose(file);
	return size_kib * 1024;
}

static void copy(int index)
{
	for (int i = 0; index == 1 && i < 32; i++) {
		memset(table + i * MIB, 2, MIB);
		usleep(40000);
	}
}

static void pass_turn(void)
{
	if (write(turn[1], "", 1) != 1)
		abort();
}

/* The turn is one byte in a pipe, so no two buffers exist at once, however slow a worker is. */
static void take_turn(int index)
{
	if (read(turn[0], &index, 1) != 1)
		abort();
	usleep(150000);
	char *buffer = fill_buffer();
	usleep(120000);
	free(buffer);
	pass_turn();
}

static void rest(int index)
{
	(void)index;
}

/*
 * The parent waits until every worker has done its work, however long that takes under load, and
 * then lets them all rest. The workers stay until it closes the gate.
 */
static void run_workers(int count, void (*work)(int index), unsigned rest_microseconds)
{
	int busy[2];
	if (pipe(gate) != 0 || pipe(busy) != 0)
		abort();
	for (int i = 0; i < count; i++) {
		if ((workers[i] = fork()) == 0) {
			close(gate[1]);
			work(i);
			close(busy[1]);
			exit(read(gate[0], &i, 1) != 0);
		}
	}
	close(busy[1]);
	if (read(busy[0], &(char){ 0 }, 1) != 0)
		abort();
	usleep(rest_microseconds);
	long sum_bytes = pss_bytes(getpid());
	printf("{\"workers\": [");
	for (int i = 0; i < count; i++) {
		sum_bytes += pss_bytes(workers[i]);
		printf("%s%d", i ? ", " : "", workers[i]);
	}
	printf("], \"parent\": %d, \"pss\": %ld}\n", getpid(), sum_bytes);
	close(gate[1]);
	while (wait(NULL) > 0)
		continue;
}

int main(int argc, char **argv)
{
	table = load_table();
	const char *scenario = argc > 1 ? argv[1] : "";
	if (strcmp(scenario, "copy") == 0)
		run_workers(3, copy, 400000);
	if (strcmp(scenario, "turns") == 0) {
		if (pipe(turn) != 0)
			abort();
		pass_turn();
		run_workers(4, take_turn, 400000);
	}
	if (strcmp(scenario, "many") == 0)
		run_workers(MOST_WORKERS, rest, 2000000);
	for (int i = 0; strcmp(scenario, "quick") == 0 && i < 8; i++) {
		if (fork() == 0)
			exit(!fill_buffer());
		wait(NULL);
	}
	return 0;
}
