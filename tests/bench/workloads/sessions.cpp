// Keeps so many sessions of five blocks each, and rests until its input ends. No class has a
// vtable, so without DWARF no block has a type.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Session {
	std::string user;
	std::vector<long> history;
	std::map<int, double> scores;
};

std::unordered_map<unsigned long, std::unique_ptr<Session>> sessions;

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], nullptr, 10) : 0;
	for (unsigned long i = 0; i < count; i++) {
		auto &session = sessions[i * 0x9e3779b97f4a7c15] = std::make_unique<Session>();
		session->user = "the user whose number is " + std::to_string(i);
		session->history.assign(1 + i % 30, (long)i);
		session->scores[1] = 0.5;
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}
