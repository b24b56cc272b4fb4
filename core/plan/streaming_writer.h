// Writes a long run of small pieces to memory that the CPU will not read again.
//
// An ordinary store first reads its cache line from memory, which doubles the traffic of staging, and staging
// is what bounds a fast stream. So pieces are gathered in a buffer that stays in the first-level cache, and
// go out as whole lines that bypass the caches.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/types.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace jp2cuda {

class StreamingWriter {
 public:
  explicit StreamingWriter(u8* start)
      : begin_(reinterpret_cast<std::uintptr_t>(start) % kLine), end_(begin_), out_(start - begin_) {}
  StreamingWriter(const StreamingWriter&) = delete;
  StreamingWriter& operator=(const StreamingWriter&) = delete;

  ~StreamingWriter() {
    std::memcpy(out_ + begin_, buffer_ + begin_, end_ - begin_);
#ifdef __SSE2__
    _mm_sfence();
#endif
  }

  void write(const void* from, std::size_t count) {
    const auto* bytes = static_cast<const u8*>(from);
    while (count >= kBytes - end_) {
      const std::size_t part = kBytes - end_;
      std::memcpy(buffer_ + end_, bytes, part);
      bytes += part;
      count -= part;
      flush(bytes);
    }
    std::memcpy(buffer_ + end_, bytes, count);
    end_ += count;
  }

  // Fills the few bytes up to a word boundary.
  void pad_to(const u8* position) {
    constexpr u32 kZeros = 0;
    if (position != out_ + end_) write(&kZeros, position - (out_ + end_));
  }

 private:
  static constexpr std::size_t kLine = 64;
  static constexpr std::size_t kBytes = 2048;

  // The next pieces mostly follow `next` in memory, and are fetched while these lines go out.
  void flush([[maybe_unused]] const u8* next) {
#ifdef __SSE2__
    if (begin_ == 0) {
      for (std::size_t line = 0; line < kBytes; line += kLine) {
        _mm_prefetch(reinterpret_cast<const char*>(next) + kBytes + line, _MM_HINT_T1);
        for (std::size_t i = line; i < line + kLine; i += sizeof(__m128i)) {
          _mm_stream_si128(reinterpret_cast<__m128i*>(out_ + i),
                           _mm_load_si128(reinterpret_cast<const __m128i*>(buffer_ + i)));
        }
      }
      begin_ = kBytes;
    }
#endif
    std::memcpy(out_ + begin_, buffer_ + begin_, kBytes - begin_);
    out_ += kBytes;
    begin_ = end_ = 0;
  }

  std::size_t begin_;  // the part of the buffer that is filled; another thread may own what lies before it
  std::size_t end_;
  u8* out_;  // where the buffer goes
  alignas(kLine) u8 buffer_[kBytes];
};

}  // namespace jp2cuda
