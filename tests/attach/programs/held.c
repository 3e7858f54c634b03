/*
 * Preloaded, it prints the process's id and holds main() back until a line of input comes.
 * With DENY_WRITE_EXECUTE set, it first does what systemd's MemoryDenyWriteExecute does.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	SET_MDWE = 65,
	REFUSE_EXEC_GAIN = 1
};

typedef int main_function(int count, char **arguments, char **environment);
typedef int starter(main_function *run, int count, char **arguments, void *initialize, void *finish,
		    void *finish_loader, void *stack_end);

static main_function *real_main;

static int hold(int count, char **arguments, char **environment)
{
	int is_denied =
		getenv("DENY_WRITE_EXECUTE") && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0;
	dprintf(STDOUT_FILENO, "%d\n%s", getpid(), is_denied ? "denied\n" : "");
	if (read(STDIN_FILENO, &(char){ 0 }, 1) != 1)
		_exit(1);
	return real_main(count, arguments, environment);
}

/* A constructor would wait inside the loader, where attach does not stop a thread. */
starter __libc_start_main;
int __libc_start_main(main_function *run, int count, char **arguments, void *initialize,
		      void *finish, void *finish_loader, void *stack_end)
{
	real_main = run;
	starter *start = (starter *)dlsym(RTLD_NEXT, "__libc_start_main");
	return start(hold, count, arguments, initialize, finish, finish_loader, stack_end);
}
