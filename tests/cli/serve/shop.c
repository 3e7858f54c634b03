/* Holds a catalogue until a file "stop" appears. With an argument, it also leaks all the while. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile kept;

static void load_catalogue(void)
{
	kept = memset(malloc(8 << 20), 1, 8 << 20);
}

static void take_order(void)
{
	kept = memset(malloc(20 << 10), 1, 20 << 10);
}

int main(int argc, char **argv)
{
	(void)argv;
	load_catalogue();
	for (int i = 0; i < 6000 && access("stop", F_OK) != 0; i++) {
		if (argc > 1)
			take_order();
		usleep(20000);
	}
	return 0;
}
