// The C API in one thread, while another captures a CUDA graph.
#include "tests/gpu/other_work.h"
#include "tests/support/c_api.h"

namespace jp2cuda::testing {
namespace {

class Captures : public CApiTest {
 protected:
  static constexpr std::size_t kBytes = 64 * 48 * 3;

  void SetUp() override {
    CApiTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&blocking, cudaStreamDefault), cudaSuccess);
    ASSERT_EQ(cudaStreamCreateWithFlags(&non_blocking, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (blocking) cudaStreamDestroy(blocking);
    if (non_blocking) cudaStreamDestroy(non_blocking);
  }

  void decode_into(const CBuffer& buffer, const jp2cuda_job_options* job_options = nullptr) {
    const auto destination = sized<jp2cuda_destination>(
        {.data = jp2cuda_buffer_data(buffer.get()), .size = kBytes, .memory = JP2CUDA_MEMORY_DEVICE});
    check(wait(submit({{sizeof(jp2cuda_item), image.get(), nullptr, &destination}}, job_options)));
  }

  static void clear_later(const CBuffer& buffer, cudaStream_t stream) {
    hold_up(stream, 200);
    ASSERT_EQ(cudaMemsetAsync(jp2cuda_buffer_data(buffer.get()), 0, kBytes, stream), cudaSuccess);
  }

  const Data pixels = interleaved(picture_of({}));
  const Data file = encode({});
  const CImage image = open(file);
  cudaStream_t blocking = nullptr;
  cudaStream_t non_blocking = nullptr;
};

TEST_P(Captures, SurviveALoaderThatRecyclesItsBuffers) {
  for (cudaStream_t captured : {non_blocking, blocking}) {
    std::set<void*> addresses;
    EXPECT_TRUE(capture_survives(captured, [&] {
      for (int i = 0; i < 500; ++i) {
        const CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
        addresses.insert(jp2cuda_buffer_data(buffer.get()));
        decode_into(buffer);
      }
    }));
    EXPECT_LT(addresses.size(), 100U);
  }
}

TEST_P(Captures, SurviveADecodersWholeLifeAndItsCopies) {
  for (cudaStream_t captured : {non_blocking, blocking}) {
    EXPECT_TRUE(capture_survives(captured, [&] {
      const CBuffer pinned = allocate(JP2CUDA_MEMORY_PINNED, 8 << 20);
      const CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
      const Data ones(kBytes, 1);
      check(jp2cuda_buffer_write(buffer.get(), 0, ones.data(), kBytes, &error));
      EXPECT_TRUE(read(buffer, kBytes) == ones);
      const auto after_default_stream = sized<jp2cuda_job_options>({.has_after_stream = 1});
      decode_into(buffer, &after_default_stream);
      own_decoder.reset();
      EXPECT_TRUE(read(buffer, kBytes) == pixels);
    }));
  }
}

// The work was queued before the capture began, on the stream that is now being captured.
TEST_P(Captures, DoNotHideEarlierWorkFromReuse) {
  // So that no later allocation waits for the device.
  for (int i = 0; i < 100; ++i) decode_into(allocate(JP2CUDA_MEMORY_DEVICE, kBytes));
  CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
  const void* const memory = jp2cuda_buffer_data(buffer.get());
  clear_later(buffer, non_blocking);
  EXPECT_TRUE(capture_survives(non_blocking, [&] {
    for (int i = 0; i == 0 || jp2cuda_buffer_data(buffer.get()) != memory; ++i) {
      ASSERT_LT(i, 1000);
      buffer.reset();
      buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
    }
    decode_into(buffer);
  }));
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(read(buffer, kBytes) == pixels);
}

TEST_P(Captures, DoNotHideEarlierWorkFromAfterStream) {
  const CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
  decode_into(buffer);  // likewise
  for (const auto& pair : {std::pair(non_blocking, non_blocking), std::pair(blocking, cudaStreamLegacy)}) {
    const auto after = sized<jp2cuda_job_options>({.has_after_stream = 1, .after_stream = pair.second});
    clear_later(buffer, pair.second);
    EXPECT_TRUE(capture_survives(pair.first, [&] { decode_into(buffer, &after); }));
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_TRUE(read(buffer, kBytes) == pixels);
  }
}

TEST_P(Captures, DoNotHideTheDefaultStreamFromACopy) {
  const CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
  for (cudaStream_t captured : {non_blocking, blocking}) {
    decode_into(buffer);
    clear_later(buffer, cudaStreamLegacy);
    EXPECT_TRUE(capture_survives(captured, [&] { EXPECT_TRUE(read(buffer, kBytes) == Data(kBytes)); }));
  }
}

ON_BACKENDS(Captures, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
