#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/planes.h"

namespace circa {

// Fetches the next tile while this one is worked on. Fetching in bursts would leave the memory idle
// in between, so the work ticks every hundred cycles or so, and each tick fetches an even share.
class Prefetcher {
 public:
  // Replaces the list. Until the next call, it expects as many ticks as since the last.
  void Restart() {
    expected_ticks_ = std::max<size_t>(ticks_, 1);
    ticks_ = lines_ = size_ = next_ = 0;
  }

  void Add(const uint8_t* data, size_t lines) {
    if (size_ == runs_.size()) return;
    runs_[size_++] = {data, lines};
    lines_ += lines;
    per_tick_ = lines_ / expected_ticks_ + 1;
  }

  [[gnu::always_inline]] void Tick() {
    ++ticks_;
    for (size_t due = per_tick_; due > 0 && next_ < size_;) {
      const auto [data, lines] = runs_[next_];
      const size_t taken = std::min(due, lines);
      for (size_t line = 0; line < taken; ++line)
        __builtin_prefetch(data + line * kBlockBytes, 0, 2);
      runs_[next_] = {data + taken * kBlockBytes, lines - taken};
      next_ += taken == lines ? 1 : 0;
      due -= taken;
    }
  }

 private:
  struct Run {
    const uint8_t* data;
    size_t lines;
  };

  std::array<Run, 64> runs_;
  size_t size_ = 0;
  size_t next_ = 0;
  size_t lines_ = 0;
  size_t ticks_ = 0;
  size_t expected_ticks_ = 1;
  size_t per_tick_ = 0;
};

}  // namespace circa
