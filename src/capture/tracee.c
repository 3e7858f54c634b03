#include "capture/tracee.h"

#include "capture/sys/output.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	PATH_BYTES = 80
};

static const char *path_of(const tracee *thread, const char *name, char path[PATH_BYTES])
{
	output out = { .buffer = path, .capacity = PATH_BYTES - 1, .fd = -1 };
	output_format(&out, "%s%d/task/%d/%s", thread->proc == AT_FDCWD ? "/proc/" : "",
		      thread->pid, thread->tid, name);
	return output_string(&out);
}

static bool transfer(int request, pid_t tid, int set, void *registers, size_t size_bytes)
{
	return SYSTEM_CALL(SYS_ptrace, request, tid, set,
			   &((struct iovec){ registers, size_bytes })) == 0;
}

/* Moves past " 0x" and the number after it. */
static uint64_t read_word(const char **text)
{
	*text += strnlen(*text, strlen(" 0x"));
	return text_read_number(text, 16);
}

void tracee_look(tracee *thread)
{
	/* "running", or the call's number, its arguments, sp and pc. The number is -1 in a fault.
	 */
	char path[PATH_BYTES], text[256];
	system_read_text(thread->proc, path_of(thread, "syscall", path), text, sizeof(text));
	waiting_call *call = &thread->call;
	*call = (waiting_call){ .number = -1 };
	if (text[0] < '0' || text[0] > '9')
		return;
	const char *at = text;
	call->number = (long)text_read_number(&at, 10);
	for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
		call->arguments[i] = read_word(&at);
	call->sp = read_word(&at);
	call->pc = read_word(&at);
}

#ifdef __x86_64__

#include <sys/reg.h>

void tracee_interrupt(tracee *thread)
{
	SYSTEM_CALL(SYS_ptrace, PTRACE_INTERRUPT, thread->tid);
}

bool tracee_read(tracee *thread, uintptr_t registers[TRACED_WORDS])
{
	thread->call = (waiting_call){ .number = -1 };
	if (!transfer(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, registers,
		      TRACED_WORDS * sizeof(*registers)))
		return false;
	long result = (long)registers[RAX];
	if ((long)registers[ORIG_RAX] >= 0 && (result == -EINTR || result_asks_for_restart(result)))
		thread->call = (waiting_call){ (long)registers[ORIG_RAX],
					       { registers[RDI], registers[RSI], registers[RDX],
						 registers[R10], registers[R8], registers[R9] },
					       registers[RSP],
					       registers[RIP],
					       result == -EINTR };
	return true;
}

void tracee_restart_call(tracee *thread)
{
	SYSTEM_CALL(SYS_ptrace, PTRACE_POKEUSER, thread->tid, RAX * sizeof(long),
		    RESTART_UNLESS_HANDLED);
}

void tracee_detach(tracee *thread, int signal_number)
{
	SYSTEM_CALL(SYS_ptrace, PTRACE_DETACH, thread->tid, 0, signal_number);
}

#else

/*
 * On aarch64 the kernel has left the call before the thread stops. It has either wound the
 * registers back to the call's instruction, or put the result over the first argument. So the call
 * is known by a look just before the stop.
 */
enum {
	CALL_REGISTER = 8,
	KERNEL_REGISTER_BYTES = TRACED_THREAD_POINTER * sizeof(uintptr_t),
	EPOLL_PWAIT = 22,
	EPOLL_PWAIT2 = 441,
};

void tracee_interrupt(tracee *thread)
{
	tracee_look(thread);
	SYSTEM_CALL(SYS_ptrace, PTRACE_INTERRUPT, thread->tid);
}

static bool is_at_call(const waiting_call *call, const uintptr_t *registers)
{
	return call->number == (long)registers[CALL_REGISTER] && call->sp == registers[TRACED_SP] &&
	       memcmp(call->arguments + 1, registers + 1, 5 * sizeof(*registers)) == 0 &&
	       (registers[TRACED_PC] == call->pc ? (long)registers[0] == -EINTR
						 : registers[TRACED_PC] == call->pc - 4 &&
							   registers[0] == call->arguments[0]);
}

/*
 * A busy server may enter its epoll_wait between the look and the stop. The kernel still has the
 * first argument, and shows it while the thread is said to be in a call. After a signal's handler
 * that is some other value, and the failure is the program's to see.
 */
static bool find_failed_epoll(tracee *thread, const uintptr_t *registers)
{
	int number = (int)registers[CALL_REGISTER], none = -1;
	uint64_t code = 0;
	if ((long)registers[0] != -EINTR || (number != EPOLL_PWAIT && number != EPOLL_PWAIT2) ||
	    SYSTEM_CALL(SYS_ptrace, PTRACE_PEEKTEXT, thread->tid, registers[TRACED_PC] - 4,
			&code) ||
	    (uint32_t)code != SYSTEM_CALL_INSTRUCTION ||
	    !transfer(PTRACE_SETREGSET, thread->tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number)))
		return false;
	tracee_look(thread);
	transfer(PTRACE_SETREGSET, thread->tid, NT_ARM_SYSTEM_CALL, &none, sizeof(none));

	char name[32], path[PATH_BYTES], link[32] = { 0 };
	output out = OUTPUT_OVER(name);
	output_format(&out, "fd/%u", (unsigned)thread->call.arguments[0]);
	SYSTEM_CALL(SYS_readlinkat, thread->proc, path_of(thread, output_string(&out), path), link,
		    sizeof(link) - 1);
	return thread->call.number == number && strcmp(link, "anon_inode:[eventpoll]") == 0;
}

bool tracee_read(tracee *thread, uintptr_t registers[TRACED_WORDS])
{
	bool is_read = transfer(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, registers,
				KERNEL_REGISTER_BYTES) &&
		       transfer(PTRACE_GETREGSET, thread->tid, NT_ARM_TLS,
				&registers[TRACED_THREAD_POINTER], sizeof(*registers));
	if (is_read &&
	    (is_at_call(&thread->call, registers) || find_failed_epoll(thread, registers)))
		thread->call.has_failed = registers[TRACED_PC] == thread->call.pc;
	else
		thread->call = (waiting_call){ .number = -1 };
	return is_read;
}

static bool move(const tracee *thread, uintptr_t pc, uintptr_t first_register)
{
	uintptr_t registers[TRACED_WORDS];
	if (!transfer(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, registers, KERNEL_REGISTER_BYTES))
		return false;
	registers[0] = first_register;
	registers[TRACED_PC] = pc;
	return transfer(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, registers,
			KERNEL_REGISTER_BYTES);
}

void tracee_restart_call(tracee *thread)
{
	thread->is_restarted = move(thread, thread->call.pc - 4, thread->call.arguments[0]);
}

static uint64_t signal_set(const char *status, const char *key)
{
	const char *at = strstr(status, key);
	if (!at)
		return 0;
	at += strlen(key);
	return text_read_number(&at, 16);
}

static bool will_run_handler(const tracee *thread, int signal_number)
{
	char path[PATH_BYTES], status[4096];
	system_read_text(thread->proc, path_of(thread, "status", path), status, sizeof(status));
	uint64_t pending = signal_set(status, "\nSigPnd:\t") | signal_set(status, "\nShdPnd:\t") |
			   (signal_number ? UINT64_C(1) << (signal_number - 1) : 0);
	return pending & ~signal_set(status, "\nSigBlk:\t") & signal_set(status, "\nSigCgt:\t");
}

void tracee_detach(tracee *thread, int signal_number)
{
	if (thread->is_restarted && will_run_handler(thread, signal_number))
		move(thread, thread->call.pc, -EINTR);
	SYSTEM_CALL(SYS_ptrace, PTRACE_DETACH, thread->tid, 0, signal_number);
}

#endif
