// Many feeds in one process, with default settings and no context from the application.
#pragma once

#include <filesystem>
#include <fstream>
#include <list>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {

class FeedsTest : public ElementTest {
 protected:
  FeedsTest() { stop_sharing_cuda_context(); }

  static std::string decoder_named(const std::string& element_name = "dec") {
    return " ! jp2cudadec name=" + element_name + " backend=" + name(GetParam());
  }

  // Those whose names begin so.
  static std::size_t count_threads(const std::string& prefix) {
    std::size_t count = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string own;
      count += std::getline(std::ifstream(task.path() / "comm"), own) && own.starts_with(prefix);
    }
    return count;
  }

  // A source of one picture over and over, for ever unless it is given `num-buffers`.
  std::string looping(const Data& stream, const std::string& file_name = "loop") const {
    return "multifilesrc loop=true location=" + save(stream, file_name) + " caps=image/x-jpc,framerate=25/1";
  }

  // One that the test pushes to, playing.
  Pipeline& add_fed() {
    Pipeline& feed = feeds.emplace_back("appsrc name=src format=time max-bytes=0 caps=image/x-jpc" +
                                        decoder_named() + kSink);
    feed.record(feed.element("sink"));
    feed.set_state(GST_STATE_PLAYING);
    return feed;
  }

  std::list<Pipeline> feeds;
};

}  // namespace jp2cuda::testing
