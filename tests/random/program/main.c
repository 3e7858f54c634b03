/*
 * Plays the random program that a seed stands for, and reports what each of its steps saw.
 *
 * usage: program SEED STEPS [FIRST-STEP]
 *
 * With 0 for STEPS, it goes on until stdin can be read, and then for STEPS_AFTER more. After the
 * last step it says so and waits for the end of stdin, so that it can be inspected.
 */
#include "steps.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	STEPS_AFTER = 25
};

static const struct {
	const char *name;
	void (*run)(void);
	unsigned weight;
	bool needs_threads;
} kinds[] = {
	{ "timeout", step_timeout, 6, false },
	{ "timer", step_timer, 3, false },
	{ "receive", step_receive, 2, false },
	{ "send", step_send, 1, false },
	{ "file-lock", step_file_lock, 1, false },
	{ "thread-start", step_thread_start, 4, true },
	{ "thread-end", step_thread_end, 4, true },
	{ "thread-brief", step_thread_brief, 4, true },
	{ "aio", step_aio, 3, true },
	{ "timer-thread", step_timer_thread, 2, true },
	{ "name-lookup", step_name_lookup, 2, true },
	{ "fork", step_fork, 1, false },
	{ "vfork", step_vfork, 1, false },
	{ "spawn", step_spawn, 1, false },
	{ "exec", step_exec, 1, false },
	{ "fixed-descriptor", step_fixed_descriptor, 6, false },
	{ "lowest-descriptor", step_lowest_descriptor, 4, false },
	{ "close-all", step_close_all, 2, false },
	{ "list-descriptors", step_list_descriptors, 2, false },
	{ "signal-action", step_signal_action, 3, false },
	{ "signal-self", step_signal_self, 3, false },
	{ "signal-pending", step_signal_pending, 2, false },
	{ "list-signals", step_list_signals, 2, false },
	{ "allocate", step_allocate, 4, false },
	{ "library", step_library, 3, false },
	{ "limit", step_limit, 2, false },
	{ "user", step_user, 1, false },
};

char *program_path;
static unsigned long seed, step_count, step_number;
static const char *step_name = "child";
static _Thread_local uint64_t generator;

static uint64_t mix(uint64_t value)
{
	for (int round = 0; round < 3; round++)
		value = (value ^ value >> 31) * 0x9e3779b97f4a7c15 + 1;
	return value >> 16;
}

void random_seed(uint64_t value)
{
	generator = mix(value);
}

unsigned random_below(unsigned bound)
{
	return mix(generator++) % bound;
}

unsigned seed_choice(unsigned question, unsigned bound)
{
	return mix(mix(seed) + question) % bound;
}

void report(const char *format, ...)
{
	char text[2000], line[2100];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	int length = snprintf(line, sizeof(line), "%lu %s: %s\n", step_number, step_name, text);
	if (write(STDOUT_FILENO, line, length) != length)
		_exit(99);
}

const char *outcome(long result)
{
	return result < 0 ? strerror(errno) : "ok";
}

void step_exec(void)
{
	char words[3][24];
	snprintf(words[0], sizeof(words[0]), "%lu", seed);
	snprintf(words[1], sizeof(words[1]), "%lu", step_count);
	snprintf(words[2], sizeof(words[2]), "%lu", step_number + 1);
	report("%s",
	       outcome(execl(program_path, program_path, words[0], words[1], words[2], NULL)));
}

static bool has_threads(void)
{
	return seed_choice('t', 3) != 0;
}

/*
 * Each seed leaves out half the kinds, so that the others meet often and no fault hides the rest.
 */
static size_t choose_kind(void)
{
	for (;;) {
		size_t kind = random_below(LENGTH(kinds));
		bool is_in_seed = kind == 0 || seed_choice(1000 + kind, 2);
		if (is_in_seed && (has_threads() || !kinds[kind].needs_threads) &&
		    random_below(6) < kinds[kind].weight)
			return kind;
	}
}

static void run_step(void)
{
	random_seed(mix(seed) + step_number);
	size_t kind = choose_kind();
	bool is_on_thread = has_threads() && random_below(6) == 0;
	step_name = kinds[kind].name;
	report("begins%s", is_on_thread ? " on a new thread" : "");
	if (is_on_thread)
		threads_run_step(kinds[kind].run);
	else
		kinds[kind].run();
	pause_briefly();
	descriptors_check();
}

static void end_process(void)
{
	static const int fatal[] = { SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGKILL, SIGXCPU };
	switch (random_below(6)) {
	case 0:
		_exit((int)random_below(90));
	case 1:
		abort();
	case 2:
		*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
		break;
	case 3:
		kill(getpid(), PICK(fatal));
		report("outlived a fatal signal");
		break;
	}
	exit((int)random_below(90));
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "child") == 0)
		return child_main();
	if (argc != 3 && argc != 4) {
		fprintf(stderr, "usage: %s SEED STEPS [FIRST-STEP]\n", argv[0]);
		return 2;
	}
	program_path = argv[0];
	seed = strtoul(argv[1], NULL, 10);
	step_count = strtoul(argv[2], NULL, 10);
	step_number = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
	threads_prepare();

	for (; step_count == 0 || step_number < step_count; step_number++) {
		struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
		if (step_count == 0 && poll(&input, 1, 0) > 0)
			step_count = step_number + STEPS_AFTER;
		run_step();
	}

	step_name = "end";
	random_seed(seed);
	unsigned thread_count = threads_settle();
	step_list_signals();
	report("waits with %u threads", thread_count);
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		;

	if (thread_count == 1 && random_below(8) == 0)
		pthread_exit(NULL);
	if (has_threads())
		step_thread_start();
	if (has_threads() && random_below(3) == 0)
		threads_run_step(end_process);
	end_process();
}
