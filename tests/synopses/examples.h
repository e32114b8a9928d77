// Serialised synopses, for the tests of their readers and for the fuzzer.
#pragma once

#include <cstdint>
#include <vector>

#include "circa/synopses.h"

namespace circa::synopses {

using Bytes = std::vector<uint8_t>;

// Each kind in each of its forms.
std::vector<Bytes> Examples();

// Mends the length and the checksum. There are at least 22 bytes.
Bytes Sealed(Bytes bytes);

// Asks, merges and updates it. Throws std::logic_error if an estimate lies outside its limits.
void Use(Synopsis& synopsis);

}  // namespace circa::synopses
