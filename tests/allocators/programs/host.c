/* Runs a plugin's main with the other arguments. It first loads and unloads the plugin twice. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
	for (int i = 0; i < 2; i++)
		dlclose(dlopen(arguments[1], RTLD_NOW));
	int (*run)(int, char **) =
		(int (*)(int, char **))dlsym(dlopen(arguments[1], RTLD_NOW), "main");
	return run(count - 1, arguments + 1);
}
