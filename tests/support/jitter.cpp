// Preloaded by `./dev shake`. A thread that is about to take a lock, ours or GLib's, sometimes stalls, as it
// would on a crowded host. JP2CUDA_JITTER gives the odds against.
#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <random>

namespace {

void stall_sometimes() {
  static const char* const setting = std::getenv("JP2CUDA_JITTER");
  static const unsigned long odds = setting ? std::strtoul(setting, nullptr, 10) : 0;
  thread_local std::minstd_rand random(std::chrono::steady_clock::now().time_since_epoch().count());
  if (odds == 0 || random() % odds != 0) return;
  const int error = errno;
  usleep(64 << random() % 10);  // up to 33 ms: stalls of like length would slow all threads alike
  errno = error;
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static auto* const lock = original<int(pthread_mutex_t*)>("pthread_mutex_lock");
  stall_sometimes();
  return lock(mutex);
}

void g_mutex_lock(GMutex* mutex) {
  static auto* const lock = original<void(GMutex*)>("g_mutex_lock");
  stall_sometimes();
  lock(mutex);
}
}
#pragma GCC visibility pop
