// The element beside CUDA work that is not its own.
#include <dlfcn.h>

#include "tests/gpu/other_work.h"
#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

template <class Function>
Function* gst_cuda(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libgstcuda-1.0.so.0", RTLD_NOW), name));
}

// Makes the decoder's context current on this thread.
class InContextOf {
 public:
  explicit InContextOf(const Pipeline& pipeline) {
    GstQuery* query = gst_query_new_context("gst.cuda.context");
    EXPECT_TRUE(gst_pad_query(pipeline.pad("dec", "src"), query));
    GstContext* context = nullptr;
    gst_query_parse_context(query, &context);
    const GValue* cuda = gst_structure_get_value(gst_context_get_structure(context), "gst.cuda.context");
    EXPECT_TRUE(gst_cuda<gboolean(gpointer)>("gst_cuda_context_push")(g_value_get_object(cuda)));
    gst_query_unref(query);
  }
  ~InContextOf() { gst_cuda<gboolean(gpointer)>("gst_cuda_context_pop")(nullptr); }
  InContextOf(const InContextOf&) = delete;
  InContextOf& operator=(const InContextOf&) = delete;
};

class Consumers : public ElementTest {
 protected:
  static constexpr Size kSize{64, 48};

  // Behind a tee, the decoder is offered no pool, and cannot know of a consumer's stream.
  static std::unique_ptr<Pipeline> make_teed() {
    return make(std::string("appsrc name=src format=time ! jp2cudadec name=dec ! ") + kCudaCaps +
                ",format=RGBP ! tee ! queue ! fakesink name=consumer sync=false enable-last-sample=false");
  }

  static Data flat(u8 value, Size size = kSize) {
    return encode({.size = size},
                  Planes(3, Samples{size, std::vector<i32>(size.width * size.height, value)}));
  }
};

// As cudaconvert does from GStreamer 1.24 on, it queues its read on a stream of its own, and lets go at once.
// The first frame's size decides whether the others come from a pool or from the element's cache.
TEST_P(Consumers, AFrameIsNotOverwrittenWhileAQueuedReadIsToCome) {
  constexpr u8 kFrames = 12;
  constexpr int kMapCuda = GST_MAP_FLAG_LAST << 1;
  for (const bool pooled : {true, false}) {
    const auto pipeline = make_teed();
    pipeline->set_state(GST_STATE_PLAYING);
    const InContextOf context(*pipeline);
    cudaStream_t stream = nullptr;
    u8* seen = nullptr;
    ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
    ASSERT_EQ(cudaMallocHost(reinterpret_cast<void**>(&seen), kFrames), cudaSuccess);
    std::atomic<u8> consumed = 0;
    std::set<void*> memories;
    pipeline->watch("consumer", "sink", [&](GstPad*, GstBuffer* buffer) {
      const InContextOf consumers_context(*pipeline);
      GstMapInfo map{};
      ASSERT_TRUE(gst_buffer_map(buffer, &map, GstMapFlags(int(GST_MAP_READ) | kMapCuda)));
      EXPECT_EQ(buffer->pool != nullptr, pooled || consumed == 0);
      hold_up(stream, 50);
      EXPECT_EQ(cudaMemcpyAsync(seen + consumed, map.data, 1, cudaMemcpyDeviceToHost, stream), cudaSuccess);
      memories.insert(map.data);
      gst_buffer_unmap(buffer, &map);
      ++consumed;
    });
    Data expected;
    for (u8 i = 0; i < kFrames; ++i) {
      expected.push_back(10 + i);
      push(*pipeline, flat(expected.back(), i == 0 && !pooled ? Size{32, 32} : kSize), i * kFrameTime);
      ASSERT_TRUE(eventually([&] { return consumed > i; }));
    }
    EXPECT_EQ(finish(*pipeline).error, "");
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    EXPECT_EQ(Data(seen, seen + kFrames), expected) << pooled;
    EXPECT_LT(memories.size(), kFrames / 2U) << "too few were reused for the test to tell";
    cudaFreeHost(seen);
    cudaStreamDestroy(stream);
  }
}

TEST_P(Consumers, ACaptureInTheElementsContextSurvivesItsFrames) {
  for (const unsigned flags : {cudaStreamNonBlocking, cudaStreamDefault}) {
    const auto pipeline = make_teed();
    ASSERT_TRUE(pipeline->set_state(GST_STATE_READY));
    const InContextOf context(*pipeline);
    cudaStream_t stream = nullptr;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, flags), cudaSuccess);
    EXPECT_TRUE(capture_survives(stream, [&] {
      pipeline->set_state(GST_STATE_PLAYING);
      for (u8 i = 0; i < 8; ++i) push(*pipeline, flat(i), i * kFrameTime);
      EXPECT_EQ(finish(*pipeline).error, "");
      EXPECT_EQ(pipeline->stat("frames-decoded"), 8U);
      pipeline->set_state(GST_STATE_READY);
    })) << flags;
    cudaStreamDestroy(stream);
  }
}

ON_BACKENDS(Consumers, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
