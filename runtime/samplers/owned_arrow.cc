#include "runtime/samplers/owned_arrow.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "storage/arrow_parts.h"

namespace circa::samplers {
namespace {

// Metadata is a count of pairs, and then each key and value after its length.
size_t MetadataBytes(const char* metadata) {
  size_t bytes = sizeof(int32_t);
  for (int32_t i = 0; i < 2 * LoadAt<int32_t>(metadata, 0); ++i) {
    bytes += sizeof(int32_t) + LoadAt<int32_t>(metadata + bytes, 0);
  }
  return bytes;
}

struct SchemaOwner : ArrowParent<ArrowSchema> {
  using ArrowParent::ArrowParent;
  std::string format;
  std::string name;
  std::string metadata;
  Released<ArrowSchema> dictionary;
};

struct ArrayOwner : ArrowParent<ArrowArray> {
  using ArrowParent::ArrowParent;
  std::shared_ptr<const Array> array;
  std::vector<const void*> buffers;
  Released<ArrowArray> dictionary;
};

void ReleaseArray(ArrowArray* array) {
  delete static_cast<ArrayOwner*>(array->private_data);
  array->release = nullptr;
}

}  // namespace

Schema Schema::Copy(const ArrowSchema& schema) {
  Schema copy{schema.format, schema.name == nullptr ? "" : schema.name, "", schema.flags};
  if (schema.metadata != nullptr) copy.metadata = {schema.metadata, MetadataBytes(schema.metadata)};
  for (int64_t i = 0; i < schema.n_children; ++i)
    copy.children.push_back(Copy(*schema.children[i]));
  if (schema.dictionary != nullptr) copy.dictionary.push_back(Copy(*schema.dictionary));
  return copy;
}

Schema Schema::OfBatch(const ArrowSchema& schema) {
  if (schema.release == nullptr) throw Error("cannot read the Arrow schema: it was released");
  if (std::string_view(schema.format) != "+s") {
    throw Error("cannot read the Arrow data: it is one bare array. Pass a table instead");
  }
  return Copy(schema);
}

void Schema::Export(ArrowSchema& out) const {
  auto owner = std::make_unique<SchemaOwner>(children.size());
  owner->format = format;
  owner->name = name;
  owner->metadata = metadata;
  for (size_t i = 0; i < children.size(); ++i) children[i].Export(owner->children[i]);
  if (!dictionary.empty()) dictionary[0].Export(owner->dictionary);
  out = {.format = owner->format.c_str(),
         .name = owner->name.c_str(),
         .metadata = metadata.empty() ? nullptr : owner->metadata.data(),
         .flags = flags,
         .n_children = std::ssize(children),
         .children = owner->pointers.data(),
         .dictionary = dictionary.empty() ? nullptr : &owner->dictionary};
  HandOver(std::move(owner), out);
}

bool Schema::HasDictionary() const {
  return !dictionary.empty() || std::ranges::any_of(children, &Schema::HasDictionary);
}

size_t Schema::Find(std::string_view column) const {
  const auto found = std::ranges::count(children, column, &Schema::name);
  if (found == 1) return std::ranges::find(children, column, &Schema::name) - children.begin();
  if (found > 1) throw Error(fmt::format("several columns are named \"{}\". Rename one", column));
  std::string names;
  for (const Schema& child : children) names += (names.empty() ? "" : ", ") + child.name;
  throw Error(fmt::format("there is no column \"{}\". The columns are: {}", column, names));
}

void Schema::AddDoubles(const std::string& column, bool is_nullable) {
  if (std::ranges::count(children, column, &Schema::name) > 0) {
    throw Error(fmt::format(
        "cannot add the column \"{}\": there is one already. Choose another name", column));
  }
  children.push_back({"g", column, "", is_nullable ? ARROW_FLAG_NULLABLE : 0});
}

void Schema::SetMetadata(std::span<const std::pair<std::string, std::string>> entries) {
  const auto number = [](size_t value) {
    const auto narrow = static_cast<int32_t>(value);
    return std::string(reinterpret_cast<const char*>(&narrow), sizeof(narrow));
  };
  metadata = number(entries.size());
  for (const auto& [key, value] : entries) {
    metadata += number(key.size()) + key + number(value.size()) + value;
  }
}

bool Schema::HasTypeOf(const Schema& other) const {
  const auto same = [](const Schema& a, const Schema& b) { return a.HasTypeOf(b); };
  return format == other.format && std::ranges::equal(children, other.children, same) &&
         std::ranges::equal(dictionary, other.dictionary, same);
}

std::shared_ptr<const Array> ArrayOfDoubles(std::span<const double> values,
                                            std::span<const uint8_t> valid) {
  auto array = std::make_shared<Array>(Array{std::ssize(values), std::ranges::count(valid, 0)});
  array->buffers.resize(2);
  if (array->null_count > 0) {
    array->buffers[0].resize((valid.size() + 7) / 8, 0);
    for (size_t i = 0; i < valid.size(); ++i) array->buffers[0][i / 8] |= valid[i] << (i % 8);
  }
  array->buffers[1].resize(values.size_bytes());
  std::ranges::copy(values, reinterpret_cast<double*>(array->buffers[1].data()));
  return array;
}

void ExportArray(const std::shared_ptr<const Array>& array, ArrowArray& out) {
  // Some consumers refuse a null pointer even for a buffer without bytes.
  alignas(kCacheLine) static constexpr uint8_t kEmpty = 0;
  auto owner = std::make_unique<ArrayOwner>(array->children.size());
  owner->array = array;
  for (const Buffer<uint8_t>& buffer : array->buffers) {
    const void* absent = owner->buffers.empty() ? nullptr : &kEmpty;
    owner->buffers.push_back(buffer.empty() ? absent : buffer.data());
  }
  for (size_t i = 0; i < array->children.size(); ++i) {
    ExportArray(array->children[i], owner->children[i]);
  }
  if (array->dictionary) ExportArray(array->dictionary, owner->dictionary);
  out = {.length = array->length,
         .null_count = array->null_count,
         .n_buffers = std::ssize(array->buffers),
         .n_children = std::ssize(array->children),
         .buffers = owner->buffers.data(),
         .children = owner->pointers.data(),
         .dictionary = array->dictionary ? &owner->dictionary : nullptr,
         .release = ReleaseArray};
  out.private_data = owner.release();
}

std::shared_ptr<const Array> OriginOf(const ArrowArray& array) {
  if (array.release != ReleaseArray) return nullptr;
  const auto& origin = static_cast<const ArrayOwner*>(array.private_data)->array;
  return array.offset == 0 && array.length == origin->length ? origin : nullptr;
}

}  // namespace circa::samplers
