// What the element's tests share.
#pragma once

#include "tests/support/backends.h"
#include "tests/support/data_files.h"
#include "tests/support/edit.h"
#include "tests/support/pipeline.h"

namespace jp2cuda::testing {

constexpr GstClockTime kFrameTime = 40 * GST_MSECOND;
constexpr const char* kSink = " ! fakesink name=sink sync=false";
constexpr const char* kOnlyPushing = " ! tee";  // which is not pulled from, and adds no thread
constexpr const char* kCudaCaps = "video/x-raw(memory:CUDAMemory)";

struct Played {
  std::string error;
  std::vector<std::string> warnings;
  std::vector<VideoFrame> frames;

  std::size_t warnings_with(const std::string& text) const;
};

// No error, and these pictures in this order.
::testing::AssertionResult shows(const Played& played, const std::vector<Planes>& pictures,
                                 i64 tolerance = 0);

// Of the first frame, or the error if there is none.
std::string colorimetry_of(const Played& played);

// Into the element named "src", an appsrc.
void push(Pipeline& pipeline, const Data& bytes, GstClockTime pts = GST_CLOCK_TIME_NONE, guint flags = 0);
void set_caps(Pipeline& pipeline, const std::string& caps);

// Straight into the decoder, on this thread.
GstBuffer* new_buffer(const Data& bytes, GstClockTime pts = GST_CLOCK_TIME_NONE, guint flags = 0);
void chain(Pipeline& pipeline, GstBuffer* buffer);

// Answers the allocation query at "sink" with a pool of at most one buffer. It takes over the reference.
void offer_pool(Pipeline& pipeline, GstBufferPool* pool);

// Ends the appsrc's stream, if there is one, and plays to the end.
Played finish(Pipeline& pipeline);

// False if it does not come true within a minute.
bool eventually(const std::function<bool()>& condition);

// Whether this GStreamer has it, on this host.
bool has_element(const char* name);

// A file that make-media wrote, and the pictures that each of them holds.
std::string media(const std::string& name);
std::vector<Planes> media_pictures();

// Rows from each in turn. The frame's planes have these heights.
Planes weave(const Planes& top, const Planes& bottom, const std::vector<u32>& heights);

// One of its raw 8-bit pictures, whose last two planes are `chroma_step` times narrower.
Planes read_raw_media(const std::string& name, Size size, u32 chroma_step = 1);

// Launch lines, up to the decoder, for those pictures in a container and as a stream of bytes, which the
// decoder pulls or is pushed.
std::string from_mj2();
std::string from_bytes();
std::string from_pushed_bytes();

// A small RGB picture that differs with the number.
inline Recipe numbered(u32 number) { return {.size = {48, 32}, .seed = number, .ht = number % 3 == 2}; }

class ElementTest : public BackendTest {
 protected:
  ~ElementTest() override;

  // Every jp2cudadec in it, autoplugged ones too, uses the test's backend. Frames at "sink" are recorded.
  static std::unique_ptr<Pipeline> make(const std::string& description);
  static Played play(const std::string& description) { return finish(*make(description)); }

  // appsrc ! jp2cudadec `rest` ! fakesink, playing.
  static std::unique_ptr<Pipeline> make_fed(const std::string& caps, const std::string& rest = "");

  // jp2cudadec `rest` ! fakesink, playing and within a segment, for a test that calls the sink pad itself.
  static std::unique_ptr<Pipeline> make_driven(const std::string& rest = "", double rate = 1,
                                               GstSegmentFlags flags = GST_SEGMENT_FLAG_NONE);
  static Played end_driven(Pipeline& pipeline);

  // Pushes each buffer with its time, 25 a second.
  static Played play_buffers(const std::vector<Data>& buffers, const std::string& rest = "",
                             const std::string& caps = "image/x-jpc");

  // Returns the path.
  std::string save(const Data& bytes, const std::string& name = "input") const;

  TemporaryFolder folder;
};

}  // namespace jp2cuda::testing
