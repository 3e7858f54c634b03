// Enough of the standard library to give the compiler many templates and lambdas to inline.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{
struct Entry {
	std::string word;
	std::shared_ptr<std::vector<int>> places;

	bool operator<(const Entry &other) const
	{
		return word < other.word;
	}
};

std::ostream &operator<<(std::ostream &out, const Entry &entry)
{
	return out << entry.word << ' ' << entry.places->size();
}
} // namespace

int main(int argc, char **argv)
{
	std::unordered_map<std::string, std::vector<int>> places;
	for (int i = 0; i < argc; i++)
		places[argv[i]].push_back(i);

	std::vector<Entry> entries;
	std::function<void(const std::string &)> add = [&](const std::string &word) {
		entries.push_back({ word, std::make_shared<std::vector<int>>(places[word]) });
	};
	std::for_each(places.begin(), places.end(), [&](const auto &pair) { add(pair.first); });
	std::stable_sort(entries.begin(), entries.end());

	std::map<std::string, size_t> lengths;
	for (const Entry &entry : entries) {
		std::ostringstream text;
		text << entry;
		lengths[text.str()] = entry.word.size();
	}
	return lengths.empty();
}
