/*
 * The steps that a random program is made of.
 *
 * What a step reports depends only on the seed and on the steps before it, never on scheduling. So
 * one step runs at a time, and the threads that stay in the background take no signal and open no
 * descriptor.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(array) ((array)[random_below(LENGTH(array))])

/* main.c */
extern char *program_path;
void random_seed(uint64_t seed); /* Each thread has its own generator. */
unsigned random_below(unsigned bound);
/* Is the same for the same question throughout a seed's program. */
unsigned seed_choice(unsigned question, unsigned bound);
/* Writes one line, after the step's number and name. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns "ok", or the text of errno for a negative result. */
const char *outcome(long result);
void step_exec(void);

/* waits.c */
void pause_ms(unsigned milliseconds);
void pause_briefly(void);
/* Waits in some call that needs no descriptor. Returns what was wrong with that, or NULL. */
const char *wait_in_background(void);
void step_timeout(void);
void step_timer(void);

/* transfers.c */
void step_receive(void);
void step_send(void);
void step_file_lock(void);

/* threads.c */
void threads_prepare(void);
void threads_run_step(void (*step)(void));
/* Ends the background threads. Returns how many threads will be left once glibc's are idle. */
unsigned threads_settle(void);
void step_thread_start(void);
void step_thread_end(void);
void step_thread_brief(void);
void step_aio(void);
void step_timer_thread(void);
void step_name_lookup(void);

/* processes.c */
void child_reap(pid_t child);
int child_main(void);
void step_fork(void);
void step_vfork(void);
void step_spawn(void);

/* descriptors.c */
void descriptors_check(void);
void step_fixed_descriptor(void);
void step_lowest_descriptor(void);
void step_close_all(void);
void step_list_descriptors(void);

/* signals.c */
void step_signal_action(void);
void step_signal_self(void);
void step_signal_pending(void);
void step_list_signals(void);

/* surroundings.c */
/* Is odd during a change of user, which glibc makes by interrupting every thread. */
extern atomic_uint user_changes;
void step_allocate(void);
void step_library(void);
void step_limit(void);
void step_user(void);
