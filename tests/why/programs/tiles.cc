// Freeing one mapped block raises glibc's mmap threshold, so each thread's arena then keeps a
// buffer.
#include <atomic>
#include <cstdio>
#include <thread>
#include <unistd.h>
#include <vector>

static char *volatile seen;
static std::atomic<int> finished;

static void encode_tiles()
{
	for (int i = 0; i < 3; i++) {
		std::vector<char> tile(11 << 20, 1);
		seen = tile.data();
		usleep(50000);
	}
	finished++;
	pause();
}

int main()
{
	for (int i = 0; i < 5; i++)
		std::thread(encode_tiles).detach();
	while (finished < 5)
		usleep(10000);
	fputs("ready\n", stderr);
	sleep(300);
}
