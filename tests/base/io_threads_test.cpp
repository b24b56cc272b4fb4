// The I/O threads, and printable().
#include "jp2cuda/io_threads.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <latch>

#include "tests/support/threads.h"

namespace jp2cuda::testing {
namespace {

bool runs_on_io_thread() {
  const auto ran = std::make_shared<std::promise<void>>();
  std::future<void> end = ran->get_future();
  return run_on_io_thread([ran] { ran->set_value(); }).ok() &&
         end.wait_for(kPatience) == std::future_status::ready;
}

TEST(IoThreads, AllWorkStartsAtOnceAndIdleThreadsEnd) {
  constexpr int kCount = 40;
  const auto all_started = std::make_shared<std::latch>(kCount + 1);
  for (int i = 0; i < kCount; ++i) {
    ASSERT_TRUE(run_on_io_thread([all_started] { all_started->arrive_and_wait(); }).ok());
  }
  EXPECT_TRUE(eventually([] { return threads_named("jp2cuda-io") >= kCount; }));
  all_started->count_down();
  EXPECT_TRUE(eventually([] { return threads_named("jp2cuda-io") == 0; }));
}

// ThreadSanitizer lets no child of a process with threads start one.
TEST(IoThreads, AForkedChildDoesNotCountOnItsParents) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init")) GTEST_SKIP() << "not under ThreadSanitizer";
  ASSERT_TRUE(runs_on_io_thread());
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const pid_t child = fork();
  if (child == 0) _exit(runs_on_io_thread() ? 0 : 1);
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(Printable, KeepsUtf8AndMasksControlsAndStrayBytes) {
  EXPECT_EQ(printable("café 日本 🎞"), "café 日本 🎞");
  EXPECT_EQ(printable(std::string_view("a\0b\n\x1B[\x7F", 7)), "a?b??[?");
  EXPECT_EQ(printable("\xC2\x9B|\xE2\x80\xA8"), "??|???");  // CSI, and a line separator
  EXPECT_EQ(printable("caf\xE9|\xC0\xAF|\xED\xA0\x80|\xF4\x90\x80\x80|\xE6\x97"), "caf?|??|???|????|??");
}

}  // namespace
}  // namespace jp2cuda::testing
