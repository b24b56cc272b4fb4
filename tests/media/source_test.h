// What the tests of the package elements share.
#pragma once

#include <utility>

#include "tests/media/samples.h"
#include "tests/support/pipeline.h"

namespace jp2cuda::testing {

struct Piece {
  Data bytes;
  GstClockTime pts;
  guint flags;
  std::string caps;
};

inline Data joined(const std::vector<Piece>& pieces) {
  Data all;
  for (const Piece& piece : pieces) all = std::move(all) + piece.bytes;
  return all;
}

// Keeps the buffers that reach an element.
class Tap {
 public:
  Tap(const Pipeline& pipeline, const std::string& element) {
    pipeline.watch(element, "sink", [kept = kept_](GstPad* pad, GstBuffer* buffer) {
      const std::lock_guard lock(kept->mutex);
      kept->pieces.push_back(
          {bytes_of(buffer), GST_BUFFER_PTS(buffer), GST_BUFFER_FLAGS(buffer), caps_of(pad)});
    });
  }

  std::vector<Piece> take() {
    const std::lock_guard lock(kept_->mutex);
    return std::exchange(kept_->pieces, {});
  }

 private:
  struct Kept {
    std::mutex mutex;
    std::vector<Piece> pieces;
  };
  std::shared_ptr<Kept> kept_ = std::make_shared<Kept>();
};

// A source named "s", with a sink for each of its pads and no queue.
struct TwoSinks {
  explicit TwoSinks(const std::string& source)
      : pipeline(source + " s.video ! fakesink name=picture s.audio ! fakesink name=sound") {}

  // Once it has played to the end.
  void play_from(GstClockTime start, double rate = 1, GstClockTime stop = GST_CLOCK_TIME_NONE) {
    picture.take();
    sound.take();
    EXPECT_TRUE(pipeline.seek(start, rate, stop));
    EXPECT_EQ(pipeline.wait_for_end().error, "");
  }

  Pipeline pipeline;
  Tap picture{pipeline, "picture"};
  Tap sound{pipeline, "sound"};
};

}  // namespace jp2cuda::testing
