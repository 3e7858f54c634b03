/* usage: again LIBPYTHON CODE. It runs the code in an interpreter that has been started again. */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **arguments)
{
	void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	if (!library)
		return 2;
	void (*initialize)(void) = (void (*)(void))dlsym(library, "Py_Initialize");
	initialize();
	((void (*)(void))dlsym(library, "Py_Finalize"))();
	initialize();
	return ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[2]);
}
