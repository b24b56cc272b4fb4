#include "core/memory/device_loans.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace jp2cuda {
namespace {

constexpr std::size_t kMaxSetAside = 64;

}  // namespace

DeviceLoans::DeviceLoans(std::shared_ptr<Device> device, u64 idle_bytes)
    : device_(std::move(device)), idle_bytes_(idle_bytes), pool_(BufferPool::Fit::best, {idle_bytes}) {}

std::shared_ptr<u8> DeviceLoans::lend(u64 bytes) {
  struct Loan {
    std::shared_ptr<DeviceLoans> lender;
    Buffer buffer;

    ~Loan() { lender->take_back(std::move(buffer)); }
  };

  const auto loan = std::make_shared<Loan>();
  loan->lender = shared_from_this();
  bytes = BufferPool::size_class(bytes);
  loan->buffer = reuse(bytes);
  if (!loan->buffer) loan->buffer = allocate(bytes);
  return {loan, loan->buffer.data()};
}

Buffer DeviceLoans::reuse(u64 bytes) {
  std::unique_lock lock(mutex_);
  if (Buffer buffer = pool_.reuse(bytes, 2 * bytes)) return buffer;
  if (set_aside_.size() < kMaxSetAside && set_aside_bytes_ + bytes <= idle_bytes_) return {};
  lock.unlock();
  reclaim();
  lock.lock();
  return pool_.reuse(bytes, 2 * bytes);
}

Buffer DeviceLoans::allocate(u64 bytes) {
  for (;;) {
    try {
      Buffer buffer(device_, MemoryKind::device, bytes);
      const std::lock_guard lock(mutex_);
      pool_.adopt(buffer);
      return buffer;
    } catch (const Error& error) {
      if (error.code() != Code::out_of_memory || !free_idle()) throw;
    }
  }
}

// A buffer that is not kept is freed on the way out, and that waits for the device too.
void DeviceLoans::take_back(Buffer buffer) {
  if (!buffer) return;
  const std::lock_guard lock(mutex_);
  if (closed_ || set_aside_bytes_ + buffer.size() > idle_bytes_) return pool_.discard(buffer);
  set_aside_bytes_ += buffer.size();
  set_aside_.push_back(std::move(buffer));
}

void DeviceLoans::reclaim() {
  std::vector<Buffer> buffers;
  std::vector<std::vector<Buffer>> dropped;
  std::unique_lock lock(mutex_);
  buffers.swap(set_aside_);
  set_aside_bytes_ = 0;
  if (buffers.empty()) return;
  const auto smallest = std::ranges::min_element(buffers, {}, &Buffer::size);
  pool_.discard(*smallest);
  lock.unlock();
  *smallest = {};  // waits for the work that may use any of them
  dropped.reserve(buffers.size());
  lock.lock();
  for (Buffer& buffer : buffers) dropped.push_back(pool_.give_back(std::move(buffer)));
}

bool DeviceLoans::free_idle() {
  std::vector<Buffer> idle;
  const std::lock_guard lock(mutex_);
  idle.swap(set_aside_);
  set_aside_bytes_ = 0;
  for (const Buffer& buffer : idle) pool_.discard(buffer);
  while (pool_.stats().cached_bytes > 0) idle.push_back(pool_.evict_oldest());
  return !idle.empty();
}

void DeviceLoans::close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  free_idle();
}

}  // namespace jp2cuda
