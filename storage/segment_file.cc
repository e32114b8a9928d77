#include "storage/segment_file.h"

#include <string>
#include <utility>
#include <vector>

#include "base/types.h"
#include "storage/record.h"

namespace circa {
namespace {

// The image starts on a page, so that verifying a chunk faults in no page of another.
size_t PaddingAfter(size_t record_bytes) {
  constexpr size_t kPageBytes = 4096;
  return -record_bytes % kPageBytes;
}

void Transfer(RecordWriter& record, const Value& value) {
  record(value.type(), value.is_null());
  if (value.is_null()) return;
  if (IsText(value.type())) return record(value.text());
  IsReal(value.type()) ? record(value.real()) : record(value.integer());
}

void Transfer(RecordReader& record, Value& value) {
  Type type;
  bool is_null = false;
  const auto read = [&](auto field) {
    record(field);
    return field;
  };
  record(type, is_null);
  if (is_null) {
    value = Value::Null(type);
  } else if (IsText(type)) {
    value = Value::Text(read(std::string()));
  } else {
    value = IsReal(type) ? Value::Real(read(0.0), type) : Value::Integer(read(Int128{0}), type);
  }
}

void Transfer(auto& record, auto& segment, auto& image, auto& checksums) {
  record(segment.id, segment.rows, segment.is_head, image.head_rows, image.run_text_bytes);
  record.List(segment.columns, [&](auto& chunk) {
    record(chunk.encoding, chunk.digits, chunk.base, chunk.step, chunk.max_code, chunk.codes.width,
           chunk.dictionary.size, chunk.null_count, chunk.code_sum, chunk.real_sum);
    Transfer(record, chunk.min);
    Transfer(record, chunk.max);
  });
  record.List(image.columns, [&](auto& column) { record(column.string_bytes); });
  record.List(checksums, [&](auto& checksum) { record(checksum); });
  if (record.Continues()) record(segment.omitted);
}

}  // namespace

uint64_t WriteSegmentFile(FileWriter& writer, const std::filesystem::path& path,
                          const Segment& segment) {
  const ByteSpan image(segment.image->data, segment.image->size);
  const std::vector<uint64_t> checksums = ChunkVerifier::Compute(image);
  RecordWriter record;
  Transfer(record, segment, *segment.image, checksums);
  const ByteSpan metadata = record.Finish();
  writer.Write(path, {metadata, std::vector<uint8_t>(PaddingAfter(metadata.size())), image});
  writer.Sync(path);
  return record.checksum();
}

std::shared_ptr<const Segment> OpenSegmentFile(const std::filesystem::path& path,
                                               SegmentFileId id) {
  const std::shared_ptr<const MappedFile> file = MappedFile::Open(path);
  if (file == nullptr) RefuseDamagedFile(path, "it is missing");
  RecordReader record(path, file->bytes());
  if (record.checksum() != id.checksum) {
    RefuseDamagedFile(path, "it is not the file that the manifest lists");
  }
  auto segment = std::make_shared<Segment>();
  auto image = std::make_shared<SegmentImage>();
  std::vector<uint64_t> checksums;
  Transfer(record, *segment, *image, checksums);
  image->Arrange(*segment);
  if (file->bytes().size() != record.size() + PaddingAfter(record.size()) + image->size) {
    RefuseDamagedFile(path, "it does not have the size that its metadata gives");
  }
  const ByteSpan bytes = file->bytes().last(image->size);
  image->Attach(bytes.data(), *segment);
  image->owner = file;
  image->verifier.emplace(path, bytes, std::move(checksums));
  image->file = id;
  segment->image = std::move(image);
  return segment;
}

}  // namespace circa
