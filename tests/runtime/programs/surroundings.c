/* Changes what the runtime depends on: descriptors, folders, signals, identity and limits. */
#include "crowd.h"
#include "quiet_fork.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Returns only when a peak dump has been taken. */
static void rise_and_fall(size_t size_bytes)
{
	free(keep(memset(keep(malloc(size_bytes)), 1, size_bytes)));
}

NAMED void afterwards(void)
{
	rise_and_fall(16 * MIB);
	keep(memset(keep(malloc(4 * MIB)), 1, MIB));
}

static void reuse_descriptors(void)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 1024;
	REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	closefrom(0);
	rise_and_fall(8 * MIB);
	for (int fd = 0; fd < 1024; fd++) {
		close(fd);
		REQUIRE(open("reused", O_RDWR | O_CREAT | O_APPEND, 0600) == fd);
	}
	afterwards();
	for (int fd = 0; fd < 1024; fd++)
		REQUIRE(write(fd, "x", 1) == 1);
	_exit(0);
}

/* The runtime's thread, which starts again after setuid, must not keep a copy of the write end. */
static void close_pipe(void)
{
	for (int i = 0; i < 20; i++) {
		int ends[2], status = 0;
		REQUIRE(pipe2(ends, O_NONBLOCK) == 0);
		REQUIRE(setuid(getuid()) == 0);
		usleep(i * 10);
		close(ends[1]);
		REQUIRE(read(ends[0], &status, 1) == 0);
		close(ends[0]);
	}
	afterwards();
}

static void change_folder(void)
{
	umask(0777);
	REQUIRE(chdir("/") == 0);
	closefrom(3);
	execl(program_path, program_path, "plain", NULL);
}

static void drop_privileges(void)
{
	rise_and_fall(8 * MIB);
	REQUIRE(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
	afterwards();
}

int capset(void *header, void *capabilities);

/* No thread may keep what the program gave up. */
static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = { 0 };
	REQUIRE(capset(&header, none) == 0);
	REQUIRE(system("! grep '^CapEff:.0*[1-9a-f]' /proc/$PPID/task/*/status") == 0);
	afterwards();
}

static void new_user_namespace(void)
{
	REQUIRE(unshare(CLONE_NEWUSER) == 0);
	afterwards();
	usleep(100000);
}

static void change_root(void)
{
	mkdir("empty", 0700);
	REQUIRE(unshare(CLONE_NEWUSER) == 0 && chroot("empty") == 0 && chdir("/") == 0);
	if (case_arguments[0]) {
		closefrom(3);
		REQUIRE(chroot("/") == 0);
	}
	afterwards();
}

/* A signal that every thread of the program blocks would otherwise go to the runtime's. */
static void blocked_signals(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	for (int number = 1; number <= SIGRTMAX; number++) {
		if (number == SIGKILL || number == SIGSTOP || !sigismember(&all, number))
			continue;
		kill(getpid(), number);
		if (number == SIGPIPE || number == SIGXFSZ)
			rise_and_fall(number * MIB / 2);
		usleep(1000);
		REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){ 0 }) == number);
	}
	afterwards();
}

static void do_nothing(int number)
{
	(void)number;
}

static void interruptions(void)
{
	/* Dumps interrupt nothing. */
	REQUIRE(usleep(100000) == 0 && poll(NULL, 0, 100) == 0);

	/* The program's own signals interrupt what they did before, and no dump. */
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	ualarm(500, 500);
	REQUIRE(poll(NULL, 0, 60000) == -1 && errno == EINTR);
	for (size_t size_bytes = MIB; size_bytes < 16 * MIB; size_bytes *= 2)
		rise_and_fall(size_bytes);
	afterwards();
}

static void *wait_for_nothing(void *unused)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	REQUIRE(!"epoll_wait has returned");
	return unused;
}

/* The signals come while this thread maps memory, and so is often inside the runtime. */
static void ignored_signals(void)
{
	pthread_t thread;
	signal(SIGHUP, SIG_IGN);
	REQUIRE(pthread_create(&thread, NULL, wait_for_nothing, NULL) == 0);
	for (int i = 0; i < 100; i++) {
		if (quiet_fork() == 0) {
			kill(getppid(), i % 2 ? SIGHUP : SIGWINCH);
			_exit(0);
		}
		while (waitpid(-1, NULL, WNOHANG) == 0)
			munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	}
	afterwards();
}

static void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;
	getrlimit(resource, &limit);
	limit.rlim_cur = value;
	REQUIRE(setrlimit(resource, &limit) == 0);
}

/* The heap has room for these blocks, and the runtime has none for its notes on them. */
static void no_memory(void)
{
	rise_and_fall(8 * MIB);
	execl("/no/such/program", "nothing", NULL);
	mallopt(M_TOP_PAD, 512 * MIB);
	mallopt(M_MMAP_MAX, 0);
	keep(malloc(32 * MIB));
	struct rlimit before;
	getrlimit(RLIMIT_AS, &before);
	set_limit(RLIMIT_AS, 0);
	REQUIRE(!keep(malloc(1024 * MIB)));
	for (int i = 0; i < 400; i++)
		REQUIRE(keep(malloc(MIB)));
	if (case_arguments[0])
		set_limit(RLIMIT_AS, before.rlim_cur);
}

static void limit_file_size(void)
{
	rise_and_fall(8 * MIB);
	/* The end of an image waits for the dump's files, even if it then fails. */
	execl("/no/such/program", "nothing", NULL);
	set_limit(RLIMIT_FSIZE, 1000);
	afterwards();
}

static void fill_disk(void)
{
	rise_and_fall(8 * MIB);
	execl("/no/such/program", "nothing", NULL);
	static char page[4096];
	int fd = open(case_arguments[0], O_WRONLY | O_CREAT, 0600);
	while (write(fd, page, sizeof(page)) > 0)
		;
	REQUIRE(errno == ENOSPC);
	afterwards();
}

NAMED void descend(unsigned path, int depth)
{
	if (!depth)
		keep(malloc(16));
	else if (path % 2)
		descend(path / 2, depth - 1), keep(NULL);
	else
		descend(path / 2, depth - 1), churn(0);
	keep(NULL);
}

/* Keeps a block from a stack that no dump has seen, again and again, until it is killed. */
static void new_stacks(void)
{
	for (unsigned path = 0; path < 1 << 20; path++) {
		descend(path, 20);
		if (path % 16 == 0)
			usleep(100);
	}
}

CASES({ "plain", afterwards }, { "reuse-descriptors", reuse_descriptors },
      { "close-pipe", close_pipe }, { "chdir", change_folder },
      { "drop-privileges", drop_privileges }, { "drop-capabilities", drop_capabilities },
      { "unshare", new_user_namespace }, { "chroot", change_root },
      { "blocked-signals", blocked_signals }, { "interruptions", interruptions },
      { "ignored-signals", ignored_signals }, { "no-memory", no_memory },
      { "file-size", limit_file_size }, { "fill-disk", fill_disk }, { "new-stacks", new_stacks })
