#include "core/runtime/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <bitset>

namespace jp2cuda {
namespace {

constexpr u64 kSmallestBuffer = 4096;
constexpr u32 kClassesPerOctave = 8;

u32 class_index(u64 size) {
  const u32 octave = std::bit_width(size) - 1;
  return octave * kClassesPerOctave + u32(size * kClassesPerOctave >> octave) % kClassesPerOctave;
}

}  // namespace

Buffer::Buffer(std::shared_ptr<Device> device, MemoryKind kind, u64 bytes) {
  u8* memory = device->allocate(kind, bytes);
  memory_ = {memory, Free{std::move(device), kind, bytes}};
}

u64 BufferPool::size_class(u64 bytes) {
  bytes = std::max(bytes, kSmallestBuffer);
  const u64 step = std::bit_floor(bytes) / kClassesPerOctave;
  return round_up(bytes, bytes > kHugePage ? std::max(step, kHugePage) : step);
}

// The search starts with the buffer that came back last, which is the likeliest to be in a cache.
Buffer BufferPool::reuse(u64 bytes, u64 most) {
  auto chosen = cached_.rend();
  for (auto candidate = cached_.rbegin(); candidate != cached_.rend(); ++candidate) {
    if (candidate->size() < bytes || candidate->size() > most) continue;
    if (chosen == cached_.rend() || candidate->size() < chosen->size()) chosen = candidate;
    if (fit_ == Fit::first) break;
  }
  if (chosen == cached_.rend()) return {};
  Buffer buffer = std::move(*chosen);
  cached_.erase(std::next(chosen).base());
  stats_.cached_bytes -= buffer.size();
  stats_.used_bytes += buffer.size();
  ++stats_.reused;
  return buffer;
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
  cached_.push_back(std::move(buffer));
  while (over_limits()) dropped.push_back(evict_oldest());
  return dropped;
}

std::vector<Buffer> BufferPool::evict_all() {
  std::vector<Buffer> dropped;
  while (!cached_.empty()) dropped.push_back(evict_oldest());
  return dropped;
}

void BufferPool::count_deferred(const Buffer& buffer, bool deferred) {
  (deferred ? stats_.used_bytes : stats_.deferred_bytes) -= buffer.size();
  (deferred ? stats_.deferred_bytes : stats_.used_bytes) += buffer.size();
}

bool BufferPool::over_limits() const {
  std::bitset<64 * kClassesPerOctave> classes;
  for (const Buffer& buffer : cached_) classes.set(class_index(buffer.size()));
  return stats_.cached_bytes > limits_.bytes || cached_.size() > limits_.buffers ||
         classes.count() > limits_.size_classes;
}

Buffer BufferPool::evict_oldest() {
  Buffer buffer = std::move(cached_.front());
  cached_.pop_front();
  stats_.cached_bytes -= buffer.size();
  ++stats_.evicted;
  return buffer;
}

}  // namespace jp2cuda
