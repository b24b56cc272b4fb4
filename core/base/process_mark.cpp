#include "core/base/process_mark.h"

#include <pthread.h>

namespace jp2cuda {
namespace {

std::atomic<u32> forks_so_far = 0;

}  // namespace

ProcessMark::ProcessMark() : forks_(forks_so_far) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
}

bool ProcessMark::is_inherited() const { return forks_ != forks_so_far; }

}  // namespace jp2cuda
