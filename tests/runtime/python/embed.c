/* usage: embed LIBPYTHON CODE. It loads the interpreter long after the program has started. */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **arguments)
{
	void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	if (!library)
		return 2;
	((void (*)(void))dlsym(library, "Py_Initialize"))();
	return ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[2]);
}
