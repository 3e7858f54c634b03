/* GCC knows which registers a free in the same file leaves alone, and keeps values in them. */
#include "small_heap.c" /* NOLINT(bugprone-suspicious-include) */

static volatile long seed = 3;

int main(void)
{
	static void *blocks[1000];
	for (int i = 0; i < 1000; i++)
		blocks[i] = malloc(100);
	long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed, g = seed, h = seed,
	     k = seed;
	double x = (double)seed, y = (double)seed;
	for (int i = 0; i < 900; i++) {
		free(blocks[i]);
		a ^= b + i, b ^= c + 1, c ^= d + 2, d ^= e + 3, e ^= f + 4, f ^= g + 5, g ^= h + 6;
		h ^= k + 7, k ^= a + 8;
		x += y / 3, y += 1.5;
	}
	printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %f %f\n", a, b, c, d, e, f, g, h, k, x, y);
	return 0;
}
