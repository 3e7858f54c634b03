#include "control/inject/stub_code.h"

#ifdef __x86_64__

#include <sys/ptrace.h>
#include <sys/user.h>

enum {
	LOOK_MICROSECONDS = 50,
	LEAVE_NANOSECONDS = 1000000000,
};

/* It lies just below the thread's red zone. */
typedef struct {
	stub_head head;
	uint64_t rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12, r13, flags, rip;
} stub_frame;

_Static_assert(offsetof(stub_frame, rax) == 104 && offsetof(stub_frame, rip) == 216,
	       "the stub has these offsets");

extern const char stub_rest[];

/* clang-format off */
__asm__(
	"	.pushsection .rodata\n"
	"	.intel_syntax noprefix\n"
	"	.macro system_call number\n"
	"	mov eax, \\number\n"
	"	syscall\n"
	"	.endm\n"
	"	.macro libc_call index\n"
	"	call [rip + .Lfunctions + 8 * \\index]\n"
	"	.endm\n"
	"	.global stub_start, stub_rest, stub_end\n"
	"stub_start:\n"
	"	mov rbx, rsp\n"
	"	lea rsi, [rbx + 16]\n"
	"	call .Lset_mask\n"
	/* The second thread's stack, and 128 KiB above it for this one, whose own may be small. */
	"	xor edi, edi\n"
	"	mov rsi, [rip + .Lfunctions + 56]\n"
	"	add rsi, 0x20000\n"
	"	mov edx, 3\n"     /* PROT_READ | PROT_WRITE */
	"	mov r10d, 0x22\n" /* MAP_PRIVATE | MAP_ANONYMOUS */
	"	or r8d, -1\n"
	"	xor r9d, r9d\n"
	"	system_call " G_STRINGIFY(SYS_mmap) "\n"
	"	test rax, rax\n"
	"	js .Lrest\n"
	"	mov rbp, rax\n"
	"	lea rsp, [rbp + rsi - 0x8000]\n"
	"	or eax, -1\n"
	"	or edx, -1\n"
	"	xsave64 [rsp]\n"
	"	cld\n"
	"	libc_call 0\n" /* __errno_location() */
	"	mov r12, rax\n"
	"	mov r13d, [rax]\n"
	"	mov rax, [rbx]\n"
	"	mov [rbp], rax\n"
	"	inc dword ptr [rbp + 16]\n"
	"	lea rdi, [rsp + 0x7f00]\n" /* Zeros are a new pthread_attr_t. */
	"	mov rsi, rbp\n"
	"	mov rdx, [rip + .Lfunctions + 56]\n"
	"	libc_call 2\n" /* pthread_attr_setstack(attributes, stack, size) */
	"	call .Lborrow_arena\n"
	"	mov [rsp + 0x7f80], rax\n"
	"	lea rdi, [rbp + 8]\n"
	"	lea rsi, [rsp + 0x7f00]\n"
	"	lea rdx, [rip + .Lthread]\n"
	"	mov rcx, rbp\n"
	"	libc_call 1\n" /* pthread_create(&thread, attributes, .Lthread, stack) */
	"	mov rdi, [rsp + 0x7f80]\n"
	"	call .Lreturn_arena\n"
	"	mov rdi, rbp\n"
	"	mov rsi, [rip + .Lfunctions + 56]\n"
	"	test eax, eax\n"
	"	jz .Lwait\n"
	"	system_call " G_STRINGIFY(SYS_munmap) "\n"
	"	jmp .Lcreated\n"
	".Lwait:\n"
	"	add rdi, 20\n"
	"	xor esi, esi\n" /* FUTEX_WAIT */
	"	xor edx, edx\n"
	"	lea r10, [rbx + 32]\n"
	"	system_call " G_STRINGIFY(SYS_futex) "\n"
	".Lcreated:\n"
	"	mov [r12], r13d\n"
	"	or eax, -1\n"
	"	or edx, -1\n"
	"	xrstor64 [rsp]\n"
	"	lea rdi, [rsp - 0x18000]\n"
	"	mov rsp, rbx\n"
	"	mov esi, 0x20000\n"
	"	system_call " G_STRINGIFY(SYS_munmap) "\n"
	/* stub_leave() takes the thread from here. All that follows is for a tracer that is gone. */
	".Lrest:\n"
	"	xor edi, edi\n"
	"	xor esi, esi\n"
	"	lea rdx, [rbx + 48]\n"
	"	mov dword ptr [rdx + 8], 250000000\n"
	"	xor r10d, r10d\n"
	"	system_call " G_STRINGIFY(SYS_ppoll) "\n"
	"stub_rest:\n"
	"	mov [rdx + 8], esi\n"
	/* A signal that came meanwhile must end the waiting call just as it would have. */
	"	lea rdi, [rbx + 72]\n"
	"	mov esi, 8\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigpending) "\n"
	"	mov rbp, [rbx + 24]\n"
	"	not rbp\n"
	"	and rbp, [rdi]\n"
	".Lnext_signal:\n"
	"	bsf rdi, rbp\n"
	"	jz .Ldeliver\n"
	"	btr rbp, rdi\n"
	"	inc edi\n"
	"	xor esi, esi\n"
	"	lea rdx, [rbx + 72]\n"
	"	mov r10d, 8\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigaction) "\n"
	"	cmp qword ptr [rdx], 1\n" /* SIG_DFL or SIG_IGN */
	"	jbe .Lnext_signal\n"
	"	test byte ptr [rdx + 11], 0x10\n" /* SA_RESTART */
	"	jnz .Lnext_signal\n"
	"	mov eax, [rbx + 68]\n"
	"	or [rbx + 64], eax\n"
	/* ppoll(NULL, 0, &no_time, &own_mask) runs the handlers, and tells whether there were any. */
	".Ldeliver:\n"
	"	xor edi, edi\n"
	"	xor esi, esi\n"
	"	lea rdx, [rbx + 48]\n"
	"	lea r10, [rbx + 24]\n"
	"	mov r8d, 8\n"
	"	system_call " G_STRINGIFY(SYS_ppoll) "\n"
	"	cmp eax, -" G_STRINGIFY(EINTR) "\n"
	"	jne .Lreturn\n"
	"	cmp [rbx + 64], esi\n"
	"	je .Lreturn\n"
	"	mov [rbx + 104], rax\n"
	"	add qword ptr [rbx + 216], 2\n"
	".Lreturn:\n"
	"	lea rsi, [rbx + 24]\n"
	"	call .Lset_mask\n"
	"	add rsp, 104\n"
	"	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12, r13\n"
	"	pop \\register\n"
	"	.endr\n"
	"	popfq\n"
	"	ret 128\n"

	".Lset_mask:\n"
	"	mov edi, 2\n" /* SIG_SETMASK */
	"	xor edx, edx\n"
	"	mov r10d, 8\n"
	"	system_call " G_STRINGIFY(SYS_rt_sigprocmask) "\n"
	"	ret\n"

	/* Gives a thread with no arena the borrowed one. Returns its variable then, and otherwise 0. */
	".Lborrow_arena:\n"
	"	xor eax, eax\n"
	"	mov rcx, [rip + .Lfunctions + 64]\n"
	"	jrcxz .Ldone\n"
	"	mov rdx, [rip + .Lfunctions + 72]\n"
	"	add rdx, fs:0\n"
	"	cmp [rdx], rax\n"
	"	jne .Ldone\n"
	"	mov [rdx], rcx\n"
	"	mov rax, rdx\n"
	".Ldone:\n"
	"	ret\n"
	/* glibc has not counted the thread among the arena's, so it must not find that at its end. */
	".Lreturn_arena:\n"
	"	test rdi, rdi\n"
	"	jz .Ldone\n"
	"	and qword ptr [rdi], 0\n"
	"	ret\n"

	/* The second thread. r12 is its stack, ebp its socket, and rbx the attach_load_message. */
	".Lthread:\n"
	"	push rbx\n"
	"	push rbp\n"
	"	push r12\n"
	"	push 0\n" /* What .Lborrow_arena returned, at rbx + 88. */
	"	push [rdi]\n" /* The token, at rbx + 80. */
	"	mov r12, rdi\n"
	"	sub rsp, 80\n"
	"	mov rbx, rsp\n"
	"	mov rax, [rdi]\n"
	"	not rax\n"
	"	mov [rbx], rax\n" /* Not the token, should no message come. */
	"	mov edi, 3\n"
	"	or esi, -1\n"
	"	mov edx, 2\n" /* CLOSE_RANGE_UNSHARE */
	"	system_call " G_STRINGIFY(SYS_close_range) "\n"
	"	test eax, eax\n"
	"	jz .Lapart\n"
	"	mov edi, 0x400\n" /* CLONE_FILES */
	"	system_call " G_STRINGIFY(SYS_unshare) "\n"
	".Lapart:\n"
	"	push -1\n"        /* The two descriptors, at rbx - 8, after their cmsghdr. */
	"	push 0\n"
	"	push 0\n"
	"	mov edi, 1\n"       /* AF_UNIX */
	"	mov esi, 0x80005\n" /* SOCK_SEQPACKET | SOCK_CLOEXEC */
	"	xor edx, edx\n"
	"	system_call " G_STRINGIFY(SYS_socket) "\n"
	"	mov ebp, eax\n"
	"	mov eax, [rbx + 80]\n"
	"	shl rax, 32\n"
	"	or rax, 1 | " G_STRINGIFY(STUB_SOCKET_LETTER) " << 24\n"
	"	push rax\n" /* struct sockaddr_un */
	"	mov edi, ebp\n"
	"	mov rsi, rsp\n"
	"	mov edx, 8\n"
	"	system_call " G_STRINGIFY(SYS_connect) "\n"
	"	push 80\n" /* struct iovec */
	"	push rbx\n"
	"	mov rax, rsp\n"
	"	lea rcx, [rbx - 24]\n"
	"	.irp word, 0, 0, 24, rcx, 1, rax, 0, 0\n" /* struct msghdr, from its end */
	"	push \\word\n"
	"	.endr\n"
	"	mov rsi, rsp\n"
	"	mov edx, 0x40000000\n" /* MSG_CMSG_CLOEXEC */
	"	system_call " G_STRINGIFY(SYS_recvmsg) "\n"
	"	mov rax, [rbx]\n"
	"	cmp rax, [rbx + 80]\n"
	"	jne .Lclose\n"
	"	call .Lborrow_arena\n"
	"	mov [rbx + 88], rax\n"
	"	lea rdi, [rbx + 8]\n"
	"	mov esi, 6\n"  /* RTLD_NOW | RTLD_NOLOAD */
	"	libc_call 4\n" /* dlopen(library_name, ...) */
	"	test rax, rax\n"
	"	jnz .Lloaded\n"
	"	mov eax, [rbx - 8]\n"
	"	call .Lload\n"
	"	jnz .Lloaded\n"
	"	mov eax, [rbx - 4]\n" /* It may lack libgcc_s. */
	"	call .Lload\n"
	"	mov eax, [rbx - 8]\n"
	"	call .Lload\n"
	"	jz .Lfailed\n"
	".Lloaded:\n"
	"	mov rdi, rax\n"
	"	lea rsi, [rbx + 24]\n"
	"	libc_call 5\n" /* dlsym(library, entry) */
	"	test rax, rax\n"
	"	jz .Lfailed\n"
	"	mov edi, ebp\n"
	"	call rax\n"
	"	jmp .Lclose\n"
	".Lfailed:\n"
	"	libc_call 6\n" /* dlerror() */
	"	xor edx, edx\n"
	".Lmeasure:\n"
	"	inc edx\n"
	"	cmp byte ptr [rax + rdx], 0\n"
	"	jne .Lmeasure\n"
	"	mov edi, ebp\n"
	"	mov rsi, rax\n"
	"	system_call " G_STRINGIFY(SYS_write) "\n" /* SIGPIPE is blocked. */
	".Lclose:\n"
	"	.irp descriptor, ebp, [rbx-8], [rbx-4]\n"
	"	mov edi, \\descriptor\n"
	"	system_call " G_STRINGIFY(SYS_close) "\n"
	"	.endr\n"
	"	mov rdi, [r12 + 8]\n"
	"	libc_call 3\n" /* pthread_detach(thread) */
	"	mov rdi, [rbx + 88]\n"
	"	call .Lreturn_arena\n"
	"	lea rdi, [r12 + 16]\n"
	"	system_call " G_STRINGIFY(SYS_set_tid_address) "\n"
	"	mov edi, " G_STRINGIFY(STUB_CLONE_FLAGS) "\n"
	"	xor esi, esi\n"
	"	system_call " G_STRINGIFY(SYS_clone) "\n"
	"	test eax, eax\n"
	"	jz .Lreap\n"
	"	lea rsp, [rbx + 96]\n"
	"	pop r12\n"
	"	pop rbp\n"
	"	pop rbx\n"
	"	ret\n"

	/* The third thread, which uses no stack. */
	".Lreap:\n"
	"	lea rdi, [r12 + 16]\n"
	"	mov edx, 1\n"
	"	xor r10d, r10d\n"
	"	system_call " G_STRINGIFY(SYS_futex) "\n" /* FUTEX_WAIT */
	"	cmp [rdi], esi\n"
	"	jne .Lreap\n"
	"	add rdi, 4\n"
	"	inc esi\n"
	"	mov [rdi], esi\n"
	"	system_call " G_STRINGIFY(SYS_futex) "\n" /* FUTEX_WAKE */
	"	mov rdi, r12\n"
	"	mov rsi, [rip + .Lfunctions + 56]\n"
	"	system_call " G_STRINGIFY(SYS_munmap) "\n"
	"	xor edi, edi\n"
	"	system_call " G_STRINGIFY(SYS_exit) "\n"
	/* Loads the descriptor in eax, and sets the zero flag if that fails. */
	".Lload:\n"
	"	lea rdi, [rbx + 40 + 32]\n" /* The end of ATTACH_PATH. */
	"	movabs rcx, 0x2f2f2f2f2f2f2f2f\n"
	"	mov [rdi - 8], rcx\n"
	"	mov ecx, 10\n"
	".Ldigit:\n"
	"	xor edx, edx\n"
	"	div ecx\n"
	"	add dl, '0'\n"
	"	dec rdi\n"
	"	mov [rdi], dl\n"
	"	test eax, eax\n"
	"	jnz .Ldigit\n"
	"	push rax\n"
	"	lea rdi, [rbx + 40]\n"
	"	mov esi, 2\n"  /* RTLD_NOW */
	"	libc_call 4\n" /* dlopen(path, ...) */
	"	pop rcx\n"
	"	test rax, rax\n"
	"	ret\n"
	".Lfunctions:\n"
	"stub_end:\n"
	"	.att_syntax\n"
	"	.popsection\n");
/* clang-format on */

bool stub_suits(const GElf_Ehdr *header)
{
	unsigned a, b, features = 0, d;
	__get_cpuid(1, &a, &b, &features, &d);
	return header->e_machine == EM_X86_64 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
	       features & bit_OSXSAVE;
}

bool stub_redirect(const target *process, tracee *thread, stub_head head)
{
	struct user_regs_struct now;
	if (ptrace(PTRACE_GETREGS, thread->tid, NULL, &now) != 0)
		return false;
	memcpy(thread->registers, &now, sizeof(now));
	/* The kernel would restart the call on the way out of this stop. The stub does so later. */
	long restart = (long)now.orig_rax >= 0 && result_asks_for_restart((long)now.rax)
			       ? (long)now.rax
			       : 0;
	if (restart) {
		now.rip -= SYSTEM_CALL_BYTES;
		now.rax = restart == RESTART_BY_CONTINUING ? SYS_restart_syscall : now.orig_rax;
	}
	head.fails_if_handled = restart == RESTART_UNLESS_HANDLED;
	head.fails_unless_asked = restart == RESTART_IF_ASKED;
	/* clang-format off */
	stub_frame frame = { head, now.rax, now.rcx, now.rdx, now.rsi, now.rdi, now.r8, now.r9,
		now.r10, now.r11, now.rbx, now.rbp, now.r12, now.r13, now.eflags, now.rip };
	/* clang-format on */
	now.rsp -= RED_ZONE_BYTES + sizeof(frame);
	now.rip = process->padding.start;
	now.orig_rax = -1;
	return stub_write_frame(thread->tid, now.rsp, &frame.head, sizeof(frame)) &&
	       ptrace(PTRACE_SETREGS, thread->tid, NULL, &now) == 0;
}

void stub_leave(const target *process, const stub_visit *visit)
{
	uintptr_t rest = process->padding.start + ((uintptr_t)stub_rest - (uintptr_t)stub_start);
	pid_t tid = visit->thread.tid;
	stop_rules rules = { .deadline = timeout_now() + LEAVE_NANOSECONDS };
	thread_stop thread = { .traced = { AT_FDCWD, process->pid, .tid = tid } };
	for (; thread.traced.call.pc != rest; tracee_look(&thread.traced)) {
		if (timeout_now() > rules.deadline)
			return;
		g_usleep(LOOK_MICROSECONDS);
	}
	thread_stop_begin(&thread, &rules);
	/* The kernel then restarts the thread's own call, or makes it fail for a handler. */
	if (thread_stop_await(&thread, &rules) && thread.traced.registers[TRACED_PC] == rest &&
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(visit->signal_mask), &visit->signal_mask) == 0 &&
	    ptrace(PTRACE_SETREGS, tid, NULL, visit->thread.registers) == 0) {
		/* The time in the stub comes off the call's timeout too. */
		thread.traced = visit->thread;
		thread.call_deadline = visit->call_deadline;
	}
	thread_stop_end(&thread);
}

#endif
