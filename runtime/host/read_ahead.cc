#include "runtime/host/read_ahead.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>

#include "base/types.h"

namespace circa {
namespace {

using Tables = std::vector<std::shared_ptr<HostTable>>;

std::vector<int> NamedColumns(const Table& table, const std::vector<std::string>& words) {
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(table.fields); ++column) {
    if (std::ranges::binary_search(words, FoldCase(table.fields[column].name)))
      columns.push_back(column);
  }
  return columns;
}

void Decode(const std::stop_token& stop, const Tables& tables,
            const std::vector<std::string>& words) try {
  for (const auto& table : tables) {
    const auto is_over = [&] { return stop.stop_requested() || table->is_scanned(); };
    table->DecodeAhead(NamedColumns(table->table(), words), is_over);
  }
} catch (const std::exception&) {
  return;  // the host's scan meets the same fault, if it needs that column
}

}  // namespace

ReadAhead::ReadAhead(Tables tables, const HostQuery& query, int threads) {
  if (threads < 2 || tables.empty() || query.explain == Explain::kPlans) return;
  // A join scans its largest table last, so that this seldom decodes what the host just does.
  std::ranges::sort(tables, std::greater(), [](const auto& table) { return table->table().rows; });
  thread_ = std::jthread(Decode, std::move(tables), query.words);
}

}  // namespace circa
