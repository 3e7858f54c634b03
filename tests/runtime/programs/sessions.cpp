// A server with a leak, and a global map that never evicts and is as large. It prints its pid once
// both have their full size, and its threads go on allocating until its input ends.
#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

namespace shop
{
enum {
	COUNT = 2000,
	BODY_BYTES = 1000
};

std::map<int, std::string> sessions;
std::mutex sessions_lock;
std::atomic<bool> is_ending;

struct reply {
	std::string body = std::string(BODY_BYTES, 'r');
};

reply *volatile last_reply;

__attribute__((noinline)) void send_reply()
{
	last_reply = new reply;
	last_reply = nullptr;
}

__attribute__((noinline)) void remember(int id)
{
	std::string body(BODY_BYTES, 's');
	std::lock_guard<std::mutex> locked(sessions_lock);
	sessions.erase(id);
	sessions.emplace(id, std::move(body));
}

template <typename item> struct registry {
	__attribute__((noinline)) static std::vector<item> &all(int)
	{
		static std::vector<item> items(5000);
		return items;
	}
};

void serve(int seed)
{
	for (int round = seed; !is_ending; round += 7) {
		std::vector<std::unique_ptr<std::string>> parts;
		parts.reserve(round % 50);
		for (int i = 0; i < round % 50; i++)
			parts.push_back(std::make_unique<std::string>(20 + i, 'p'));
		remember(round % COUNT);
	}
}
} // namespace shop

int main()
{
	for (int id = 0; id < shop::COUNT; id++)
		shop::remember(id);
	shop::registry<long>::all(0);
	// The stack of a thread that has been joined keeps no stale pointer alive.
	std::vector<std::thread> workers;
	workers.reserve(3);
	for (int seed = 0; seed < 3; seed++)
		workers.emplace_back(shop::serve, seed);
	std::thread([] {
		for (int i = 0; i < shop::COUNT; i++)
			shop::send_reply();
	}).join();
	std::printf("%d\n", getpid());
	std::fflush(stdout);
	std::getchar();
	shop::is_ending = true;
	for (std::thread &worker : workers)
		worker.join();
}
