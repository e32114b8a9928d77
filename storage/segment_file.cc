#include "storage/segment_file.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "storage/record.h"
#include "storage/segment_faults.h"

namespace circa {
namespace {

// The image starts on a page, so that verifying a chunk faults in no page of another.
constexpr size_t kPageBytes = 4096;
size_t PaddingAfter(size_t record_bytes) { return -record_bytes % kPageBytes; }

void Transfer(auto& record, auto& segment, auto& image, auto& checksums) {
  record(segment.id, segment.rows, segment.is_head, image.head_rows, image.run_text_bytes);
  record.List(segment.columns, [&](auto& chunk) {
    record(chunk.encoding, chunk.digits, chunk.base, chunk.step, chunk.max_code, chunk.codes.width,
           chunk.dictionary.size, chunk.null_count, chunk.code_sum, chunk.real_sum, chunk.min,
           chunk.max);
  });
  record.List(image.columns, [&](auto& column) { record(column.string_bytes); });
  record.List(checksums, [&](auto& checksum) { record(checksum); });
  if (record.Continues()) record(segment.omitted);
}

void TransferArrays(auto& record, auto& sizes, auto& checksums) {
  record.List(sizes, [&](auto& size) { record(size); });
  record.List(checksums, [&](auto& checksum) { record(checksum); });
}

uint64_t Write(FileWriter& writer, const std::filesystem::path& path, RecordWriter& record,
               ByteSpan data) {
  const ByteSpan metadata = record.Finish();
  writer.Write(path, {metadata, std::vector<uint8_t>(PaddingAfter(metadata.size())), data});
  writer.Sync(path);
  return record.checksum();
}

// A file that the manifest lists, with its verified metadata.
struct ListedFile {
  ListedFile(const std::filesystem::path& at, SegmentFileId id)
      : path(at), file(Map(at)), record(at, file->bytes()) {
    if (record.checksum() != id.checksum)
      RefuseDamagedFile(path, "it is not the file that the manifest lists");
  }

  static std::shared_ptr<const MappedFile> Map(const std::filesystem::path& path) {
    std::shared_ptr<const MappedFile> file = MappedFile::Open(path);
    if (file == nullptr) RefuseDamagedFile(path, "it is missing");
    const ByteSpan bytes = file->bytes();
    const auto read_first = [&](size_t size) {
      file->Request(bytes.first(std::min(size, bytes.size())));
      file->Fetch(bytes.first(std::min(size, bytes.size())));
    };
    // Most records fit, and a second page costs less than a second call.
    constexpr size_t kUsualBytes = 2 * kPageBytes;
    read_first(kUsualBytes);
    if (ClaimedRecordSize(bytes) > kUsualBytes) read_first(ClaimedRecordSize(bytes));
    return file;
  }

  void ExpectData(size_t size) const {
    if (size > file->bytes().size() ||
        file->bytes().size() != record.size() + PaddingAfter(record.size()) + size)
      RefuseDamagedFile(path, "it does not have the size that its metadata gives");
    const ByteSpan padding = file->bytes().subspan(record.size(), PaddingAfter(record.size()));
    if (std::ranges::any_of(padding, std::identity()))
      RefuseDamagedFile(path, "the padding after its metadata is not zero");
  }

  const std::filesystem::path& path;
  std::shared_ptr<const MappedFile> file;
  RecordReader record;
};

ByteSpan ImageOf(const Segment& segment) { return {segment.image->data, segment.image->size}; }

RecordWriter Describe(const Segment& segment) {
  const std::vector<uint64_t> checksums = ChunkVerifier::Compute(ImageOf(segment));
  RecordWriter record;
  Transfer(record, segment, *segment.image, checksums);
  return record;
}

}  // namespace

uint64_t WriteSegmentFile(FileWriter& writer, const std::filesystem::path& path,
                          const Segment& segment) {
  RecordWriter record = Describe(segment);
  return Write(writer, path, record, ImageOf(segment));
}

uint64_t ContentChecksum(const Segment& segment) {
  return segment.image->verifier ? segment.image->file.checksum : Describe(segment).checksum();
}

std::shared_ptr<const Segment> OpenSegmentFile(const std::filesystem::path& path,
                                               SegmentFileId id) {
  ListedFile listed(path, id);
  auto segment = std::make_shared<Segment>();
  auto image = std::make_shared<SegmentImage>();
  std::vector<uint64_t> checksums;
  Transfer(listed.record, *segment, *image, checksums);
  const std::string_view fault = MetadataFault(*segment, *image, listed.file->bytes().size());
  if (!fault.empty()) RefuseDamagedFile(path, fault);
  image->Arrange(*segment);
  listed.ExpectData(image->size);
  const ByteSpan bytes = listed.file->bytes().last(image->size);
  image->Attach(bytes.data(), *segment);
  image->verifier.emplace(listed.file, bytes.size(), std::move(checksums));
  image->file = id;
  segment->image = std::move(image);
  return segment;
}

uint64_t WriteArraysFile(FileWriter& writer, const std::filesystem::path& path,
                         const Arrays& arrays) {
  const std::vector<uint64_t> checksums = ChunkVerifier::Compute(arrays.bytes());
  RecordWriter record;
  TransferArrays(record, arrays.sizes(), checksums);
  return Write(writer, path, record, arrays.bytes());
}

std::shared_ptr<const Arrays> OpenArraysFile(const std::filesystem::path& path, SegmentFileId id) {
  ListedFile listed(path, id);
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> checksums;
  TransferArrays(listed.record, sizes, checksums);
  // The sum of larger ones could wrap around.
  const bool fit =
      std::ranges::all_of(sizes, [&](uint64_t size) { return size < listed.file->bytes().size(); });
  listed.ExpectData(fit ? Arrays::BytesFor(sizes) : SIZE_MAX);
  return std::make_shared<const Arrays>(std::move(sizes), listed.file, std::move(checksums));
}

}  // namespace circa
