#include "core/io/byte_source.h"

#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "core/base/error.h"

namespace jp2cuda {
namespace {

// Touching small pages for the first time takes longer than reading a cached file into them.
std::shared_ptr<u8[]> allocate_run(u64 length) {
  constexpr u64 kMinForHugePages = 4 << 20;
  std::shared_ptr<u8[]> buffer(new u8[length]);
  if (length >= kMinForHugePages) {
    const u64 before_page = -reinterpret_cast<std::uintptr_t>(buffer.get()) % getpagesize();
    madvise(buffer.get() + before_page, length - before_page, MADV_HUGEPAGE);
  }
  return buffer;
}

}  // namespace

ByteSource ByteSource::for_work(const std::atomic<bool>* cancelled, ForEach for_each,
                                const SourceCache::User* cache) const {
  ByteSource copy = *this;
  if (calls_) copy.held_ = std::make_shared<HeldBytes>();
  copy.cancelled_ = cancelled;
  copy.for_each_ = std::move(for_each);
  copy.cache_ = cache;
  return copy;
}

// The cache gets the range in one piece, so that nobody has to join it again.
SharedBytes ByteSource::fetch(const ByteRange& range) const {
  if (cache_ && range.length > 0 && !held_->find(range)) {
    cache_->fill(
        *held_, {&range, 1}, [&] { return std::vector(held_->find(range) ? 0 : 1, range); },
        [&](std::span<const ByteRange>) { return std::vector{assemble(range)}; }, *cancelled_);
  }
  return assemble(range);
}

// From what is held, and from the reader.
SharedBytes ByteSource::assemble(const ByteRange& range) const {
  if (auto found = held_ ? held_->find(range) : std::nullopt) return std::move(*found);
  const std::shared_ptr<u8[]> buffer = allocate_run(range.length);
  std::vector<ReaderCalls::Read> reads;
  for (const ByteRange& gap : held_ ? held_->gaps(range, buffer.get()) : std::vector{range}) {
    reads.push_back({gap.offset, {buffer.get() + (gap.offset - range.offset), gap.length}, buffer});
  }
  calls_->read_all(reads, cancelled_, for_each_);
  return {{buffer.get(), range.length}, buffer};
}

// A range whose start is held, such as a tile-part after its header, comes out in one run. Otherwise it would
// all be copied again when it is used.
void ByteSource::prefetch(std::span<const ByteRange> ranges, bool may_double) const {
  const auto plan = [&] {
    std::vector<ByteRange> missing;
    std::map<u64, u64> held_starts;  // by their ends
    u64 bytes = 0;
    for (const ByteRange& range : ranges) {
      const std::vector<ByteRange> gaps = held_->gaps(range);
      for (const ByteRange& gap : gaps) bytes += missing.emplace_back(gap).length;
      if (!gaps.empty() && gaps[0].offset > range.offset) held_starts[gaps[0].offset] = range.offset;
    }
    std::vector<ByteRange> runs = join_ranges(std::move(missing), request_cost(), may_double ? bytes : 0);
    for (ByteRange& run : runs) {
      const auto start = held_starts.find(run.offset);
      if (start != held_starts.end()) run = {start->second, end_of(run) - start->second};
    }
    return runs;
  };
  const auto read = [&](std::span<const ByteRange> planned) {
    std::vector<ReaderCalls::Read> reads;
    std::vector<SharedBytes> runs;
    for (const ByteRange& range : planned) {
      const std::shared_ptr<u8[]> buffer = allocate_run(range.length);
      const std::span<u8> run(buffer.get(), range.length);
      const u64 first = held_->gaps(range, run.data()).front().offset;
      reads.push_back({first, run.subspan(first - range.offset), buffer});
      runs.push_back({run, buffer});
    }
    calls_->read_all(reads, cancelled_, for_each_);
    return runs;
  };
  if (cache_) return cache_->fill(*held_, ranges, plan, read, *cancelled_);
  const std::vector<ByteRange> planned = plan();
  std::vector<SharedBytes> runs = read(planned);
  for (std::size_t i = 0; i < runs.size(); ++i) held_->add(planned[i].offset, std::move(runs[i]));
}

std::unique_lock<std::mutex> ByteSource::lock(std::mutex& mutex) const {
  if (!cancelled_ || !may_hang()) return std::unique_lock(mutex);
  while (!mutex.try_lock()) {
    throw_if_cancelled(*cancelled_);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {mutex, std::adopt_lock};
}

SharedBytes ByteSource::held(const ByteRange& range) const {
  const std::vector<ByteRange> gaps = held_->gaps(range);
  return fetch({range.offset, gaps.empty() ? range.length : gaps.front().offset - range.offset});
}

void ByteWindow::move_to(u64 at, std::size_t count) {
  const ByteRange range{range_.offset + at, std::min<u64>(count, size() - at)};
  held_ = source_.in_memory() ? source_.read(range) : source_.assemble(range);
  held_at_ = at;
}

}  // namespace jp2cuda
