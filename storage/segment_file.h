// A segment file is a record of the segment's metadata and chunk checksums, padding to a whole
// page, and the segment's image. A file of arrays has the same form.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "storage/arrays.h"
#include "storage/files.h"
#include "storage/segment.h"
#include "storage/segment_image.h"

namespace circa {

// Writes and syncs the file. Returns the checksum that identifies its contents.
uint64_t WriteSegmentFile(FileWriter& writer, const std::filesystem::path& path,
                          const Segment& segment);

// That checksum. It reads the whole of a segment that is in no file.
uint64_t ContentChecksum(const Segment& segment);

// Maps the file and verifies its metadata. Throws Error if it is missing, damaged or not `id`.
std::shared_ptr<const Segment> OpenSegmentFile(const std::filesystem::path& path, SegmentFileId id);

// The same for arrays.
uint64_t WriteArraysFile(FileWriter& writer, const std::filesystem::path& path,
                         const Arrays& arrays);
std::shared_ptr<const Arrays> OpenArraysFile(const std::filesystem::path& path, SegmentFileId id);

}  // namespace circa
