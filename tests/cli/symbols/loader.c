/* Loads each named library in turn, keeps a block from it, and unloads it. Prints where it was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*enter)(void) = library ? dlsym(library, "enter") : NULL;
		if (!enter)
			return 1;
		enter();
		printf("%p\n", enter);
		dlclose(library);
	}
	return 0;
}
