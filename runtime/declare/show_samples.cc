#include <algorithm>

#include "runtime/aggregate/table_scan.h"
#include "runtime/declare/declare.h"
#include "runtime/declare/sample_listings.h"
#include "storage/stored_sample.h"

namespace circa {

std::vector<double> StratumSizes(const Table& table, std::span<const int> columns) {
  BoundQuery query{.is_aggregation = true};
  for (const int column : columns)
    query.keys.push_back(MakeInput(column, table.fields[column].type));
  const AggregatePlan plan(query, table);
  ScanCost cost;
  const Partial all = AggregateTable(plan, nullptr, cost).passed;
  std::vector<double> sizes;
  for (const uint32_t slot : all.Groups()) sizes.push_back(static_cast<double>(*all.Group(slot)));
  return sizes;
}

Listing ShowSamples(std::span<const std::shared_ptr<const Table>> tables) {
  using enum TypeId;
  Listing listing{{"name", kVarchar},      {"table", kVarchar},  {"columns", kVarchar},
                  {"biased_by", kVarchar}, {"rows", kBigInt},    {"share", kDouble},
                  {"bytes", kBigInt},      {"strata", kBigInt},  {"bins", kBigInt},
                  {"freshness", kDouble},  {"balance", kDouble}, {"expected_error", kDouble}};
  for (const auto& table : tables) {
    const auto rows = static_cast<double>(std::max<uint64_t>(table->rows, 1));
    for (const auto& stored : table->samples) {
      const SampleRecord& sample = stored->record;
      uint64_t bytes = 0;
      uint64_t bins = 0;
      double balance = 1;
      double error = 0;
      for (const SampleLayer& layer : sample.layers) {
        for (const auto& bin : layer.bins) bytes += bin->image->size;
        bins += layer.bins.size();
        const double share =
            static_cast<double>(layer.rows) / static_cast<double>(sample.Covered());
        balance -= share * (1 - layer.balance);
        error = std::hypot(error, share * layer.error);
      }
      const bool is_drawn = !sample.layers.empty();
      listing.AddRow(
          {TextOrNull(sample.name), TextOrNull(table->name),
           TextOrNull(ColumnList(*table, sample.columns)), TextOrNull(sample.bias),
           Value::Integer(sample.Kept()), Value::Real(static_cast<double>(sample.Kept()) / rows),
           Value::Integer(bytes), Value::Integer(StratumSizes(*table, sample.columns).size()),
           Value::Integer(bins), Value::Real(static_cast<double>(sample.Covered()) / rows),
           is_drawn ? Value::Real(balance) : Value(), is_drawn ? Value::Real(error) : Value()});
    }
  }
  return listing;
}

}  // namespace circa
