// Picks, again and again, the column set that serves the most further queries for each row it
// takes.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "runtime/declare/declare.h"
#include "runtime/declare/sample_listings.h"
#include "runtime/stored/bin_layout.h"

#include "storage/stored_sample.h"

namespace circa {
namespace {

using Columns = std::vector<int>;           // ascending
using Demands = std::map<Columns, double>;  // how many queries have each set

// A proposal has at least the rows for this error in every stratum.
constexpr double kError = 0.05;

struct Proposal {
  Columns columns;
  double strata = 0;
  double rows = 0;
  double queries = 0;  // that it serves, and that no earlier one does
};

double Served(const Demands& demands, const Columns& columns) {
  double queries = 0;
  for (const auto& [set, count] : demands)
    queries += std::ranges::includes(columns, set) ? count : 0;
  return queries;
}

void Satisfy(Demands& demands, Columns columns) {
  std::ranges::sort(columns);
  std::erase_if(demands,
                [&](const auto& demand) { return std::ranges::includes(columns, demand.first); });
}

// The commonest sets, and the unions of pairs of the very commonest. Each takes a scan.
std::vector<Proposal> Candidates(const Table& table, const Demands& demands) {
  constexpr size_t kMostSets = 16;
  constexpr size_t kMostPaired = 4;
  std::vector<Columns> sets;
  for (const auto& [set, count] : demands) sets.push_back(set);
  std::ranges::stable_sort(sets, std::greater<>(),
                           [&](const Columns& set) { return demands.at(set); });
  sets.resize(std::min(sets.size(), kMostSets));
  for (size_t i = 0, paired = std::min(sets.size(), kMostPaired); i < paired; ++i) {
    for (size_t k = 0; k < i; ++k) {
      Columns both;
      std::ranges::set_union(sets[i], sets[k], std::back_inserter(both));
      if (std::ranges::find(sets, both) == sets.end()) sets.push_back(std::move(both));
    }
  }
  std::vector<Proposal> candidates;
  for (const Columns& set : sets) {
    if (!std::ranges::all_of(set, [&](int column) { return FitsBins(table, column); })) continue;
    const std::vector<double> sizes = StratumSizes(table, set);
    if (sizes.size() > kMostSeparateStrata) continue;
    Proposal& candidate = candidates.emplace_back(set, sizes.size());
    const double cap = std::ceil(RowsForError(kError, candidate.strata));
    for (const double size : sizes) candidate.rows += std::min(size, cap);
    if (candidate.rows < LayerMaker::kFewestRows) candidates.pop_back();
  }
  return candidates;
}

std::vector<Proposal> Propose(const Table& table, Demands demands, double most_rows) {
  for (const auto& sample : table.samples) Satisfy(demands, sample->record.columns);
  std::vector<Proposal> candidates = Candidates(table, demands);
  std::vector<Proposal> chosen;
  double left = most_rows;
  while (true) {
    for (Proposal& candidate : candidates) candidate.queries = Served(demands, candidate.columns);
    std::erase_if(candidates,
                  [&](const Proposal& one) { return one.queries == 0 || one.rows > left; });
    if (candidates.empty()) break;
    Proposal best = std::ranges::max(candidates, {},
                                     [](const Proposal& one) { return one.queries / one.rows; });
    Satisfy(demands, best.columns);
    // It takes the place of those that it contains.
    std::erase_if(chosen, [&](const Proposal& earlier) {
      if (!std::ranges::includes(best.columns, earlier.columns)) return false;
      best.queries += earlier.queries;
      left += earlier.rows;
      return true;
    });
    left -= best.rows;
    chosen.push_back(std::move(best));
  }
  // Filters and skewed values need more rows, so the rest is shared out.
  for (Proposal& proposal : chosen) {
    proposal.rows = std::min(std::floor(proposal.rows * most_rows / (most_rows - left)),
                             static_cast<double>(table.rows));
  }
  return chosen;
}

std::string StatementFor(const Table& table, const Proposal& proposal) {
  std::vector<std::string> quoted;
  for (const int column : proposal.columns) quoted.push_back(Quote(table.fields[column].name, '"'));
  // To six digits, rounded down.
  const double percent = 100 * proposal.rows / static_cast<double>(table.rows);
  const double unit = std::pow(10, std::floor(std::log10(percent)) - 5);
  return fmt::format("CREATE SAMPLE ON {} STRATIFIED BY {} WITH SIZE {:.6g}%",
                     Quote(table.name, '"'), fmt::join(quoted, ", "),
                     std::floor(percent / unit) * unit);
}

}  // namespace

Listing AdviseSamples(std::span<const std::shared_ptr<const Table>> tables, const QueryLog& log,
                      SampleLimit size) {
  using enum TypeId;
  Listing listing{{"statement", kVarchar}, {"table", kVarchar}, {"columns", kVarchar},
                  {"strata", kBigInt},     {"rows", kBigInt},   {"serves", kDouble}};
  const auto queries = log.Queries();
  for (const auto& table : tables) {
    Demands demands;
    double logged = 0;
    for (const auto& query : queries) {
      if (!SameName(query->table, table->name)) continue;
      ++logged;
      Columns columns;
      for (int i = 0; i < std::ssize(table->fields); ++i) {
        const auto same = [&](const std::string& name) {
          return SameName(name, table->fields[i].name);
        };
        if (std::ranges::any_of(query->columns, same)) columns.push_back(i);
      }
      if (!columns.empty() && columns.size() == query->columns.size()) ++demands[columns];
    }
    const auto most_rows = static_cast<double>(size.MostRows(table->rows));
    for (const Proposal& proposal : Propose(*table, std::move(demands), most_rows)) {
      listing.AddRow({Value::Text(StatementFor(*table, proposal)), Value::Text(table->name),
                      Value::Text(ColumnList(*table, proposal.columns)),
                      Value::Integer(std::llround(proposal.strata)),
                      Value::Integer(std::llround(proposal.rows)),
                      Value::Real(proposal.queries / logged)});
    }
  }
  return listing;
}

}  // namespace circa
