#include "core/io/reader_calls.h"

#include <cxxabi.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/io_threads.h"

namespace jp2cuda {
namespace {

constexpr u32 kDefaultParallelReads = 16;

// A longer range is read in shares, which threads can make side by side and a cancelled frame can skip.
constexpr u64 kMaxReadBytes = 8 << 20;
constexpr u64 kMaxLocalReadBytes = 2 << 20;

std::vector<ReaderCalls::Read> cut_long_reads(const std::vector<ReaderCalls::Read>& reads, u64 max_bytes) {
  std::vector<ReaderCalls::Read> shares;
  for (const auto& [offset, into, owner] : reads) {
    for (u64 at = 0; at < into.size(); at += max_bytes) {
      shares.push_back({offset + at, into.subspan(at, std::min<u64>(max_bytes, into.size() - at)), owner});
    }
  }
  return shares;
}

// Whatever a reader throws is its own failure, even a want of memory. It is not the decoder's to try again.
template <class Call>
auto call_reader(Call call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    throw;  // its thread is being ended
  } catch (const std::exception& error) {
    fail(Code::read_failed, "the reader failed: ", printable(error.what()));
  } catch (...) {
    fail(Code::read_failed, "the reader failed with an exception of an unknown type");
  }
}

// Likewise a code that it returns, if that would tell of the decoder's memory or of the pixels.
Code code_of_reader(Code code) {
  return code == Code::ok || code == Code::out_of_memory || code == Code::damaged ? Code::read_failed : code;
}

}  // namespace

ReaderCalls::ReaderCalls(std::shared_ptr<const RangeReader> reader)
    : reader_(std::move(reader)),
      traits_(call_reader([&] { return reader_->traits(); })),
      size_(call_reader([&] { return reader_->size(); })) {}

ReaderCalls::~ReaderCalls() {
  if (traits_.is_local) return;
  Running& running = running_.get();
  std::unique_lock lock(running.mutex);
  running.changed.wait(lock, [&] { return running.calls == 0; });
}

u32 ReaderCalls::max_parallel_reads() const {
  return traits_.max_parallel_reads ? traits_.max_parallel_reads : kDefaultParallelReads;
}

void ReaderCalls::read_all(const std::vector<Read>& reads, const std::atomic<bool>* cancelled,
                           const ForEach& for_each) const {
  const u64 usual_bytes = traits_.is_local ? kMaxLocalReadBytes : kMaxReadBytes;
  const std::vector<Read> shares =
      cut_long_reads(reads, std::clamp<u64>(traits_.request_cost, usual_bytes, 1 << 30));
  if (!cancelled) {
    for (const Read& share : shares) fill(share);
  } else if (traits_.is_local) {
    read_locally(shares, *cancelled, for_each);
  } else {
    read_on_io_threads(shares, *cancelled);
  }
}

void ReaderCalls::fill(const Read& read) const {
  for (std::span<u8> rest = read.into; !rest.empty();) {
    const u64 offset = read.offset + read.into.size() - rest.size();
    const Result<std::size_t> count = call_reader([&] { return reader_->read_at(offset, rest); });
    if (!count.ok()) {
      fail(code_of_reader(count.status().code), "cannot read ", rest.size(), " bytes at byte ", offset, ": ",
           printable(count.status().message));
    }
    if (*count == 0) {
      fail(Code::truncated, "truncated: the reader has no data at byte ", offset, " of its ", size_);
    }
    if (*count > rest.size()) {
      fail(Code::bad_request, "the reader claims ", *count, " bytes where ", rest.size(), " were asked for");
    }
    rest = rest.subspan(*count);
  }
}

// Short reads are not worth waking a thread for. A disk still gets them all at once.
void ReaderCalls::read_locally(const std::vector<Read>& reads, const std::atomic<bool>& cancelled,
                               const ForEach& for_each) const {
  const auto read = [&](u32 index) {
    throw_if_cancelled(cancelled);
    fill(reads[index]);
  };
  u64 bytes = 0;
  for (const Read& each : reads) bytes += each.into.size();
  if (for_each && bytes > kMaxLocalReadBytes) return for_each(u32(reads.size()), read);
  for (std::size_t i = 1; i < reads.size(); ++i) {
    call_reader([&] { reader_->will_read(reads[i].offset, reads[i].into.size()); });
  }
  for (u32 i = 0; i < reads.size(); ++i) read(i);
}

// The caller waits apart from the reads, so that it can leave one that hangs.
void ReaderCalls::read_on_io_threads(std::span<const Read> reads, const std::atomic<bool>& cancelled) const {
  struct Outcome {
    std::size_t unfinished;
    Status failure;
  };
  const auto outcome = std::make_shared<Outcome>(Outcome{reads.size(), {}});
  Running& running = running_.get();
  const auto call = [this, outcome, &running](const Read& read) {
    const Status filled = status_of([&] { fill(read); });
    const std::lock_guard lock(running.mutex);
    if (outcome->failure.ok()) outcome->failure = filled;
    --outcome->unfinished;
    --running.calls;
    running.changed.notify_all();
  };

  std::unique_lock lock(running.mutex);
  while (outcome->unfinished > 0 && outcome->failure.ok()) {
    throw_if_cancelled(cancelled);
    for (; !reads.empty() && running.calls < max_parallel_reads(); reads = reads.subspan(1)) {
      start_io([call, read = reads.front()] { call(read); });
      ++running.calls;
    }
    running.changed.wait_for(lock, kCancelPollInterval);
  }
  check(outcome->failure);
}

}  // namespace jp2cuda
