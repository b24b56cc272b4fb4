#include "core/memory/buffer_pool.h"

#include <algorithm>
#include <bit>

namespace jp2cuda {
namespace {

constexpr u64 kMinBuffer = 4096;
constexpr u32 kClassesPerOctave = 8;

}  // namespace

Buffer::Buffer(std::shared_ptr<Device> device, MemoryKind kind, u64 bytes) {
  u8* memory = device->allocate(kind, bytes);
  memory_ = {memory, Free{std::move(device), kind, bytes}};
}

u64 BufferPool::size_class(u64 bytes) {
  bytes = std::max(bytes, kMinBuffer);
  const u64 step = std::bit_floor(bytes) / kClassesPerOctave;
  return round_up(bytes, bytes > kHugePage ? std::max(step, kHugePage) : step);
}

// The search starts with the buffer that came back last, which is the likeliest to be in a cache.
Buffer BufferPool::reuse(u64 bytes, u64 max_bytes, u32 use) {
  auto chosen = cached_.rend();
  for (auto candidate = cached_.rbegin(); candidate != cached_.rend(); ++candidate) {
    if (!candidate->suits(bytes, max_bytes, use)) continue;
    if (chosen == cached_.rend() || candidate->buffer.size() < chosen->buffer.size()) chosen = candidate;
    if (fit_ == Fit::first || chosen->buffer.size() == bytes) break;
  }
  if (chosen == cached_.rend()) return {};
  Buffer buffer = std::move(chosen->buffer);
  cached_.erase(std::next(chosen).base());
  stats_.cached_bytes -= buffer.size();
  stats_.used_bytes += buffer.size();
  ++stats_.reused;
  return buffer;
}

u64 BufferPool::nearest_size(u64 bytes, u32 use) const {
  u64 nearest = 0;
  for (auto cached = cached_.rbegin(); cached != cached_.rend() && nearest != bytes; ++cached) {
    const u64 size = cached->buffer.use == use ? cached->buffer.size() : 0;
    if (nearest < bytes ? size > nearest : size >= bytes && size < nearest) nearest = size;
  }
  return nearest;
}

u64 BufferPool::recent_bytes() const {
  const auto cutoff = Clock::now() - std::chrono::seconds(1);
  u64 bytes = stats_.cached_bytes;
  for (auto old = cached_.begin(); old != cached_.end() && old->since < cutoff; ++old) {
    bytes -= old->buffer.size();
  }
  return bytes;
}

void BufferPool::adopt(const Buffer& buffer) {
  ++stats_.allocated;
  stats_.used_bytes += buffer.size();
  stats_.peak_bytes =
      std::max(stats_.peak_bytes, stats_.used_bytes + stats_.cached_bytes + stats_.deferred_bytes);
}

std::vector<Buffer> BufferPool::give_back(Buffer buffer) {
  std::vector<Buffer> dropped;
  if (!buffer) return dropped;
  stats_.used_bytes -= buffer.size();
  if (buffer.size() > limits_.bytes) {
    ++stats_.rejected;
    dropped.push_back(std::move(buffer));
    return dropped;
  }
  stats_.cached_bytes += buffer.size();
  cached_.push_back({std::move(buffer), Clock::now()});
  while (stats_.cached_bytes > limits_.bytes || cached_.size() > limits_.buffers) {
    dropped.push_back(evict_oldest());
  }
  return dropped;
}

void BufferPool::count_deferred(const Buffer& buffer, bool deferred) {
  (deferred ? stats_.used_bytes : stats_.deferred_bytes) -= buffer.size();
  (deferred ? stats_.deferred_bytes : stats_.used_bytes) += buffer.size();
}

Buffer BufferPool::evict_oldest() { return evict(cached_.front().buffer.size(), cached_.front().buffer.use); }

std::vector<Buffer> BufferPool::evict_smaller(u64 bytes) {
  std::vector<Buffer> evicted;
  for (std::size_t i = cached_.size(); i-- > 0;) {
    const Buffer& buffer = cached_[i].buffer;
    if (buffer.size() < bytes) evicted.push_back(evict(buffer.size(), buffer.use));
  }
  return evicted;
}

Buffer BufferPool::evict(u64 bytes, u32 use) {
  const auto chosen = std::find_if(cached_.begin(), cached_.end(),
                                   [&](const Cached& cached) { return cached.suits(bytes, bytes, use); });
  Buffer buffer = std::move(chosen->buffer);
  cached_.erase(chosen);
  stats_.cached_bytes -= bytes;
  ++stats_.evicted;
  return buffer;
}

}  // namespace jp2cuda
