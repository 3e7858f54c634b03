/*
 * No instruction here jumps without using a register, so the stub goes back through rt_sigreturn,
 * from a signal frame that the tracer writes. That call forgets how long a sleep has left, so a
 * sleeping thread goes back by itself, and gives up x17, which the linker's veneers may change too.
 */
#include "control/inject/stub_code.h"

#ifdef __aarch64__

#include <linux/futex.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* From linux/elf.h, and the header that each of the SVE, SME and ZA sets begins with. */
enum {
	SET_STREAMING_SVE = 0x40b,
	SET_MATRIX = 0x40c,
	SET_GUARDED_STACK = 0x410,
	SET_HAS_SVE_REGISTERS = 1,
};

typedef struct {
	uint32_t size_bytes, most_bytes;
	uint16_t vector_bytes, longest_vector_bytes, flags, reserved;
} set_header;

enum {
	LONGEST_STACK_BYTES = 1 << 30,
};

/* The kernel's struct rt_sigframe, whose first 128 bytes it does not read. */
typedef struct {
	stub_head head;
	uint64_t is_sleeping, unused[2];
	ucontext_t context;
} stub_frame;

_Static_assert(offsetof(stub_frame, is_sleeping) == 104 && offsetof(stub_frame, context) == 128 &&
		       offsetof(stub_frame, context.uc_mcontext.regs) == 312 &&
		       offsetof(stub_frame, context.uc_mcontext.pc) == 568 &&
		       offsetof(stub_frame, context.uc_mcontext.__reserved) == 592 &&
		       592 + sizeof(struct fpsimd_context) + 16 == 1136,
	       "the stub has these offsets");

/* clang-format off */
__asm__(
	"	.pushsection .rodata\n"
	"	.macro system_call number\n"
	"	mov x8, \\number\n"
	"	svc 0\n"
	"	.endm\n"
	"	.macro libc_call index\n"
	"	ldr x8, .Lfunctions + 8 * \\index\n"
	"	blr x8\n"
	"	.endm\n"
	"	.global stub_start, stub_end\n"
	"	.balign 8\n"
	"stub_start:\n"
	"	mov x19, sp\n"
	"	add x1, x19, 16\n"
	"	bl .Lset_mask\n"
	/* The second thread's stack, and 128 KiB above it for this one, whose own may be small. */
	"	mov x0, 0\n"
	"	ldr x1, .Lfunctions + 56\n"
	"	add x1, x1, 0x20000\n"
	"	mov x2, 3\n"    /* PROT_READ | PROT_WRITE */
	"	mov x3, 0x22\n" /* MAP_PRIVATE | MAP_ANONYMOUS */
	"	mov x4, -1\n"
	"	mov x5, 0\n"
	"	system_call " G_STRINGIFY(SYS_mmap) "\n"
	"	tbnz x0, 63, .Lsignals\n"
	"	mov x20, x0\n"
	"	add x1, x20, x1\n"
	"	sub sp, x1, 128\n" /* Zeros are a new pthread_attr_t. */
	"	libc_call 0\n" /* __errno_location() */
	"	mov x21, x0\n"
	"	ldr w22, [x0]\n"
	"	ldr x0, [x19]\n"
	"	str x0, [x20]\n"
	"	mov w0, 1\n"
	"	str w0, [x20, 16]\n"
	"	mov x0, sp\n"
	"	mov x1, x20\n"
	"	ldr x2, .Lfunctions + 56\n"
	"	libc_call 2\n" /* pthread_attr_setstack(attributes, stack, size) */
	"	bl .Lborrow_arena\n"
	"	mov x23, x0\n"
	"	add x0, x20, 8\n"
	"	mov x1, sp\n"
	"	adr x2, .Lthread\n"
	"	mov x3, x20\n"
	"	libc_call 1\n" /* pthread_create(&thread, attributes, .Lthread, stack) */
	"	cbz x23, .Lreturned\n"
	"	str xzr, [x23]\n"
	".Lreturned:\n"
	"	cbz w0, .Lwait\n"
	"	mov x0, x20\n"
	"	ldr x1, .Lfunctions + 56\n"
	"	system_call " G_STRINGIFY(SYS_munmap) "\n"
	"	b .Lcreated\n"
	".Lwait:\n"
	"	add x0, x20, 20\n"
	"	mov x1, 0\n" /* FUTEX_WAIT */
	"	mov x2, 0\n"
	"	add x3, x19, 32\n"
	"	system_call " G_STRINGIFY(SYS_futex) "\n"
	".Lcreated:\n"
	"	str w22, [x21]\n"
	"	mov sp, x19\n"
	"	ldr x0, .Lfunctions + 56\n"
	"	add x0, x20, x0\n"
	"	mov x1, 0x20000\n"
	"	system_call " G_STRINGIFY(SYS_munmap) "\n"
	/* A signal that came meanwhile must end the waiting call just as it would have. */
	".Lsignals:\n"
	"	add x0, x19, 72\n"
	"	mov x1, 8\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigpending) "\n"
	"	ldr x20, [x19, 72]\n"
	"	ldr x0, [x19, 24]\n"
	"	bic x20, x20, x0\n"
	/* A cancellation, signal 32, cannot unwind the stub. It is left to come after rt_sigreturn. */
	"	orr x0, x0, 1 << 31\n"
	"	str x0, [x19, 16]\n"
	"	tbz x20, 31, .Luncancelled\n"
	"	str xzr, [x19, 104]\n"
	".Luncancelled:\n"
	"	mov x21, 0\n"
	".Lnext_signal:\n"
	"	cbz x20, .Ldeliver\n"
	"	add x21, x21, 1\n"
	"	mov x0, x20\n"
	"	lsr x20, x20, 1\n"
	"	tbz x0, 0, .Lnext_signal\n"
	"	mov x0, x21\n"
	"	mov x1, 0\n"
	"	add x2, x19, 72\n"
	"	mov x3, 8\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigaction) "\n"
	"	ldp x0, x1, [x2]\n"
	"	cmp x0, 1\n" /* SIG_DFL or SIG_IGN */
	"	b.ls .Lnext_signal\n"
	"	tbnz x1, 28, .Lnext_signal\n" /* SA_RESTART */
	"	ldp w0, w1, [x19, 64]\n"
	"	orr w0, w0, w1\n"
	"	str w0, [x19, 64]\n"
	/* ppoll(NULL, 0, &no_time, &mask) runs the handlers, and tells whether there were any. */
	".Ldeliver:\n"
	"	mov x0, 0\n"
	"	mov x1, 0\n"
	"	add x2, x19, 48\n"
	"	add x3, x19, 16\n"
	"	mov x4, 8\n"
	"	system_call " G_STRINGIFY(SYS_ppoll) "\n"
	"	cmn x0, " G_STRINGIFY(EINTR) "\n"
	"	b.ne .Lreturn\n"
	"	ldr w1, [x19, 64]\n"
	"	cbz w1, .Lreturn\n"
	"	str x0, [x19, 312]\n"
	"	ldr x0, [x19, 568]\n"
	"	add x0, x0, 4\n"
	"	str x0, [x19, 568]\n"
	".Lreturn:\n"
	"	ldr x0, [x19, 104]\n"
	"	cbnz x0, .Lsleep_on\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigreturn) "\n"
	".Lsleep_on:\n"
	"	add x1, x19, 24\n"
	"	bl .Lset_mask\n"
	"	add x0, x19, 608\n"
	"	.irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d,"
	"		v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d\n"
	"	ld1 {\\four}, [x0], 64\n"
	"	.endr\n"
	"	ldr x0, [x19, 576]\n"
	"	msr nzcv, x0\n"
	"	add x17, x19, 312\n"
	"	.macro load_pair first, second\n"
	"	ldp x\\first, x\\second, [x17, 8 * \\first]\n"
	"	.endm\n"
	"	load_pair 0, 1; load_pair 2, 3; load_pair 4, 5; load_pair 6, 7; load_pair 8, 9\n"
	"	load_pair 10, 11; load_pair 12, 13; load_pair 14, 15; load_pair 18, 19\n"
	"	load_pair 20, 21; load_pair 22, 23; load_pair 29, 30\n" /* libc has kept the others. */
	"	ldr x16, [x17, 8 * 16]\n"
	"	ldr x17, [sp, 568]\n"
	"	add sp, sp, 1136\n"
	"	ret x17\n"

	".Lset_mask:\n"
	"	mov x0, 2\n" /* SIG_SETMASK */
	"	mov x2, 0\n"
	"	mov x3, 8\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigprocmask) "\n"
	"	ret\n"

	/*
	 * Gives a thread with no arena the borrowed one. Returns its variable then, and otherwise 0.
	 * The caller clears that again, since glibc has not counted the thread among the arena's.
	 */
	".Lborrow_arena:\n"
	"	ldr x0, .Lfunctions + 64\n"
	"	cbz x0, .Ldone\n"
	"	mrs x1, tpidr_el0\n"
	"	ldr x2, .Lfunctions + 72\n"
	"	add x1, x1, x2\n"
	"	ldr x2, [x1]\n"
	"	cmp x2, 0\n"
	"	csel x2, x0, x2, eq\n"
	"	str x2, [x1]\n"
	"	csel x0, x1, xzr, eq\n"
	".Ldone:\n"
	"	ret\n"

	/*
	 * The second thread. Its frame has a msghdr at 48, an iovec at 104, a sockaddr_un at 120, a
	 * cmsghdr at 128 with two descriptors at 144, and the attach_load_message at 160. x19 is the
	 * token, and w20 the socket. The stack is at 32, and what .Lborrow_arena returned at 40.
	 */
	".Lthread:\n"
	"	hint 34\n" /* bti c */
	"	stp x29, x30, [sp, -240]!\n"
	"	mov x29, sp\n"
	"	stp x19, x20, [sp, 16]\n"
	"	stp x0, xzr, [sp, 32]\n"
	"	ldr x19, [x0]\n"
	"	mov x0, 3\n"
	"	mov w1, -1\n"
	"	mov x2, 2\n" /* CLOSE_RANGE_UNSHARE */
	"	system_call " G_STRINGIFY(SYS_close_range) "\n"
	"	cbz x0, .Lapart\n"
	"	mov x0, 0x400\n" /* CLONE_FILES */
	"	system_call " G_STRINGIFY(SYS_unshare) "\n"
	".Lapart:\n"
	"	mvn x0, x19\n"
	"	str x0, [sp, 160]\n" /* Not the token, should no message come. */
	"	mov x0, -1\n"
	"	str x0, [sp, 144]\n"
	"	mov x0, 1\n" /* AF_UNIX */
	"	mov x1, 5\n" /* SOCK_SEQPACKET | SOCK_CLOEXEC */
	"	movk x1, 8, lsl 16\n"
	"	mov x2, 0\n"
	"	system_call " G_STRINGIFY(SYS_socket) "\n"
	"	mov x20, x0\n"
	"	lsl x1, x19, 32\n"
	"	movk x1, 1\n"
	"	movk x1, " G_STRINGIFY(STUB_SOCKET_LETTER) " << 8, lsl 16\n"
	"	str x1, [sp, 120]\n"
	"	add x1, sp, 120\n"
	"	mov x2, 8\n"
	"	system_call " G_STRINGIFY(SYS_connect) "\n"
	"	add x0, sp, 160\n"
	"	mov x1, 80\n"
	"	stp x0, x1, [sp, 104]\n"
	"	stp xzr, xzr, [sp, 48]\n"
	"	add x0, sp, 104\n"
	"	mov x1, 1\n"
	"	stp x0, x1, [sp, 64]\n"
	"	add x0, sp, 128\n"
	"	mov x1, 24\n"
	"	stp x0, x1, [sp, 80]\n"
	"	mov x0, x20\n"
	"	add x1, sp, 48\n"
	"	mov x2, 0x40000000\n" /* MSG_CMSG_CLOEXEC */
	"	system_call " G_STRINGIFY(SYS_recvmsg) "\n"
	"	ldr x0, [sp, 160]\n"
	"	cmp x0, x19\n"
	"	b.ne .Lclose\n"
	"	bl .Lborrow_arena\n"
	"	str x0, [sp, 40]\n"
	"	add x0, sp, 160 + 8\n"
	"	mov x1, 6\n"   /* RTLD_NOW | RTLD_NOLOAD */
	"	libc_call 4\n" /* dlopen(library_name, ...) */
	"	cbnz x0, .Lloaded\n"
	"	ldr w0, [sp, 144]\n"
	"	bl .Lload\n"
	"	cbnz x0, .Lloaded\n"
	"	ldr w0, [sp, 148]\n" /* It may lack libgcc_s. */
	"	bl .Lload\n"
	"	ldr w0, [sp, 144]\n"
	"	bl .Lload\n"
	"	cbz x0, .Lfailed\n"
	".Lloaded:\n"
	"	add x1, sp, 160 + 24\n"
	"	libc_call 5\n" /* dlsym(library, entry) */
	"	cbz x0, .Lfailed\n"
	"	mov x1, x0\n"
	"	mov x0, x20\n"
	"	blr x1\n"
	"	b .Lclose\n"
	".Lfailed:\n"
	"	libc_call 6\n" /* dlerror() */
	"	mov x1, x0\n"
	"	mov x2, 0\n"
	".Lmeasure:\n"
	"	add x2, x2, 1\n"
	"	ldrb w0, [x1, x2]\n"
	"	cbnz w0, .Lmeasure\n"
	"	mov x0, x20\n"
	"	system_call " G_STRINGIFY(SYS_write) "\n" /* SIGPIPE is blocked. */
	".Lclose:\n"
	"	mov x0, x20\n"
	"	system_call " G_STRINGIFY(SYS_close) "\n"
	"	.irp offset, 144, 148\n"
	"	ldr w0, [sp, \\offset]\n"
	"	svc 0\n"
	"	.endr\n"
	"	ldp x19, x20, [sp, 32]\n"
	"	ldr x0, [x19, 8]\n"
	"	libc_call 3\n" /* pthread_detach(thread) */
	"	cbz x20, .Lend\n"
	"	str xzr, [x20]\n"
	".Lend:\n"
	"	add x0, x19, 16\n"
	"	system_call " G_STRINGIFY(SYS_set_tid_address) "\n"
	"	mov x0, " G_STRINGIFY(STUB_CLONE_FLAGS) " & 0xffff\n"
	"	movk x0, " G_STRINGIFY(STUB_CLONE_FLAGS) " >> 16, lsl 16\n"
	"	mov x1, 0\n"
	"	system_call " G_STRINGIFY(SYS_clone) "\n"
	"	cbz x0, .Lreap\n"
	"	ldp x19, x20, [sp, 16]\n"
	"	ldp x29, x30, [sp], 240\n"
	"	ret\n"

	/* The third thread, which uses no stack. */
	".Lreap:\n"
	"	add x0, x19, 16\n"
	"	mov x2, 1\n"
	"	mov x3, 0\n"
	"	system_call " G_STRINGIFY(SYS_futex) "\n" /* FUTEX_WAIT */
	"	ldr w0, [x19, 16]\n"
	"	cbnz w0, .Lreap\n"
	"	add x0, x19, 20\n"
	"	mov x1, 1\n"
	"	str w1, [x0]\n"
	"	svc 0\n" /* FUTEX_WAKE */
	"	mov x0, x19\n"
	"	ldr x1, .Lfunctions + 56\n"
	"	system_call " G_STRINGIFY(SYS_munmap) "\n"
	"	system_call " G_STRINGIFY(SYS_exit) "\n"
	/* Loads the descriptor in w0, and returns the library or NULL. */
	".Lload:\n"
	"	add x1, sp, 160 + 40 + 32\n" /* The end of ATTACH_PATH. */
	"	mov x2, 0x2f2f\n"
	"	orr x2, x2, x2, lsl 16\n"
	"	stp w2, w2, [x1, -8]\n"
	"	mov w2, 10\n"
	".Ldigit:\n"
	"	udiv w3, w0, w2\n"
	"	msub w0, w3, w2, w0\n"
	"	add w0, w0, '0'\n"
	"	strb w0, [x1, -1]!\n"
	"	mov w0, w3\n"
	"	cbnz w0, .Ldigit\n"
	"	add x0, sp, 160 + 40\n"
	"	mov x1, 2\n" /* RTLD_NOW */
	"	ldr x16, .Lfunctions + 8 * 4\n"
	"	br x16\n" /* dlopen(path, ...) */
	"	.balign 8\n"
	".Lfunctions:\n"
	"stub_end:\n"
	"	.popsection\n");
/* clang-format on */

bool stub_suits(const GElf_Ehdr *header)
{
	return header->e_machine == EM_AARCH64 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

/* Returns how many bytes there were. */
static size_t read_set(pid_t tid, long set, void *registers, size_t size_bytes)
{
	struct iovec part = { registers, size_bytes };
	return ptrace(PTRACE_GETREGSET, tid, set, &part) == 0 ? part.iov_len : 0;
}

/* The stub could not bring back the matrix unit's state, or a guarded control stack. */
static bool has_other_state(pid_t tid)
{
	set_header streaming = { 0 }, matrix = { 0 };
	uint64_t guarded_stack[3] = { 0 };
	read_set(tid, SET_STREAMING_SVE, &streaming, sizeof(streaming));
	read_set(tid, SET_MATRIX, &matrix, sizeof(matrix));
	read_set(tid, SET_GUARDED_STACK, guarded_stack, sizeof(guarded_stack));
	return streaming.flags & SET_HAS_SVE_REGISTERS || matrix.size_bytes > sizeof(matrix) ||
	       guarded_stack[0];
}

/* Writes the records of a signal frame, and returns their size; or 0 if they do not fit. */
static size_t save_vector_registers(pid_t tid, mcontext_t *saved, bool wants_sve)
{
	struct user_fpsimd_struct now;
	if (read_set(tid, NT_PRFPREG, &now, sizeof(now)) != sizeof(now))
		return 0;
	struct fpsimd_context record = {
		{ FPSIMD_MAGIC, sizeof(record) }, now.fpsr, now.fpcr, { 0 }
	};
	memcpy(record.vregs, now.vregs, sizeof(record.vregs));
	memcpy(saved->__reserved, &record, sizeof(record));

	/*
	 * ptrace has SVE's registers in the order of the record, after a header of the same size.
	 */
	set_header header = { 0 };
	read_set(tid, NT_ARM_SVE, &header, sizeof(header));
	if (!wants_sve || !(header.flags & SET_HAS_SVE_REGISTERS))
		return sizeof(record);
	unsigned char *place = saved->__reserved + sizeof(record);
	size_t size_bytes = (SVE_SIG_CONTEXT_SIZE(header.vector_bytes / 16) + 15) & ~15;
	if (sizeof(record) + size_bytes + 16 > sizeof(saved->__reserved) ||
	    read_set(tid, NT_ARM_SVE, place, size_bytes) != size_bytes)
		return 0;
	struct sve_context start = { { SVE_MAGIC, size_bytes }, .vl = header.vector_bytes };
	memcpy(place, &start, sizeof(start));
	return sizeof(record) + size_bytes;
}

/* The frame is too large for a coroutine's stack, such as Go's, which has no guard page. */
static bool is_on_own_stack(const target *process, pid_t tid, uintptr_t sp)
{
	uintptr_t top = 0;
	if (tid == process->pid)
		top = target_auxiliary_value(process, AT_RANDOM);
	else
		read_set(tid, NT_ARM_TLS, &top, sizeof(top));
	return top - sp < LONGEST_STACK_BYTES;
}

/* Whether the kernel goes on with the call through restart_syscall, which keeps the timeout. */
static bool is_sleep(const waiting_call *call)
{
	const uint64_t *arguments = call->arguments;
	return call->number == SYS_restart_syscall || call->number == SYS_nanosleep ||
	       (call->number == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME)) ||
	       (call->number == SYS_futex && (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
		arguments[3]);
}

/* ptrace does not tell how a call was to restart, so this goes by signal(7). */
static bool fails_if_handled(const waiting_call *call)
{
	static const long numbers[] = { SYS_ppoll,           SYS_pselect6, SYS_rt_sigsuspend,
					SYS_clock_nanosleep, SYS_msgrcv,   SYS_msgsnd,
					SYS_io_pgetevents };
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (call->number == numbers[i])
			return true;
	return call->has_failed || is_sleep(call) ||
	       (call->number == SYS_futex && call->arguments[3]);
}

bool stub_redirect(const target *process, tracee *thread, stub_head head)
{
	const waiting_call *call = &thread->call;
	struct user_regs_struct now;
	if (read_set(thread->tid, NT_PRSTATUS, &now, sizeof(now)) != sizeof(now) || now.sp % 16 ||
	    !is_on_own_stack(process, thread->tid, now.sp) || has_other_state(thread->tid))
		return false;
	/* With flags that mean nothing, rt_sigreturn leaves the alternate stack as it is. */
	stub_frame frame = { head, .context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE };
	memcpy(&frame.context.uc_sigmask, &head.own_mask, sizeof(head.own_mask));
	mcontext_t *saved = &frame.context.uc_mcontext;
	memcpy(saved->regs, now.regs, sizeof(saved->regs));
	saved->sp = now.sp;
	saved->pc = now.pc;
	saved->pstate = now.pstate;
	bool is_waiting = call->number >= 0 && now.pc != call->pc;
	frame.head.fails_if_handled = is_waiting && fails_if_handled(call);
	frame.head.fails_unless_asked = is_waiting;
	frame.is_sleeping = is_waiting && is_sleep(call);
	if (frame.is_sleeping)
		saved->regs[TRACED_CALL_NUMBER] = SYS_restart_syscall;

	/*
	 * A system call discards what only SVE's registers hold. A record of zeros ends the frame.
	 */
	size_t record_bytes = save_vector_registers(thread->tid, saved, !is_waiting);
	size_t size_bytes =
		offsetof(stub_frame, context.uc_mcontext.__reserved) + record_bytes + 16;
	now.sp -= size_bytes;
	now.pc = process->padding.start;
	now.pstate &= ~(UINT64_C(3) << 10); /* BTYPE, lest the stub seem to be a branch's target. */
	return record_bytes && stub_write_frame(thread->tid, now.sp, &frame.head, size_bytes) &&
	       ptrace(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS,
		      &(struct iovec){ &now, sizeof(now) }) == 0;
}

/* rt_sigreturn puts the registers and the signal mask back in one step. */
void stub_leave(const target *process, const stub_visit *visit)
{
	(void)process, (void)visit;
}

#endif
