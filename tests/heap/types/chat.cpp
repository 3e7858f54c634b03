// A server with some faults, which rests until its input ends. Each argument cures one of them.
// It prints its pid, and the bytes that malloc has handed out.
#include <cstdio>
#include <functional>
#include <malloc.h>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <unordered_set>
#include <vector>

static std::set<std::string> cures;

struct Message {
	long time, author;
};

struct Member {
	std::string client;
	const std::string *interned_client;
	std::vector<Message> unread;
};

struct Timer;
struct Call {
	std::shared_ptr<Timer> timeout;
	char frame[600] = { 1 };
};
struct Timer {
	std::shared_ptr<Call> call;
	std::weak_ptr<Call> weak_call;
};

struct Audit {
	char line[200] = { 1 };
};

struct Watcher : std::enable_shared_from_this<Watcher> {
	std::function<void()> on_change;
	char state[4000] = { 1 };
};

// The argument "other" gives these in place of the usual faults. Blank buffers are no fault.
std::unordered_map<long, long> emptied;
std::vector<std::string> buffers;

static void make_other_faults()
{
	emptied.reserve(2000000);
	emptied[1] = 1;
	if (cures.count("rehash"))
		emptied.rehash(0);
	buffers.assign(200, std::string(65536, 0));
	for (int i = 0; i < 1000; i++) {
		auto watcher = std::make_shared<Watcher>();
		watcher->on_change = [watcher] {};
	}
}

struct Room {
	std::unordered_map<int, std::shared_ptr<Member>> members;
	std::map<long, Audit> audits;
	std::unordered_set<std::string> clients;

	void join(int id)
	{
		auto member = members[id] = std::make_shared<Member>();
		std::string client(1000, (char)('a' + id % 5));
		if (cures.count("intern"))
			member->interned_client = &*clients.insert(client).first;
		else
			member->client = client;
		member->unread.reserve(128);
		member->unread.assign(2, { id, id });
		if (cures.count("shrink"))
			member->unread.shrink_to_fit();
		audits[id];

		auto call = std::make_shared<Call>();
		call->timeout = std::make_shared<Timer>();
		if (cures.count("weak"))
			call->timeout->weak_call = call;
		else
			call->timeout->call = call;
	}
};

std::unique_ptr<Room> room;

int main(int argc, char **argv)
{
	cures.insert(argv + 1, argv + argc);
	room = std::make_unique<Room>();
	if (cures.count("other"))
		make_other_faults();
	for (int id = 0; id < 10000 && !cures.count("other"); id++)
		room->join(id);
	struct mallinfo2 heap = mallinfo2();
	printf("%d\n%zu\n", getpid(), heap.uordblks + heap.hblkhd);
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}
