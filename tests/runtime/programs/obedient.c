/*
 * A server to attach to. It holds some memory from the start, and prints its pid. Each line of its
 * input then names a request, which it carries out and answers with a line. It ends with its input.
 */
#include "cases.h"
#include "small_pages.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static void *early_blocks[100];

static void *filled(size_t size_bytes)
{
	return keep(memset(keep(malloc(size_bytes)), 1, size_bytes));
}

NAMED void before_attaching(void)
{
	for (size_t i = 0; i < COUNT_OF(early_blocks); i++)
		early_blocks[i] = filled(100 * KIB);
}

static void free_early(void)
{
	for (size_t i = 0; i < COUNT_OF(early_blocks); i++)
		free(early_blocks[i]);
}

NAMED void leak(void)
{
	for (int i = 0; i < 100; i++)
		keep(memset(keep(malloc(10000)), 1, 10000));
	churn(100);
}

/* One block from each way in, of which libc's own calls pass none of this program's tables. */
NAMED void use_all(void)
{
	void *aligned;
	REQUIRE(posix_memalign(&aligned, 64, 1000) == 0);
	keep(aligned);
	keep(calloc(10, 100));
	keep(realloc(keep(malloc(10)), 1000));
	keep(aligned_alloc(8, 1000));
	keep(mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
		  0));
}

NAMED void through_libc(void)
{
	char *text;
	REQUIRE(asprintf(&text, "%4999d", 0) > 0);
	keep(text);
}

static void use_plugin(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY);
	REQUIRE(library);
	((void *(*)(size_t))dlsym(library, "plugin_allocate"))(5000);
	dlclose(library);
}

static void load(void)
{
	use_plugin("first.so");
	use_plugin("second.so");
}

NAMED void in_child(void)
{
	keep(malloc(7000));
}

/* The child lives as long as its parent. */
static void fork_child(void)
{
	int alive[2], started[2];
	REQUIRE(pipe(alive) == 0 && pipe(started) == 0);
	if (fork() == 0) {
		close(alive[1]);
		in_child();
		REQUIRE(write(started[1], "", 1) == 1);
		_exit((int)read(alive[0], &(char){ 0 }, 1));
	}
	REQUIRE(read(started[0], &(char){ 0 }, 1) == 1);
}

/* Prints what attaching changes, and detaching must put back. */
static void show_bindings(void)
{
	void *(*volatile bound)(size_t) = malloc;
	printf("%p %p %p %p ", (void *)bound, dlsym(RTLD_DEFAULT, "malloc"),
	       dlsym(RTLD_DEFAULT, "free"), dlsym(RTLD_DEFAULT, "mmap"));
}

static void stay_in_handler(int number)
{
	(void)number;
	if (write(STDOUT_FILENO, "trapped\n", 8) != 8 || read(STDIN_FILENO, &(char){ 0 }, 1) != 1)
		_exit(1);
}

/* Its only thread is at no safe point until the next byte of input. */
static void trap(void)
{
	signal(SIGUSR1, stay_in_handler);
	raise(SIGUSR1);
}

static void hide(void)
{
	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
}

static void run_again(void)
{
	execl("/proc/self/exe", "obedient", NULL);
}

static void crash(void)
{
	abort();
}

static void do_nothing(void)
{
}

static const test_case requests[] = {
	{ "leak", leak },       { "all", use_all },     { "libc", through_libc },
	{ "load", load },       { "fork", fork_child }, { "bindings", show_bindings },
	{ "free", free_early }, { "trap", trap },       { "hide", hide },
	{ "exec", run_again },  { "crash", crash },     { "ping", do_nothing },
};

int main(void)
{
	before_attaching();
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d\n", getpid());
	for (char name[32]; scanf("%31s", name) == 1;) {
		const test_case *asked = requests;
		while (strcmp(asked->name, name) != 0)
			REQUIRE(++asked < requests + COUNT_OF(requests));
		asked->run();
		printf("%s\n", name);
	}
	REQUIRE(!ferror(stdin));
}
