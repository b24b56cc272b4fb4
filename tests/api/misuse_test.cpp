// Mistakes in using the library get an error that names them.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/api/jobs.h"

namespace jp2cuda::testing {
namespace {

using Misuse = BackendTest;

TEST_P(Misuse, AThreadCountThatWasNegativeIsRefusedAndAHugeOneWorks) {
  config.backend = GetParam();
  for (const u32 threads : {1U << 31, ~0U}) {
    config.max_threads = threads;
    EXPECT_TRUE(is_refused(Decoder::create(config).status(), Code::bad_request, "max_threads"));
  }
  config.max_threads = ~0U >> 1;
  EXPECT_TRUE(is_exactly(decode(encode({.tile = {16, 16}})), picture_of({})));
}

TEST_P(Misuse, MoreHostMemoryThanThereIsIsRefused) {
  for (const std::size_t bytes : {SIZE_MAX, SIZE_MAX - 4096, SIZE_MAX / 2}) {
    EXPECT_TRUE(is_refused(decoder().allocate_host(bytes).status(), Code::out_of_memory, "cannot allocate"));
  }
}

TEST_P(Misuse, ADecoderThatWasMovedFromRefusesAndTheOtherGoesOn) {
  const Job job({});
  ASSERT_TRUE(decoder().submit(job.request()).ok());
  Decoder other = std::move(decoder());
  EXPECT_TRUE(is_refused(decoder().submit(job.request()), Code::bad_request, "moved from"));
  EXPECT_TRUE(is_refused(decoder().allocate_host(1).status(), Code::bad_request, "moved from"));
  decoder().cancel();
  EXPECT_FALSE(decoder().full() || decoder().receive());
  EXPECT_EQ(decoder().depth_limit(job.request()), 1U);
  EXPECT_EQ(decoder().stats().launches, 0U);
  EXPECT_EQ(decoder().description(), "none");
  EXPECT_TRUE(job.is_exact(other.receive().value()));
}

TEST_P(Misuse, AForkedChildGetsErrorsAndTheParentGoesOn) {
  config.max_threads = 1;
  const Job job({});
  std::shared_ptr<u8> loan = value_of(decoder().allocate_host(1000));
  Gate gate(decoder());
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const bool refused = is_refused(decoder().submit(job.request()), Code::bad_request, "fork") &&
                         is_refused(decoder().receive().value().status, Code::bad_request, "fork") &&
                         !decoder().receive();
    loan.reset();
    static_cast<void>(Decoder(std::move(decoder())));
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(gate.open(decoder()).status.message, "");
  EXPECT_TRUE(is_exactly(decode(job.stream), job.expected));
}

// A mapped file that is cut short reads as zeros, and a reader may give other bytes the second time.
TEST_P(Misuse, BytesThatChangeAfterOpeningDoNotHangIt) {
  const Data good = encode({.tile = {32, 32}, .plt = true});
  for (std::size_t kept = 0; kept < good.size(); kept += kept < 200 ? 1 : 97) {
    Job job(good, {});
    std::fill(job.stream.begin() + i64(kept), job.stream.end(), 0);
    const Status submitted = decoder().submit(job.request());
    const Frame frame = submitted.ok() ? decoder().receive().value() : Frame{.status = submitted};
    EXPECT_TRUE(kept > good.size() / 2 || !frame.status.ok()) << kept;
  }
  EXPECT_TRUE(is_exactly(decode(good), picture_of({})));
}

ON_ALL_BACKENDS(Misuse);

}  // namespace
}  // namespace jp2cuda::testing
