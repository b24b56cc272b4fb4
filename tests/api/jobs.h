// Requests that own all that they point to.
#pragma once

#include <deque>
#include <future>

#include "tests/support/backends.h"
#include "tests/support/readers.h"

namespace jp2cuda::testing {

struct Job {
  explicit Job(const Recipe& recipe) : Job(encode(recipe), picture_of(recipe)) {}
  Job(Data file, Planes picture) : expected(std::move(picture)), stream(std::move(file)) {}

  Request request(u64 tag = 0) const { return {image, {}, out.destination, tag}; }

  ::testing::AssertionResult is_exact(const Frame& frame) const {
    return is_exactly({frame.status, frame.damage, out.channels()}, expected);
  }

  Planes expected;
  Data stream;
  Image image = value_of(Image::open(stream));
  HostPlanes out{value_of(image.extent()), ChannelLayout{}};
};

// Of many sizes, and both coders.
inline std::deque<Job> varied_jobs(u32 count) {
  std::deque<Job> jobs;
  for (u32 i = 0; i < count; ++i) {
    jobs.emplace_back(Recipe{.size = {i % 3 ? 16 + i % 50 : 150, 40 - i % 7}, .seed = i, .ht = i % 2 == 1});
  }
  return jobs;
}

// Submits a picture whose local reader holds up the worker that takes it. In a decoder with one thread, all
// that is submitted before open() then waits together.
class Gate {
 public:
  explicit Gate(Decoder& decoder) {
    const auto reader = std::make_shared<LoggingReader>(job_.stream, RangeReader::Traits{.is_local = true});
    reader->answer = [this, caller = std::this_thread::get_id()](const ByteRange& range) {
      if (std::this_thread::get_id() != caller && !std::exchange(was_reached_, true)) {
        reached_.set_value();
        opened_.get_future().wait();
      }
      return std::size_t(range.length);
    };
    EXPECT_EQ(decoder.submit({value_of(open_source(ByteSource(reader))), {}, job_.out.destination}).message,
              "");
    reached_.get_future().wait();
  }

  // Returns the picture's outcome.
  Frame open(Decoder& decoder) {
    opened_.set_value();
    return decoder.receive().value();
  }

 private:
  const Job job_{{.size = {24, 24}}};
  bool was_reached_ = false;
  std::promise<void> reached_;
  std::promise<void> opened_;
};

}  // namespace jp2cuda::testing
