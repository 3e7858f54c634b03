/* Stands for a package's native engine. Python calls it with the GIL held, and it releases that. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);
void *_rjem_malloc(size_t size_bytes);

enum {
	MIB = 1 << 20,
	BLOCK_BYTES = 64 << 10,
};

static sem_t has_work, is_done;
static long wanted_mib;
static void *volatile last;

static void *work(void *unused)
{
	while (sem_wait(&has_work) == 0) {
		for (long i = 0; i < wanted_mib * MIB / BLOCK_BYTES; i++)
			last = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
		sem_post(&is_done);
	}
	return unused;
}

void start(void)
{
	pthread_t worker;
	sem_init(&has_work, 0, 0);
	sem_init(&is_done, 0, 0);
	pthread_create(&worker, NULL, work, NULL);
}

/* Has the worker allocate, and returns when it has. */
void run_holding_gil(long size_mib)
{
	wanted_mib = size_mib;
	sem_post(&has_work);
	sem_wait(&is_done);
}

void run(long size_mib)
{
	void *thread = PyEval_SaveThread();
	run_holding_gil(size_mib);
	PyEval_RestoreThread(thread);
}

/* Calls a function, of this engine or of another, with the GIL released. */
void call(void (*function)(long), long argument)
{
	void *thread = PyEval_SaveThread();
	function(argument);
	PyEval_RestoreThread(thread);
}

/* Says on one descriptor that it has released the GIL, and waits for a byte on another. */
int rest(int told, int awaited)
{
	void *thread = PyEval_SaveThread();
	char byte = 0;
	int count = (int)(write(told, &byte, 1) + read(awaited, &byte, 1));
	PyEval_RestoreThread(thread);
	return count;
}

/* Fills a block of the built-in jemalloc's. It calls dump first, and before it returns. */
void *fill(long size_mib, int (*dump)(const char *label))
{
	void *thread = PyEval_SaveThread();
	dump("empty");
	void *block = memset(_rjem_malloc(size_mib * MIB), 1, size_mib * MIB);
	dump("filled");
	PyEval_RestoreThread(thread);
	return block;
}
