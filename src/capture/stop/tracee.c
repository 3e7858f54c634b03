#include "capture/stop/tracee.h"

#include "capture/sys/output.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	GET_RSEQ_CONFIGURATION = 0x420f /* A request of ptrace, since Linux 5.13. */
};

const char *tracee_path(const tracee *thread, const char *name, char path[TRACEE_PATH_BYTES])
{
	output out = { .buffer = path, .capacity = TRACEE_PATH_BYTES - 1, .fd = -1 };
	output_format(&out, "%s%d/task/%d/%s", thread->proc == AT_FDCWD ? "/proc/" : "",
		      thread->pid, thread->tid, name);
	return output_string(&out);
}

void tracee_read_file(const tracee *thread, const char *name, char *text, size_t size)
{
	char path[TRACEE_PATH_BYTES];
	system_read_text(thread->proc, tracee_path(thread, name, path), text, size);
}

static bool copy_memory(const tracee *thread, long call, uintptr_t address, const void *bytes,
			size_t size_bytes)
{
	char path[TRACEE_PATH_BYTES];
	int fd = system_open(thread->proc, tracee_path(thread, "mem", path), O_RDWR);
	long length = SYSTEM_CALL(call, fd, bytes, size_bytes, address);
	system_close(fd);
	return length == (long)size_bytes;
}

bool tracee_peek(const tracee *thread, uintptr_t address, void *bytes, size_t size_bytes)
{
	return copy_memory(thread, SYS_pread64, address, bytes, size_bytes);
}

bool tracee_poke(const tracee *thread, uintptr_t address, const void *bytes, size_t size_bytes)
{
	return copy_memory(thread, SYS_pwrite64, address, bytes, size_bytes);
}

static bool transfer(int request, pid_t tid, int set, void *registers, size_t size_bytes)
{
	return SYSTEM_CALL(SYS_ptrace, request, tid, set,
			   &((struct iovec){ registers, size_bytes })) == 0;
}

static bool get_registers(const tracee *thread, uintptr_t registers[TRACED_WORDS])
{
	return transfer(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, registers,
			TRACED_GENERAL_WORDS * sizeof(*registers));
}

static bool set_registers(const tracee *thread, uintptr_t registers[TRACED_WORDS])
{
	return transfer(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, registers,
			TRACED_GENERAL_WORDS * sizeof(*registers));
}

static bool set_register(const tracee *thread, size_t word, uintptr_t value)
{
	uintptr_t registers[TRACED_WORDS];
	if (!get_registers(thread, registers))
		return false;
	registers[word] = value;
	return set_registers(thread, registers);
}

static const uint8_t argument_words[] = TRACED_ARGUMENTS;

void tracee_set_argument(const tracee *thread, size_t index, uint64_t value)
{
	set_register(thread, argument_words[index], value);
}

void tracee_begin_call(const tracee *thread, const waiting_call *next)
{
	uintptr_t registers[TRACED_WORDS];
	memcpy(registers, thread->registers, sizeof(registers));
	for (size_t i = 0; i < COUNT_OF(argument_words); i++)
		registers[argument_words[i]] = next->arguments[i];
	registers[TRACED_CALL_NUMBER] = next->number;
	registers[TRACED_PC] -= SYSTEM_CALL_BYTES;
	set_registers(thread, registers);
}

long tracee_result(const tracee *thread)
{
	uintptr_t registers[TRACED_WORDS] = { 0 };
	return get_registers(thread, registers) ? (long)registers[TRACED_RESULT] : -ESRCH;
}

void tracee_end_call(tracee *thread)
{
	thread->registers[TRACED_RESULT] = thread->call.done;
	set_registers(thread, thread->registers);
}

void tracee_abort_sequence(tracee *thread)
{
	/* From linux/ptrace.h and linux/rseq.h. The area's second word points to the sequence. */
	struct {
		uint64_t area, unused[2];
	} configuration = { 0 };
	struct {
		uint64_t version_and_flags, start, size_bytes, abort_pc;
	} sequence = { 0 };
	uint64_t current = 0;
	SYSTEM_CALL(SYS_ptrace, GET_RSEQ_CONFIGURATION, thread->tid, sizeof(configuration),
		    &configuration);
	if (configuration.area &&
	    tracee_peek(thread, configuration.area + sizeof(current), &current, sizeof(current)) &&
	    current && tracee_peek(thread, current, &sequence, sizeof(sequence)) &&
	    thread->registers[TRACED_PC] - sequence.start < sequence.size_bytes &&
	    set_register(thread, TRACED_PC, sequence.abort_pc))
		thread->registers[TRACED_PC] = sequence.abort_pc;
}

static uint64_t signal_set(const char *status, const char *key)
{
	const char *at = strstr(status, key);
	if (!at)
		return 0;
	at += strlen(key);
	return text_read_number(&at, 16);
}

bool tracee_will_run_handler(const tracee *thread, int signal_number)
{
	char status[4096];
	tracee_read_file(thread, "status", status, sizeof(status));
	uint64_t pending = signal_set(status, "\nSigPnd:\t") | signal_set(status, "\nShdPnd:\t") |
			   (signal_number ? UINT64_C(1) << (signal_number - 1) : 0);
	return pending & ~signal_set(status, "\nSigBlk:\t") & signal_set(status, "\nSigCgt:\t");
}

/* Moves past " 0x" and the number after it. */
static uint64_t read_word(const char **text)
{
	*text += strnlen(*text, strlen(" 0x"));
	return text_read_number(text, 16);
}

void tracee_look(tracee *thread)
{
	/*
	 * "running", or the call's number, its arguments, sp and pc. The number is -1 in a fault.
	 */
	char text[256];
	tracee_read_file(thread, "syscall", text, sizeof(text));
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

bool tracee_read(tracee *thread)
{
	const uintptr_t *registers = thread->registers;
	waiting_call *call = &thread->call;
	*call = (waiting_call){ .number = -1 };
	if (!get_registers(thread, thread->registers))
		return false;
	long result = (long)registers[RAX];
	if ((long)registers[ORIG_RAX] < 0 ||
	    (result <= 0 && result != -EINTR && !result_asks_for_restart(result)))
		return true;
	*call = (waiting_call){ (long)registers[ORIG_RAX], .sp = registers[RSP],
				.pc = registers[RIP], .has_failed = result == -EINTR,
				.done = result > 0 ? result : 0 };
	for (size_t i = 0; i < COUNT_OF(argument_words); i++)
		call->arguments[i] = registers[argument_words[i]];
	return true;
}

void tracee_restart_call(tracee *thread)
{
	set_register(thread, RAX, RESTART_UNLESS_HANDLED);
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
	return call->number == (long)registers[TRACED_CALL_NUMBER] &&
	       call->sp == registers[TRACED_SP] &&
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
	int number = (int)registers[TRACED_CALL_NUMBER], none = -1;
	uint64_t code = 0;
	if ((long)registers[0] != -EINTR || (number != EPOLL_PWAIT && number != EPOLL_PWAIT2) ||
	    SYSTEM_CALL(SYS_ptrace, PTRACE_PEEKTEXT, thread->tid, registers[TRACED_PC] - 4,
			&code) ||
	    (uint32_t)code != SYSTEM_CALL_INSTRUCTION ||
	    !transfer(PTRACE_SETREGSET, thread->tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number)))
		return false;
	tracee_look(thread);
	transfer(PTRACE_SETREGSET, thread->tid, NT_ARM_SYSTEM_CALL, &none, sizeof(none));

	char name[32], path[TRACEE_PATH_BYTES], link[32] = { 0 };
	output out = OUTPUT_OVER(name);
	output_format(&out, "fd/%u", (unsigned)thread->call.arguments[0]);
	SYSTEM_CALL(SYS_readlinkat, thread->proc, tracee_path(thread, output_string(&out), path),
		    link, sizeof(link) - 1);
	return thread->call.number == number && strcmp(link, "anon_inode:[eventpoll]") == 0;
}

bool tracee_read(tracee *thread)
{
	uintptr_t *registers = thread->registers;
	bool is_read = get_registers(thread, registers) &&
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
	if (!get_registers(thread, registers))
		return false;
	registers[0] = first_register;
	registers[TRACED_PC] = pc;
	return set_registers(thread, registers);
}

void tracee_restart_call(tracee *thread)
{
	thread->is_restarted = move(thread, thread->call.pc - 4, thread->call.arguments[0]);
}

void tracee_detach(tracee *thread, int signal_number)
{
	if (thread->is_restarted && tracee_will_run_handler(thread, signal_number))
		move(thread, thread->call.pc, -EINTR);
	SYSTEM_CALL(SYS_ptrace, PTRACE_DETACH, thread->tid, 0, signal_number);
}

#endif
