// Feeds a synopsis from Arrow, a cache-sized tile at a time.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "circa/error.h"
#include "circa/synopses.h"
#include "storage/arrow_checks.h"
#include "storage/arrow_import.h"
#include "storage/arrow_stream.h"

namespace circa::synopses {
namespace {

constexpr size_t kTileRows = 2 * kImportRows;

std::string_view NameOf(const ArrowSchema& schema) {
  return schema.name == nullptr ? "" : schema.name;
}

class Feed {
 public:
  // The last column holds weights, if there are any.
  Feed(Synopsis& synopsis, std::span<const ArrowSchema* const> schemas, bool weighted)
      : synopsis_(synopsis), tiles_(schemas.size()) {
    for (const ArrowSchema* schema : schemas) {
      const auto column =
          synopsis.input().binary ? TryParseKeyColumn(*schema) : TryParseColumn(*schema);
      if (!column) {
        throw Error(
            fmt::format("cannot update the {} synopsis: the values have the Arrow format \"{}\". "
                        "Cast them to numbers, times or strings",
                        KindName(synopsis.kind()),
                        (schema->dictionary != nullptr ? schema->dictionary : schema)->format));
      }
      std::string& name = columns_.emplace_back(*column).field.name;  // for errors in its values
      if (name.empty()) name = weighted && columns_.size() == schemas.size() ? "weights" : "values";
    }
    for (const Vector& tile : tiles_) values_.push_back(&tile);
    if (weighted) {
      weights_ = values_.back();
      values_.pop_back();
    }
    // With no rows yet, this checks only that the synopsis takes such columns.
    synopsis_.Update(values_, weights_);
  }

  // `frame` gives the length, offset and NULLs that apply to all `arrays`.
  void Add(ArrowArray frame, std::span<const ArrowArray* const> arrays) {
    for (size_t i = 0; i < arrays.size() && frame.length != 0; ++i) {
      if (frame.length < 0 || !MatchesColumn(columns_[i], frame, *arrays[i])) {
        throw Error("cannot update the synopsis: an Arrow array does not match its schema");
      }
    }
    frame.children = const_cast<ArrowArray**>(arrays.data());
    for (size_t first = 0, rows = frame.length; first < rows; first += kTileRows) {
      for (size_t i = 0; i < arrays.size(); ++i) {
        BatchColumn{columns_[i], frame, i}.Read(first, std::min(kTileRows, rows - first),
                                                tiles_[i]);
      }
      synopsis_.Update(values_, weights_);
    }
  }

 private:
  Synopsis& synopsis_;
  std::vector<ArrowColumn> columns_;
  std::vector<Vector> tiles_;
  std::vector<const Vector*> values_;
  const Vector* weights_ = nullptr;
};

size_t FindColumn(const ArrowSchema& table, const std::string& name) {
  const std::span children(table.children, table.n_children);
  const auto found =
      std::ranges::find(children, name, [](const ArrowSchema* child) { return NameOf(*child); });
  if (found != children.end()) return found - children.begin();
  std::string names;
  for (const ArrowSchema* child : children) names += fmt::format(" \"{}\"", NameOf(*child));
  throw Error(fmt::format("cannot update the synopsis: there is no column \"{}\". Choose among{}",
                          name, names));
}

// The weights come last.
std::vector<size_t> ChooseColumns(const ArrowSchema& table, const StreamColumns& columns) {
  std::vector<size_t> places;
  for (const std::string& name : columns.values) places.push_back(FindColumn(table, name));
  for (int64_t i = 0; columns.values.empty() && i < table.n_children; ++i) {
    if (columns.weights.empty() || NameOf(*table.children[i]) != columns.weights)
      places.push_back(i);
  }
  if (!columns.weights.empty()) places.push_back(FindColumn(table, columns.weights));
  return places;
}

template <typename Number>
void UpdateFromSpan(Synopsis& synopsis, const char* format, std::span<const Number> values) {
  std::array<const void*, 2> buffers = {nullptr, values.data()};
  const ArrowSchema schema{.format = format};
  const ArrowArray array{.length = std::ssize(values), .n_buffers = 2, .buffers = buffers.data()};
  synopsis.Update(ArrowValues{&schema, &array});
}

}  // namespace

void Synopsis::Update(std::span<const ArrowValues> columns, std::optional<ArrowValues> weights) {
  std::vector<ArrowValues> all(columns.begin(), columns.end());
  if (weights) all.push_back(*weights);
  std::vector<const ArrowSchema*> schemas;
  std::vector<const ArrowArray*> arrays;
  for (const auto& [schema, array] : all) {
    if (array->length != all[0].array->length) {
      Refuse("update",
             fmt::format("one array has {} rows and another {}. Give arrays of one length",
                         all[0].array->length, array->length));
    }
    schemas.push_back(schema);
    arrays.push_back(array);
  }
  Feed feed(*this, schemas, weights.has_value());
  feed.Add({.length = arrays[0]->length}, arrays);
}

void Synopsis::Update(ArrowArrayStream* stream, const StreamColumns& columns) {
  Released<ArrowArrayStream> source;
  Released<ArrowSchema> schema;
  OpenStream(stream, source, schema);
  const bool is_table = std::string_view(schema.format) == "+s";
  if (!is_table && !(columns.values.empty() && columns.weights.empty())) {
    Refuse("update", "the stream holds plain arrays, with no columns to name. Pass a table");
  }
  const std::vector<size_t> places =
      is_table ? ChooseColumns(schema, columns) : std::vector<size_t>{0};
  std::vector<const ArrowSchema*> schemas(places.size(), &schema);
  for (size_t i = 0; is_table && i < places.size(); ++i) schemas[i] = schema.children[places[i]];
  Feed feed(*this, schemas, !columns.weights.empty());
  for (Released<ArrowArray> batch; NextBatch(source, schema.n_children, batch); batch.Reset()) {
    std::vector<const ArrowArray*> arrays(places.size(), &batch);
    for (size_t i = 0; is_table && i < places.size(); ++i) arrays[i] = batch.children[places[i]];
    feed.Add(is_table ? batch : ArrowArray{.length = batch.length}, arrays);
  }
}

void Synopsis::Update(std::span<const int64_t> values) { UpdateFromSpan(*this, "l", values); }

void Synopsis::Update(std::span<const double> values) { UpdateFromSpan(*this, "g", values); }

}  // namespace circa::synopses
