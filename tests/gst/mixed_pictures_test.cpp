// Streams whose size, depth or coder changes at every picture, as a folder of files does.
#include <filesystem>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

constexpr u32 kFiles = 256;
constexpr u32 kBadFile = 100;

// No two in a row have the same caps.
Recipe mixed(u32 number, u32 scale = 1, u32 deepest = 16) {
  const std::vector<Channel> channels[] = {std::vector(3, Channel{8}), {{deepest}}, {{8}}};
  return {.size = {scale * (17 + number % 41), scale * (16 + number % 23)},
          .channels = channels[number % 3],
          .seed = number,
          .ht = number % 5 < 2};
}

class MixedPictures : public ElementTest {
 protected:
  // The kinds of memory that the backend has, each with a format that holds 8-bit RGB exactly.
  static std::vector<std::string> rgb_outputs() {
    std::vector<std::string> outputs{"video/x-raw,format=RGBP"};
    if (GetParam() == Backend::cuda) outputs.push_back(kCudaCaps + std::string(",format=RGBP"));
    return outputs;
  }

  // Saves the files, of which one is cut short, and returns a launch line up to the decoder.
  std::string from_folder(u32 scale = 1, u32 deepest = 16) const {
    for (u32 i = 0; i < kFiles; ++i) {
      const Data stream = encode(mixed(i, scale, deepest));
      save(i == kBadFile ? first_bytes(stream, 70) : stream, std::to_string(i) + ".j2c");
    }
    return "multifilesrc caps=image/x-jpc,framerate=25/1 location=" + folder / "%d.j2c" + " ! jp2cudadec";
  }
};

// A picture's layout is reused for the next only if nothing that it follows from has changed.
TEST_P(MixedPictures, EachComesOutAsItDoesAloneThoughItDiffersFromTheLastInOneThing) {
  const Recipe plain{.size = {48, 32}};
  std::vector<Recipe> recipes(5, plain);
  recipes[0].levels = 0;
  recipes[1].origin = {1, 3};
  recipes[2].channels = {{12}, {12}, {12}};
  recipes[3].size.height = 30;
  recipes[4].seed = 1;
  std::vector<Data> buffers = {jp2_file(encode(plain), colr(16)), jp2_file(encode(plain), colr(18))};
  for (const Recipe& recipe : recipes) buffers.insert(buffers.end(), {encode(plain), encode(recipe)});
  const Played together = play_buffers(buffers, "reduce=1");
  ASSERT_EQ(together.frames.size(), buffers.size()) << together.error;
  for (std::size_t i = 1; i < buffers.size(); i += 2) {
    const Played alone = play_buffers({buffers[i]}, "reduce=1");
    EXPECT_TRUE(shows(alone, {together.frames[i].channels})) << i;
    EXPECT_EQ(alone.frames.at(0).caps, together.frames[i].caps) << i;
  }
}

TEST_P(MixedPictures, AFolderKeepsItsOrderAndTimesAndABadFileFailsAlone) {
  std::vector<Planes> expected;
  for (u32 i = 0; i < kFiles; ++i) {
    if (i != kBadFile) expected.push_back(picture_of(mixed(i)));
  }
  const Played played = play(from_folder() + " ! queue" + kSink);
  ASSERT_TRUE(shows(played, expected));
  for (u32 i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(played.frames[i].pts, (i + (i >= kBadFile)) * kFrameTime);
  }
  EXPECT_EQ(played.warnings.size(), 1U);
  EXPECT_EQ(played.warnings_with("Frame 100 is dropped"), 1U);
}

// A lone picture takes three launches or more. Pictures wait together only if they come faster than they are
// decoded, and a batch lasts as long as its deepest code-block. So a GPU gets deep thumbnails where the
// emulator gets icons.
TEST_P(MixedPictures, AFolderTakesFarFewerLaunchesThanFiles) {
  if (GetParam() == Backend::cpu) GTEST_SKIP() << "the cpu backend launches no kernels";
  if (g_getenv("JP2CUDA_JITTER")) {
    GTEST_SKIP() << "a batch takes the pictures that are waiting, and stalls leave few";
  }
  const std::string decoding = GetParam() == Backend::cuda ? from_folder(8, 28) : from_folder();
  for (const char* rest :
       {" ! fakesink", " ! videoconvert ! queue ! fakesink", " ! identity sleep-time=2000 ! fakesink"}) {
    const auto pipeline = make(decoding + rest);
    ASSERT_EQ(finish(*pipeline).error, "");
    EXPECT_EQ(pipeline->stat("frames-decoded"), kFiles - 1);
    EXPECT_LT(pipeline->stat("launches"), kFiles / 2) << rest;
    EXPECT_GE(pipeline->stat("peak-in-flight"), 32U) << rest;
  }
}

// A pool for each would take two, and a process usually has 1,024.
TEST_P(MixedPictures, HoldNoFileDescriptors) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  for (const std::string& caps : rgb_outputs()) {
    const auto pipeline = make_fed("image/x-jpc", "! " + caps);
    std::vector<GstBuffer*> held;
    std::vector<std::ptrdiff_t> counts;
    pipeline->watch("sink", "sink", [&](GstPad*, GstBuffer* buffer) {
      held.push_back(gst_buffer_ref(buffer));
      counts.push_back(open_files());
    });
    const auto before = open_files();
    for (u32 i = 0; i < 100; ++i) push(*pipeline, encode({.size = {20 + i, 16}}), i * kFrameTime);
    ASSERT_EQ(finish(*pipeline).frames.size(), 100U);
    EXPECT_LT(counts.back() - before, 50) << caps;
    for (GstBuffer* buffer : held) gst_buffer_unref(buffer);
  }
}

// Each picture must also come out by itself, with none after it to fill a batch.
TEST_P(MixedPictures, AllocateNothingOnceWarm) {
  if (GetParam() == Backend::cpu) GTEST_SKIP() << "the cpu backend keeps no memory for reuse";
  const GQuark seen = g_quark_from_static_string("seen");
  for (const std::string& caps : rgb_outputs()) {
    const auto pipeline = make_fed("image/x-jpc", "! " + caps);
    u64 new_cuda_frames = 0;
    pipeline->watch("sink", "sink", [&](GstPad*, GstBuffer* buffer) {
      GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
      if (!gst_memory_is_type(memory, "gst.cuda.memory")) return;
      new_cuda_frames += !gst_mini_object_get_qdata(GST_MINI_OBJECT(memory), seen);
      gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), seen, memory, nullptr);
    });
    std::vector<Planes> expected;
    const auto allocations_after_round = [&] {
      for (u32 i = 0; i < 12; ++i) {
        const Recipe recipe{
            .size = {20 + 17 * i, 90 - 5 * i}, .seed = u32(expected.size()), .ht = i % 2 == 0};
        expected.push_back(picture_of(recipe));
        push(*pipeline, encode(recipe), expected.size() * kFrameTime);
        EXPECT_TRUE(eventually([&] { return pipeline->frames_recorded() == expected.size(); }));
      }
      return pipeline->stat("device-allocated") + pipeline->stat("pinned-allocated") + new_cuda_frames;
    };
    allocations_after_round();
    const u64 warm = allocations_after_round();
    EXPECT_EQ(allocations_after_round(), warm) << caps;
    EXPECT_TRUE(shows(finish(*pipeline), expected)) << caps;
  }
}

TEST_P(MixedPictures, AreTakenForVideoWhenOneSizeLasts) {
  for (const std::string& caps : rgb_outputs()) {
    const auto pipeline = make_fed("image/x-jpc", "max-frames-in-flight=4 ! " + caps);
    std::vector<bool> pooled;
    pipeline->watch("sink", "sink", [&](GstPad*, GstBuffer* buffer) { pooled.push_back(buffer->pool); });
    std::vector<Planes> expected;
    for (u32 i = 0; i < 80; ++i) {
      const Recipe recipe{.size = {i < 3 ? 20U : 24U, 16}, .seed = i, .ht = true};
      expected.push_back(picture_of(recipe));
      push(*pipeline, encode(recipe), i * kFrameTime);
    }
    ASSERT_TRUE(shows(finish(*pipeline), expected)) << caps;
    std::vector<bool> wanted(80, true);
    std::fill_n(wanted.begin() + 3, 64, false);
    EXPECT_EQ(pooled, wanted) << caps;
  }
}

TEST_P(MixedPictures, OneThatDownstreamRefusesIsAnErrorAfterThoseBeforeIt) {
  const Played played = play_buffers(
      {encode({.size = {20, 16}}), encode({.size = {30, 16}}), encode({.size = {50, 16}}), encode({})},
      "! video/x-raw,width=[1,40]");
  EXPECT_EQ(played.frames.size(), 2U);
  EXPECT_NE(played.error.find("a frame of 50x16"), std::string::npos) << played.error;
}

ON_ALL_BACKENDS(MixedPictures);

}  // namespace
}  // namespace jp2cuda::testing
