/* Makes processes, and ends or replaces them, in every way. */
#include "crowd.h"

#include <spawn.h>
#include <sys/wait.h>

NAMED void in_parent(void)
{
	keep(malloc(1000));
}

NAMED void in_child(void)
{
	keep(malloc(2000));
}

static void require_status(pid_t child, int expected)
{
	int status = 0;
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

static void fork_one(pid_t (*make)(void), void (*work)(void))
{
	pid_t child = make();
	if (child == 0) {
		work();
		_exit(3);
	}
	require_status(child, 3);
}

static void churn_and_keep(void)
{
	churn(1000);
	munmap(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MIB);
	in_child();
}

static void among_threads(void)
{
	in_parent();
	crowd_start(8);
	for (int i = 0; i < 12; i++)
		fork_one(fork, churn_and_keep);
	crowd_stop();
}

NAMED void in_handler(void)
{
	churn(100);
	free(keep(memset(keep(malloc(8 * MIB)), 1, 8 * MIB)));
	keep(malloc(10));
}

/* These run inside the runtime's own handlers, and those that a case adds outside them. */
static void add_early_handlers(int count, char **arguments)
{
	if (count > 1 && strcmp(arguments[1], "handlers") == 0)
		pthread_atfork(in_handler, in_handler, in_handler);
}

__attribute__((section(".preinit_array"),
	       used)) static void (*preinit)(int, char **) = add_early_handlers;

static void handlers(void)
{
	pthread_atfork(in_handler, in_handler, in_handler);
	fork_one(fork, in_child);
}

static void *churn_in_thread(void *data)
{
	churn(20000);
	in_child();
	return data;
}

static void start_threads(void)
{
	crowd_start(2);
	free(keep(memset(keep(malloc(8 * MIB)), 1, 8 * MIB)));
	pthread_t threads[4];
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		threads[i] = thread_start(churn_in_thread, NULL);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		thread_join(threads[i]);
	crowd_stop();
}

static void without_handlers(void)
{
	fork_one(_Fork, start_threads);
}

static void *fork_and_leave(void *data)
{
	pid_t child = fork();
	if (child == 0)
		in_child();
	else
		require_status(child, 0);
	return data;
}

/* The child ends when its one thread returns. */
static void from_thread(void)
{
	thread_join(thread_start(fork_and_leave, NULL));
}

/* Lives until the file that it is given exists. */
static void become_daemon(void)
{
	pid_t child = fork();
	if (child) {
		require_status(child, 0);
		return;
	}
	REQUIRE(setsid() > 0 && daemon(0, 1) == 0);
	closefrom(0);
	in_child();
	for (int i = 0; i < 6000 && access(case_arguments[0], F_OK) != 0; i++)
		usleep(10000);
	exit(0);
}

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork)
NAMED void vfork_and_exec(const char *path, int expected)
{
	pid_t child = vfork();
	if (child == 0) {
		execl(path, path, "child", NULL);
		_exit(127);
	}
	require_status(child, expected);
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork)

static void spawning(void)
{
	vfork_and_exec(program_path, 0);
	vfork_and_exec("/no/such/program", 127);

	pid_t child = 0;
	char *arguments[] = { program_path, "child", NULL };
	REQUIRE(posix_spawn(&child, program_path, NULL, NULL, arguments, environ) == 0);
	require_status(child, 0);
	REQUIRE(posix_spawnp(&child, "no-such-program", NULL, NULL, arguments, environ) == ENOENT);

	REQUIRE(WEXITSTATUS(system("exit 4")) == 4);
	FILE *shell = popen("echo 5", "r");
	REQUIRE(shell && fgetc(shell) == '5' && fgetc(shell) == '\n' && pclose(shell) == 0);
	in_parent();
}

static void failing_execs(void)
{
	char *arguments[] = { "nothing", NULL };
	REQUIRE(execv("/no/such/program", arguments) == -1 && errno == ENOENT);
	REQUIRE(execve("/", arguments, environ) == -1 && errno == EACCES);
	REQUIRE(execvp("no-such-program", arguments) == -1);
	REQUIRE(execlp("no-such-program", "nothing", NULL) == -1);
	REQUIRE(execle("/no/such/program", "nothing", NULL, environ) == -1 && errno == ENOENT);
	REQUIRE(fexecve(-1, arguments, environ) == -1 && errno == EINVAL);
	in_parent();
}

static void replace_image(void)
{
	in_parent();
	crowd_start(2);
	execle(program_path, program_path, "child", NULL, environ);
	REQUIRE(!"exec returned");
}

static void underscore_exit(void)
{
	in_parent();
	_exit(6);
}

static void quick(void)
{
	in_parent();
	quick_exit(6);
}

static void exit_now(int number)
{
	_exit(number);
}

/* The signal mostly comes while the thread is inside the runtime. */
static void exit_in_handler(void)
{
	in_parent();
	signal(SIGALRM, exit_now);
	ualarm(20000, 0);
	crowd_run(NULL);
}

static volatile sig_atomic_t fork_count;

static void do_nothing(void)
{
}

static void fork_in_handler(int number)
{
	(void)number;
	fork_one(fork, do_nothing);
	REQUIRE(setuid(getuid()) == 0);
	if (++fork_count < 20)
		ualarm(500, 0);
}

/* With one thread, glibc's malloc takes no lock that fork would wait for. */
static void interrupting_malloc(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = fork_in_handler }, NULL);
	ualarm(500, 0);
	while (fork_count < 20)
		churn(100);
	in_parent();
}

/* Nor does its fork. */
static void interrupting_fork(void)
{
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_handler = fork_in_handler, .sa_flags = SA_RESTART },
		  NULL);
	ualarm(500, 0);
	while (fork_count < 20) {
		pid_t child = fork();
		if (child == 0)
			_exit(0);
		REQUIRE(child > 0);
	}
	while (wait(NULL) > 0)
		continue;
	in_parent();
}

CASES({ "child", in_child }, { "interrupting-malloc", interrupting_malloc },
      { "interrupting-fork", interrupting_fork }, { "among-threads", among_threads },
      { "handlers", handlers }, { "without-handlers", without_handlers },
      { "from-thread", from_thread }, { "daemon", become_daemon }, { "spawning", spawning },
      { "failing-execs", failing_execs }, { "exec", replace_image }, { "_exit", underscore_exit },
      { "quick-exit", quick }, { "exit-in-handler", exit_in_handler })
