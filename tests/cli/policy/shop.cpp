// Keeps 8 MiB in each of three functions, all of it through the standard library's wrappers.
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace shop
{
constexpr size_t kept_bytes = 8 << 20;
constexpr size_t item_bytes = 1024;

struct item {
	char text[item_bytes];
};

struct stock {
	std::vector<long> prices;
	std::map<size_t, item> ordered;
	std::unordered_map<size_t, item> hashed;
	std::vector<std::shared_ptr<item>> shared;
	std::string names;
};

__attribute__((noinline)) void fill_prices(stock &all)
{
	for (size_t i = 0; i < kept_bytes / sizeof(long); i++)
		all.prices.push_back(1);
}

__attribute__((noinline)) void fill_items(stock &all)
{
	for (size_t i = 0; i < kept_bytes / item_bytes / 4; i++) {
		all.ordered[i] = {};
		all.hashed.emplace(i, item{});
		all.shared.push_back(std::make_shared<item>());
		all.shared.push_back(std::make_shared<item>());
	}
}

__attribute__((noinline)) void fill_names(stock &all)
{
	all.names.append(kept_bytes, 'n');
	all.names.front() = 'N';
}
} // namespace shop

int main()
{
	shop::stock all;
	shop::fill_prices(all);
	shop::fill_items(all);
	shop::fill_names(all);
	std::exit(all.names.empty());
}
