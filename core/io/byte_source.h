// Where a file's bytes come from: memory, which is never copied, or a reader of ranges.
#pragma once

#include <algorithm>

#include "core/io/held_bytes.h"
#include "core/io/reader_calls.h"
#include "core/io/source_cache.h"

namespace jp2cuda {

// Every range lies within the source. A function that reads throws if the reader fails.
class ByteSource {
 public:
  explicit ByteSource(Bytes memory) : memory_(memory), size_(memory.size()) {}
  explicit ByteSource(std::shared_ptr<const RangeReader> reader)
      : calls_(std::make_shared<ReaderCalls>(std::move(reader))), size_(calls_->size()) {}

  bool in_memory() const { return !calls_; }
  bool may_hang() const { return calls_ && !calls_->traits().is_local; }
  u64 request_cost() const { return calls_ ? calls_->traits().request_cost : 0; }
  u64 size() const { return size_; }

  // For a reader.
  u32 max_parallel_reads() const { return calls_->max_parallel_reads(); }
  bool shares_reader(const ByteSource& other) const { return calls_ == other.calls_; }

  SharedBytes read(const ByteRange& range) const {
    return calls_ ? fetch(range) : SharedBytes{memory_.subspan(range.offset, range.length), nullptr};
  }

  // A copy for one thread's piece of work. It starts with no bytes, and keeps those that it prefetches. Its
  // reads end early once `cancelled` is set. With a `cache`, which needs `cancelled`, it reads only what that
  // lacks, and adds it there.
  ByteSource for_work(const std::atomic<bool>* cancelled = nullptr, ForEach for_each = nullptr,
                      const SourceCache::User* cache = nullptr) const;

  // The same again, with no bytes.
  ByteSource emptied() const { return for_work(cancelled_, for_each_, cache_); }

  // The rest are for such a copy of a reader.

  // Reads what it lacks of the ranges, all at once. To save requests it may read as much again.
  void prefetch(std::span<const ByteRange> ranges, bool may_double = true) const;

  // Into the caller's memory, if the reader cannot hang.
  void read_into(u64 offset, std::span<u8> into) const {
    calls_->read_all({{offset, into, nullptr}}, cancelled_, for_each_);
  }

  // Locks a mutex that another thread may hold while it reads.
  std::unique_lock<std::mutex> lock(std::mutex& mutex) const;

  // As much of the start of a range as it has.
  SharedBytes held(const ByteRange& range) const;

 private:
  friend class ByteWindow;  // which keeps nothing

  SharedBytes fetch(const ByteRange& range) const;
  SharedBytes assemble(const ByteRange& range) const;

  Bytes memory_;
  std::shared_ptr<const ReaderCalls> calls_;
  u64 size_;
  std::shared_ptr<HeldBytes> held_;
  const std::atomic<bool>* cancelled_ = nullptr;
  ForEach for_each_;
  const SourceCache::User* cache_ = nullptr;
};

// One thread's view of a range of a source, for walking headers and searching. Offsets count from the start
// of the range. From a reader it holds only what it read last.
class ByteWindow {
 public:
  // How much to ask a reader for at a time.
  static constexpr std::size_t kHeaderReadAhead = 256;
  static constexpr std::size_t kSearchReadAhead = 64 << 10;

  ByteWindow(const ByteSource& source, const ByteRange& range) : source_(source), range_(range) {
    if (source.in_memory()) held_ = source.read(range);
  }

  u64 size() const { return range_.length; }

  // The bytes from `at` on: at least `count` of them, unless the range ends first. They last until the next
  // call.
  Bytes peek(u64 at, std::size_t count, std::size_t read_ahead = kHeaderReadAhead) {
    if (at >= size()) return {};
    if (at < held_at_ || std::min(at + count, size()) > held_at_ + held_.bytes.size()) {
      move_to(at, std::max(count, read_ahead));
    }
    return held_.bytes.subspan(at - held_at_);
  }

 private:
  void move_to(u64 at, std::size_t count);

  const ByteSource& source_;
  ByteRange range_;
  SharedBytes held_;
  u64 held_at_ = 0;
};

}  // namespace jp2cuda
