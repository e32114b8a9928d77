#include "runtime/summary/summary_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/types.h"
#include "circa/error.h"

namespace circa {
namespace {

constexpr std::string_view kBetween = " + ";

}  // namespace

std::vector<SummarySource> SourcesOf(const BoundQuery& query) {
  std::vector<SummarySource> sources;
  for (const Relation& relation : query.relations) {
    if (std::ranges::count(sources, relation.table.get(), &SummarySource::table) > 0) continue;
    for (const auto& stored : relation.table->synopses)
      sources.push_back({relation.table.get(), stored.get()});
  }
  return sources;
}

std::string PlanNameOf(std::span<const SummarySource> sources, const std::vector<bool>& used) {
  std::string name;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (used[i]) name.append(name.empty() ? "" : kBetween).append(sources[i].plan_name());
  }
  return name;
}

std::vector<bool> SourcesNamed(std::span<const SummarySource> sources, std::string_view plan) {
  const std::string separator = fmt::format("{}{}", kBetween, kSynopsisPlan);
  std::vector<bool> named(sources.size());
  for (size_t begin = 0, end = 0; end < plan.size(); begin = end + kBetween.size()) {
    end = std::min(plan.find(separator, begin), plan.size());
    const std::string_view one = plan.substr(begin, end - begin);
    const auto found = std::ranges::find_if(
        sources, [&](const SummarySource& source) { return SameName(source.plan_name(), one); });
    if (found == sources.end()) {
      throw Error(fmt::format("there is no plan {:?}. The query's tables have: {}", one,
                              PlanNameOf(sources, std::vector(sources.size(), true))));
    }
    named[found - sources.begin()] = true;
  }
  return named;
}

}  // namespace circa
