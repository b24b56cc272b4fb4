// The element with other CUDA elements, with a large file, and against the clock.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <thread>

#include "tests/gpu/memory_use.h"
#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// With the padding, which a CPU map would not download.
Data device_bytes_of(GstBuffer* buffer) {
  constexpr int kMapCuda = GST_MAP_FLAG_LAST << 1;
  GstMapInfo map{};
  EXPECT_TRUE(gst_buffer_map(buffer, &map, GstMapFlags(int(GST_MAP_READ) | kMapCuda)));
  Data bytes(map.size, 1);
  EXPECT_EQ(cudaMemcpy(bytes.data(), map.data, map.size, cudaMemcpyDeviceToHost), cudaSuccess);
  gst_buffer_unmap(buffer, &map);
  return bytes;
}

class GpuPipelines : public ElementTest {
 protected:
  // 8192x8192 in 1,024 tiles, and over 63 MB.
  const Recipe tile{.size = {256, 256}, .color_transform = true, .levels = 5};
  std::string save_scene() {
    const Data scene = jp2_file(mosaic(encode(tile), {32, 32}), colr(16));
    EXPECT_GT(scene.size(), 63000000U);
    return save(scene);
  }
};

TEST_P(GpuPipelines, EveryFrameIsRightThroughCudaConvertScale) {
  if (!has_element("cudaconvertscale")) GTEST_SKIP() << "this GStreamer has no cudaconvertscale here";
  const auto pipeline = make(
      std::string("appsrc name=src format=time max-bytes=0 ! jp2cudadec name=dec ! cudaconvertscale ! ") +
      kCudaCaps + ",format=BGRx ! cudadownload ! video/x-raw" + kSink);
  std::vector<Planes> expected;
  for (u32 i = 0; i < 200; ++i) {
    const Recipe recipe{.size = {320, 180}, .seed = i, .ht = true};
    expected.push_back(picture_of(recipe));
    push(*pipeline, encode(recipe, expected.back()), i * kFrameTime);
  }
  EXPECT_TRUE(shows(finish(*pipeline), expected));
  GstCaps* caps = gst_pad_get_current_caps(pipeline->pad("dec", "src"));
  EXPECT_TRUE(gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory"));
  gst_caps_unref(caps);
}

// The sink keeps its last buffer and the queue holds more, so a pool left at one buffer would stall.
TEST_P(GpuPipelines, ABoundedCudaPoolDownstreamIsUsedAndDoesNotStallIt) {
  const auto pipeline = make(from_mj2() + " ! " + kCudaCaps + " ! queue" + kSink);
  ASSERT_TRUE(pipeline->set_state(GST_STATE_READY));
  GstQuery* query = gst_query_new_context("gst.cuda.context");
  ASSERT_TRUE(gst_pad_query(pipeline->pad("dec", "src"), query));
  GstContext* context = nullptr;
  gst_query_parse_context(query, &context);
  const GValue* cuda = gst_structure_get_value(gst_context_get_structure(context), "gst.cuda.context");
  auto* new_pool = reinterpret_cast<GstBufferPool* (*)(gpointer)>(
      dlsym(dlopen("libgstcuda-1.0.so.0", RTLD_NOW), "gst_cuda_buffer_pool_new"));
  GstBufferPool* pool = new_pool(g_value_get_object(cuda));
  gst_query_unref(query);
  offer_pool(*pipeline, pool);
  pipeline->watch("sink", "sink", [&](GstPad*, GstBuffer* buffer) { EXPECT_EQ(buffer->pool, pool); });
  EXPECT_TRUE(shows(finish(*pipeline), media_pictures()));
}

// Wider pictures go first, so that the card's freed memory is not blank.
TEST_P(GpuPipelines, ThePaddingOfCudaFramesIsZero) {
  const Recipe recipe{.size = {64, 47}};
  const Planes black(3, Samples{recipe.size, std::vector<i32>(64 * 47)});
  const auto pipeline = make_fed("image/x-jpc", std::string("! ") + kCudaCaps + ",format=RGBP");
  std::vector<Data> frames;
  pipeline->watch("sink", "sink",
                  [&](GstPad*, GstBuffer* buffer) { frames.push_back(device_bytes_of(buffer)); });
  const Recipe wide{.size = {512, 47}};
  for (int i = 0; i < 8; ++i) push(*pipeline, encode(wide));
  ASSERT_TRUE(eventually([&] { return pipeline->frames_recorded() == 8; }));
  for (int i = 0; i < 8; ++i) push(*pipeline, encode(recipe, black));
  ASSERT_EQ(finish(*pipeline).frames.size(), 16U);
  for (std::size_t i = 8; i < frames.size(); ++i) EXPECT_TRUE(frames[i] == Data(frames[i].size())) << i;
}

TEST_P(GpuPipelines, TheDeviceMayBeChosenInReady) {
  const auto pipeline = make(from_mj2() + kSink);
  ASSERT_TRUE(pipeline->set_state(GST_STATE_READY));
  pipeline->set("dec", "cuda-device-id", "99");
  EXPECT_NE(finish(*pipeline).error.find("GPU 99"), std::string::npos);
}

TEST_P(GpuPipelines, ALargeFileGoesThroughDecodebinInUnderASecond) {
  const std::string path = save_scene();
  ASSERT_EQ(play_buffers({encode(tile)}).error, "");  // CUDA has started
  const auto start = Clock::now();
  const auto pipeline = make("filesrc location=" + path + " ! decodebin ! fakesink");
  EXPECT_EQ(finish(*pipeline).error, "");
  const double taken = milliseconds_since(start);
  std::printf("%.0f ms\n", taken);
  EXPECT_LT(taken, 1000);
  EXPECT_EQ(pipeline->stat("frames-decoded"), 1U);
}

// Pulled, each window costs its own tiles, which are at most 20 of the 1,024.
TEST_P(GpuPipelines, AHundredPansEqualTheirCropsWithTheFileReadOnceOrOnlyTheirTiles) {
  const std::string path = save_scene();
  const Planes picture = picture_of(tile);
  const auto count = [](GstPad*, GstPadProbeInfo* info, gpointer total) {
    *static_cast<std::atomic<u64>*>(total) += gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  for (const bool pulled : {false, true}) {
    std::atomic<u64> bytes_read = 0;
    const auto pipeline = make("filesrc name=file location=" + path + (pulled ? "" : " ! queue") +
                               " ! jp2cudadec name=dec region=<0,0,1000,700> ! " + kCudaCaps + kSink);
    gst_pad_add_probe(pipeline->pad("file", "src"), GST_PAD_PROBE_TYPE_BUFFER, count, &bytes_read, nullptr);
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    pipeline->take_frames();
    for (u32 i = 1; i <= 100; ++i) {
      pipeline->set("dec", "region",
                    "<" + std::to_string(71 * i) + "," + std::to_string(73 * i) + ",1000,700>");
      ASSERT_TRUE(pipeline->seek(0) && pipeline->set_state(GST_STATE_PAUSED, true));
      ASSERT_TRUE(
          shows({"", {}, pipeline->take_frames()}, {mosaic_region(picture, {71 * i, 73 * i, 1000, 700})}))
          << i;
    }
    if (pulled) {
      EXPECT_LT(bytes_read / 101, std::filesystem::file_size(path) / 50);
    } else {
      EXPECT_EQ(bytes_read, std::filesystem::file_size(path));
    }
  }
}

// The stream is coded as the benchmark's hd-422 is.
TEST_P(GpuPipelines, ALiveFeedGainsAtMostTwoFramesOfLatency) {
  const Data stream = encode({.size = {1920, 1080},
                              .channels = {{10}, {10, false, 2, 1}, {10, false, 2, 1}},
                              .reversible = false,
                              .levels = 5,
                              .block = {32, 32},
                              .order = 4,
                              .ratios = {18}});
  const auto pipeline = make(std::string("appsrc name=src format=time is-live=true do-timestamp=true "
                                         "caps=image/x-jpc,framerate=60/1 ! jp2cudadec name=dec ! ") +
                             kCudaCaps + " ! fakesink sync=true");
  std::vector<Clock::time_point> sent;
  std::vector<Clock::time_point> decoded;
  const auto note = [](GstPad*, GstPadProbeInfo*, gpointer times) {
    static_cast<std::vector<Clock::time_point>*>(times)->push_back(Clock::now());
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pipeline->pad("dec", "src"), GST_PAD_PROBE_TYPE_BUFFER, note, &decoded, nullptr);
  pipeline->set_state(GST_STATE_PLAYING);
  for (const auto start = Clock::now(); sent.size() < 120;
       std::this_thread::sleep_until(start + sent.size() * std::chrono::microseconds(16667))) {
    sent.push_back(Clock::now());
    push(*pipeline, stream);
  }
  ASSERT_EQ(finish(*pipeline).error, "");
  ASSERT_EQ(decoded.size(), sent.size());
  double worst = 0;
  for (std::size_t i = 10; i < sent.size(); ++i) {
    worst = std::max(worst, std::chrono::duration<double, std::milli>(decoded[i] - sent[i]).count());
  }
  std::printf("at worst %.1f ms\n", worst);
  EXPECT_LE(worst, 2000.0 / 60);
}

TEST_P(GpuPipelines, TwoHundredLeaveMemoryFlat) {
  const Data stream = encode(tile);
  MemoryUse warm;
  for (int i = 0; i < 220; ++i) {
    if (i == 20) warm = MemoryUse::now();
    ASSERT_TRUE(shows(play_buffers({stream, stream}, i % 2 ? "" : std::string("! ") + kCudaCaps),
                      std::vector(2, picture_of(tile))));
  }
  EXPECT_TRUE(MemoryUse::now().is_flat_since(warm));
}

ON_BACKENDS(GpuPipelines, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
