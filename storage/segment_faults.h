// A checksum shows that bytes are as they were written, not that they make sense. These say what is
// wrong with a segment, such as "a column has an impossible range", or return nothing.
#pragma once

#include <cstddef>
#include <string_view>

#include "storage/segment.h"
#include "storage/segment_image.h"

namespace circa {

// Of what was read from the record of a file of that size, before the image is arranged.
std::string_view MetadataFault(const Segment& segment, const SegmentImage& image,
                               size_t file_bytes);

// Reads the whole image, and holds it against the metadata. Throws Error if a checksum fails.
std::string_view ContentFault(const Segment& segment);

}  // namespace circa
