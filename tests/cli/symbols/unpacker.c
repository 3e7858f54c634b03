/*
 * Loads a library and deletes it, as a JVM does with a JNI library. It then calls the library's
 * enter(), and waits for the end of its input.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*enter)(void) = library ? dlsym(library, "enter") : NULL;
	if (!enter || unlink(argv[1]) != 0)
		return 1;
	enter();
	while (getchar() != EOF)
		;
	return 0;
}
