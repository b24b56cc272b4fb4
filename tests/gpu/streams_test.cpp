// The library beside an application's own CUDA work.
#include "tests/gpu/other_work.h"
#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

class OwnStreams : public BackendTest {
 protected:
  static constexpr u32 kSide = 64;

  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    ASSERT_EQ(cudaMalloc(&memory, kSide * kSide), cudaSuccess);
    ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  }

  void TearDown() override {
    if (memory) cudaFree(memory);
    if (stream) cudaStreamDestroy(stream);
  }

  void decode_to_device(void* after_stream = nullptr) {
    const Destination destination{ChannelLayout{1}, Memory::device, {{memory, kSide}}, after_stream};
    ASSERT_EQ(decoder().submit({value_of(Image::open(file)), {}, destination}).message, "");
    ASSERT_EQ(decoder().receive().value().status.message, "");
  }

  ::testing::AssertionResult holds_the_picture() const {
    Data pixels(kSide * kSide);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(pixels.data(), memory, pixels.size(), cudaMemcpyDeviceToHost), cudaSuccess);
    return matches({read_samples(pixels.data(), {kSide, kSide}, kSide, 1, 1)}, picture_of(recipe));
  }

  const Recipe recipe{.size = {kSide, kSide}, .channels = {{8}}};
  const Data file = encode(recipe);
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
};

TEST_P(OwnStreams, AfterStreamIsWaitedForAndCanNameTheDefaultStreams) {
  decode_to_device();  // so that no allocation waits for the device
  for (cudaStream_t busy : {stream, cudaStreamLegacy, cudaStreamPerThread}) {
    hold_up(busy, 100);
    ASSERT_EQ(cudaMemsetAsync(memory, 0, kSide * kSide, busy), cudaSuccess);
    decode_to_device(busy);
    EXPECT_TRUE(holds_the_picture()) << busy;
  }
}

TEST_P(OwnStreams, AGraphCaptureSurvivesTheDecodersAllocations) {
  config.max_cached_memory = 0;
  decoder();
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_EQ(cudaMemsetAsync(memory, 0, 1, stream), cudaSuccess);
  decode_to_device();
  EXPECT_EQ(decoder().allocate_host(8 << 20).status().message, "");
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_TRUE(holds_the_picture());
}

ON_BACKENDS(OwnStreams, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
