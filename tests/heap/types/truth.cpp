// Records the true type of each of its blocks, writes the sums to the file "truth", and rests until
// its input ends. It has the standard containers, and the pointers that could mislead a reader.
#include <any>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <malloc.h>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

enum {
	COUNT = 1000,
	SLOTS = 1 << 19
};

// The addresses are inverted, so that this table holds nothing.
static struct {
	uintptr_t inverted;
	const char *type;
} blocks[SLOTS];
static const char *current_type = "[other]";

static const char *&type_of(void *block)
{
	size_t slot = ((uintptr_t)block >> 4) % SLOTS;
	while (blocks[slot].inverted && blocks[slot].inverted != ~(uintptr_t)block)
		slot = (slot + 1) % SLOTS;
	blocks[slot].inverted = ~(uintptr_t)block;
	return blocks[slot].type;
}

static void *take(size_t size, const char *type)
{
	void *block = malloc(size);
	type_of(block) = type;
	return block;
}

static void give(void *block)
{
	if (block)
		type_of(block) = nullptr;
	free(block);
}

void *operator new(size_t size)
{
	return take(size, current_type);
}
void *operator new[](size_t size)
{
	return take(size, current_type);
}
void operator delete(void *block) noexcept
{
	give(block);
}
void operator delete(void *block, size_t) noexcept
{
	give(block);
}
void operator delete[](void *block) noexcept
{
	give(block);
}
void operator delete[](void *block, size_t) noexcept
{
	give(block);
}

#define AS(type, ...) (current_type = type, __VA_ARGS__)

// Each way of holding an object has a type of its own, all of one size, so no error hides another.
template <int N> struct Leaf {
	long values[7];
};
template <int N> static std::unique_ptr<Leaf<N>> leaf()
{
	static char name[16];
	snprintf(name, sizeof(name), "Leaf<%d>", N);
	return AS(name, std::make_unique<Leaf<N>>());
}
#define PUT(type, N, ...)                                                                          \
	do {                                                                                       \
		auto it = leaf<N>();                                                               \
		AS(type, __VA_ARGS__);                                                             \
	} while (0)
template <int N> using Own = std::unique_ptr<Leaf<N>>;

struct Shape {
	virtual ~Shape() = default;
};
struct Named {
	virtual ~Named() = default;
	long id = 0;
};
struct Circle : Named, Shape {
	Own<10> centre;
};
namespace
{
struct Hidden : Shape {
	Own<11> secret;
};
} // namespace
template <class T, unsigned long N> struct Boxed : Shape {
	T content;
};
struct Wrapper {
	Named first;
	char rest[300];
};
struct Header {
	Header *next;
	long kind;
};
struct Extended {
	Header header;
	char payload[400];
};
struct Packet {
	size_t length;
	char data[1];
};
struct Point {
	double x, y, z;
};
struct Polygon {
	Point *points;
	int count;
};
struct Destructible {
	~Destructible()
	{
		content.reset();
	}
	Own<12> content;
};
struct Shared {
	Own<13> content;
};
struct Expired {
	Leaf<30> *stale;
};
struct Link {
	Link *next;
	char *name;
};

struct Common {
	Own<17> content;
};
struct Diamond : virtual Common {
	long own = 0;
};
struct Message {
	long kind;
};
struct Ping : Message {
	long sent;
};

struct Reply {
	long status[4];
};
struct Pong : Reply {
	long received;
} * last_pong;

struct Zoo {
	Diamond *diamonds[COUNT];
	std::vector<Own<0>> vector;
	std::deque<Own<1>> deque;
	std::list<Own<2>> list;
	std::forward_list<Own<3>> forward_list;
	std::map<int, Own<4>> map;
	std::unordered_map<int, Own<5>> hash;
	std::multiset<Own<6>> set;
	std::optional<Own<7>> optionals[COUNT];
	std::variant<long, Own<8>, Own<9>> variants[COUNT];
	std::vector<std::unique_ptr<Shape>> shapes;
	std::unique_ptr<Destructible[]> array;
	std::vector<std::shared_ptr<Shared>> shared;
	std::string texts[COUNT];
	Polygon polygons[COUNT];
	Packet *packets[COUNT];
	Link *links;

	// None of these says what its blocks are.
	void *untyped[COUNT], *wrappers[COUNT], *reused[5 * COUNT];
	union {
		Leaf<20> *first;
		Leaf<21> *second;
	} unions[COUNT];
	std::any anys[COUNT];
	std::function<void()> functions[COUNT];
	Header *headers[COUNT];
	Message *messages[COUNT];
	Reply *replies[COUNT];
	char *bytes[COUNT];
	std::vector<Leaf<31> *> popped;
	std::optional<Leaf<32> *> emptied[COUNT];
	std::weak_ptr<Expired> expired[COUNT];
	Link *dangling[COUNT];
} zoo;

thread_local std::vector<Own<14>> per_thread;

// Frees a block, and has its place taken by one of another type that only a void * holds.
static void reuse(void *block, size_t size)
{
	static size_t count;
	give(block);
	zoo.reused[count++] = memset(take(size, "Reused"), 0x41, size);
}

static void hold_plainly(int i)
{
	PUT("std::vector<std::unique_ptr<Leaf<0>>>", 0, zoo.vector.push_back(std::move(it)));
	PUT("std::deque<std::unique_ptr<Leaf<1>>>", 1, zoo.deque.push_front(std::move(it)));
	PUT("std::list<std::unique_ptr<Leaf<2>>>", 2, zoo.list.push_back(std::move(it)));
	PUT("std::forward_list<std::unique_ptr<Leaf<3>>>", 3,
	    zoo.forward_list.push_front(std::move(it)));
	PUT("std::map<int, std::unique_ptr<Leaf<4>>>", 4, zoo.map[i] = std::move(it));
	PUT("std::unordered_map<int, std::unique_ptr<Leaf<5>>>", 5, zoo.hash[i] = std::move(it));
	PUT("std::multiset<std::unique_ptr<Leaf<6>>>", 6, zoo.set.insert(std::move(it)));
	zoo.optionals[i] = leaf<7>();
	if (i % 2)
		zoo.variants[i] = leaf<8>();
	else
		zoo.variants[i] = leaf<9>();

	auto circle = AS("Circle", std::make_unique<Circle>());
	circle->centre = leaf<10>();
	auto hidden = AS("Hidden", std::make_unique<Hidden>());
	hidden->secret = leaf<11>();
	auto boxed =
		AS("Boxed<std::unique_ptr<Leaf<15>>, 3>", std::make_unique<Boxed<Own<15>, 3>>());
	boxed->content = leaf<15>();
	current_type = "std::vector<std::unique_ptr<Shape>>";
	zoo.shapes.push_back(std::move(circle));
	zoo.shapes.push_back(std::move(hidden));
	zoo.shapes.push_back(std::move(boxed));

	zoo.diamonds[i] = AS("Diamond", new Diamond());
	zoo.diamonds[i]->content = leaf<17>();
	zoo.array[i].content = leaf<12>();
	auto shared = AS("Shared", std::make_shared<Shared>());
	shared->content = leaf<13>();
	AS("std::vector<std::shared_ptr<Shared>>", zoo.shared.push_back(shared));
	PUT("std::vector<std::unique_ptr<Leaf<14>>>", 14, per_thread.push_back(std::move(it)));
	AS("std::string", zoo.texts[i].assign(30 + i % 100, 'x'));

	int count = 2 + i % 9;
	zoo.polygons[i] = { (Point *)take(count * sizeof(Point), "Point[]"), count };
	zoo.packets[i] = (Packet *)take(sizeof(Packet) + i % 200, "Packet");
	static const char text[] = "a link's name";
	char *name = (char *)memcpy(take(sizeof(text), "char[]"), text, sizeof(text));
	zoo.links = AS("Link", new Link{ zoo.links, name });
}

static void hold_misleadingly(int i)
{
	zoo.untyped[i] = leaf<22>().release();
	zoo.wrappers[i] = AS("Wrapper", new Wrapper());
	zoo.unions[i].second = leaf<21>().release();
	AS("[any]", zoo.anys[i] = Leaf<23>());
	Leaf<24> captured = {};
	AS(
		"[function]", zoo.functions[i] = [captured] { (void)captured; });
	zoo.headers[i] = &AS("Extended", new Extended())->header;
	zoo.messages[i] = AS("Ping", new Ping());
	zoo.replies[i] = AS("Pong", new Pong());
	zoo.bytes[i] = (char *)leaf<25>().release();

	Leaf<31> *popped = leaf<31>().release();
	zoo.popped.push_back(popped);
	reuse(popped, sizeof(*popped));
	zoo.emptied[i] = leaf<32>().release();
	reuse(*zoo.emptied[i], sizeof(Leaf<32>));
	zoo.emptied[i].reset();
	auto expired = AS("std::weak_ptr<Expired>", std::make_shared<Expired>());
	expired->stale = leaf<30>().release();
	reuse(expired->stale, sizeof(Leaf<30>));
	zoo.expired[i] = expired;
	zoo.dangling[i] = AS("Link", new Link());
	reuse(zoo.dangling[i], sizeof(Link));
}

__attribute__((noinline)) static void write_truth()
{
	FILE *out = fopen("truth", "w");
	for (auto &block : blocks)
		if (block.type)
			fprintf(out, "%zu\t%s\n", malloc_usable_size((void *)~block.inverted),
				block.type);
	fclose(out);
	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

// NOLINTNEXTLINE(bugprone-exception-escape): nothing here throws but for lack of memory.
int main()
{
	zoo.deque = AS("std::deque<std::unique_ptr<Leaf<1>>>", std::deque<Own<1>>());
	zoo.array = AS("Destructible[]", std::make_unique<Destructible[]>(COUNT));
	AS("std::vector<Leaf<31>*>", zoo.popped.reserve(COUNT));
	std::vector<Own<16>> local;
	for (int i = 0; i < COUNT; i++) {
		hold_plainly(i);
		hold_misleadingly(i);
		PUT("std::vector<std::unique_ptr<Leaf<16>>>", 16, local.push_back(std::move(it)));
	}
	zoo.popped.clear();
	write_truth();
	return local.size() != COUNT;
}
