#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "circa/error.h"
#include "circa/samplers.h"
#include "runtime/samplers/reservoir.h"
#include "runtime/samplers/row_keys.h"
#include "runtime/samplers/streams.h"

namespace circa {
namespace samplers {
namespace {

// The columns that were sampled, which the weight and the priority follow.
Schema PayloadOf(Schema schema, const std::string& weight) {
  const size_t place = schema.Find(weight);
  if (schema.Find(PriorityName(weight)) != place + 1 || place + 2 != schema.children.size() ||
      schema.children[place].format != "g" || schema.children[place + 1].format != "g") {
    throw Error(
        fmt::format("cannot merge a reservoir whose last columns are not the doubles \"{}\" "
                    "and \"{}\". Pass it as it was sampled",
                    weight, PriorityName(weight)));
  }
  schema.children.resize(place);
  return schema;
}

// Offers all rows of one reservoir, and returns the size of the partition that it stands for.
double OfferAll(InputStream& stream, const Schema& schema, const std::string& weight_name,
                uint64_t wanted, Reservoir& merged) {
  const Collector checker(schema);
  ColumnReader weights(schema, weight_name);
  ColumnReader priorities(schema, PriorityName(weight_name));
  std::vector<size_t> payload(weights.index());
  std::iota(payload.begin(), payload.end(), 0);
  uint64_t rows = 0;
  double weight = 1;
  while (const SharedBatch batch = stream.Next()) {
    checker.Check(*batch);
    if (batch->length == 0) continue;
    const Vector& w = weights.Read(*batch, 0, batch->length);
    const Vector& p = priorities.Read(*batch, 0, batch->length);
    if (rows == 0) weight = w.reals[0];
    for (size_t i = 0; i < w.size; ++i) {
      if (w.IsNull(i) || p.IsNull(i) || w.reals[i] != weight || !(weight >= 1) ||
          !(p.reals[i] >= 0 && p.reals[i] < 1)) {
        throw Error(
            "cannot merge a reservoir whose weights or priorities were changed or mixed. "
            "Pass each one by itself, as it was sampled");
      }
    }
    merged.Offer(ProjectBatch(batch, payload), 0, p.reals);
    rows += batch->length;
  }
  if (weight > 1 && rows < wanted) {
    throw Error(
        fmt::format("cannot merge into {} rows: one reservoir kept only {} of its "
                    "partition's. Ask for at most that many",
                    wanted, rows));
  }
  return std::round(weight * static_cast<double>(rows));
}

}  // namespace
}  // namespace samplers

void MergeReservoirs(std::span<ArrowArrayStream> reservoirs, uint64_t rows,
                     const std::string& weight, ArrowArrayStream* out) {
  std::deque<samplers::InputStream> streams;
  for (ArrowArrayStream& stream : reservoirs) streams.emplace_back(&stream);
  if (streams.empty()) throw Error("cannot merge no reservoirs: pass at least one");
  samplers::Schema schema = streams[0].ReadSchema();
  samplers::Reservoir merged(samplers::PayloadOf(schema, weight), rows, {});
  double population = 0;
  for (samplers::InputStream& stream : streams) {
    const samplers::Schema own = stream.ReadSchema();
    constexpr auto kName = &samplers::Schema::name;
    if (!own.HasTypeOf(schema) ||
        !std::ranges::equal(own.children, schema.children, {}, kName, kName)) {
      throw Error("cannot merge reservoirs with different columns or types. Cast them alike");
    }
    population += samplers::OfferAll(stream, schema, weight, rows, merged);
  }
  ExportPieces(std::move(schema), merged.Finish(population), *out);
}

}  // namespace circa
