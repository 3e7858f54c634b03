// A map of sessions, from which none is ever removed.
#include <cstdio>
#include <map>
#include <string>
#include <unistd.h>

namespace shop
{
struct Sessions {
	std::map<int, std::string> by_id;

	void open(int id)
	{
		by_id[id] = std::string(3000, 'x');
	}
};
} // namespace shop

int main()
{
	shop::Sessions sessions;
	fputs("ready\n", stderr);
	for (int id = 0; id < 75000; id++) {
		sessions.open(id);
		if (id % 5 == 0)
			usleep(20000);
	}
}
