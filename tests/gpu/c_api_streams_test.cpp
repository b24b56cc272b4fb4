// The C API beside an application's own CUDA work.
#include "tests/gpu/other_work.h"
#include "tests/support/c_api.h"

namespace jp2cuda::testing {
namespace {

class CStreams : public CApiTest {
 protected:
  static constexpr std::size_t kBytes = 64 * 48 * 3;

  void SetUp() override {
    CApiTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    ASSERT_EQ(cudaMalloc(&own, kBytes), cudaSuccess);
    check(run(image, on_device(own)));  // so that no allocation waits for the device
  }

  void TearDown() override {
    if (own) cudaFree(own);
    if (stream) cudaStreamDestroy(stream);
  }

  static jp2cuda_destination on_device(void* memory) {
    return sized<jp2cuda_destination>({.data = memory, .size = kBytes, .memory = JP2CUDA_MEMORY_DEVICE});
  }

  static void clear_later(void* memory, cudaStream_t in) {
    hold_up(in, 100);
    ASSERT_EQ(cudaMemsetAsync(memory, 0, kBytes, in), cudaSuccess);
  }

  static Data settled(const void* memory) {
    Data bytes(kBytes);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(bytes.data(), memory, kBytes, cudaMemcpyDeviceToHost), cudaSuccess);
    return bytes;
  }

  const Data pixels = interleaved(picture_of({}));
  const Data file = encode({});
  const CImage image = open(file);
  cudaStream_t stream = nullptr;
  void* own = nullptr;
};

TEST_P(CStreams, AJobFollowsTheStreamThatItNamesAndStreamZeroIsReal) {
  const jp2cuda_destination destination = on_device(own);
  for (cudaStream_t busy : {stream, cudaStream_t(nullptr), cudaStreamPerThread}) {
    clear_later(own, busy);
    const auto after = sized<jp2cuda_job_options>({.has_after_stream = 1, .after_stream = busy});
    check(wait(submit({{sizeof(jp2cuda_item), image.get(), nullptr, &destination}}, &after)));
    EXPECT_TRUE(settled(own) == pixels) << busy;
  }
}

// Each job is held up, and a stream that is not ordered after it shows that: it copies zeros.
TEST_P(CStreams, AStreamFollowsAJobOnlyOnceItIsOrderedAfterIt) {
  const jp2cuda_destination destination = on_device(own);
  const CBuffer early = allocate(JP2CUDA_MEMORY_PINNED, kBytes);
  const CBuffer late = allocate(JP2CUDA_MEMORY_PINNED, kBytes);
  const auto copy_to = [&](const CBuffer& copy, cudaStream_t in) {
    ASSERT_EQ(cudaMemcpyAsync(jp2cuda_buffer_data(copy.get()), own, kBytes, cudaMemcpyDeviceToHost, in),
              cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(in), cudaSuccess);
  };
  cudaStream_t busy = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&busy, cudaStreamNonBlocking), cudaSuccess);
  const auto after = sized<jp2cuda_job_options>({.has_after_stream = 1, .after_stream = busy});
  for (cudaStream_t follower : {stream, cudaStream_t(nullptr), cudaStreamPerThread}) {
    ASSERT_EQ(cudaMemset(own, 0, kBytes), cudaSuccess);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    hold_up(busy, 500);
    const CJob job = submit({{sizeof(jp2cuda_item), image.get(), nullptr, &destination}}, &after);
    copy_to(early, follower);
    EXPECT_EQ(jp2cuda_job_order_stream(job.get(), follower, 0, &error), JP2CUDA_TRY_LATER) << follower;
    check(jp2cuda_job_order_stream(job.get(), follower, JP2CUDA_FOREVER, &error));
    copy_to(late, follower);
    EXPECT_TRUE(read(early, kBytes) == Data(kBytes)) << follower;
    EXPECT_TRUE(read(late, kBytes) == pixels) << follower;
  }
  cudaStreamDestroy(busy);
}

TEST_P(CStreams, ABufferIsNotReusedUnderWorkThatIsStillQueued) {
  for (int i = 0; i < 100; ++i) allocate(JP2CUDA_MEMORY_DEVICE, kBytes);  // likewise
  CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
  void* const memory = jp2cuda_buffer_data(buffer.get());
  clear_later(memory, stream);
  for (int i = 0; i == 0 || jp2cuda_buffer_data(buffer.get()) != memory; ++i) {
    ASSERT_LT(i, 1000);
    buffer.reset();
    buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
  }
  check(run(image, on_device(memory)));
  EXPECT_TRUE(settled(memory) == pixels);
}

TEST_P(CStreams, OnlyTheGpusOwnMemoryPassesForDeviceMemory) {
  Data host(kBytes);
  EXPECT_TRUE(fails(run(image, on_device(host.data())), JP2CUDA_BAD_REQUEST, "memory of GPU"));
  void* other = nullptr;
  ASSERT_EQ(cudaMallocManaged(&other, kBytes), cudaSuccess);
  EXPECT_EQ(run(image, on_device(other)), JP2CUDA_OK) << error.message;
  EXPECT_TRUE(settled(other) == pixels);
  cudaFree(other);
  ASSERT_EQ(cudaMallocAsync(&other, kBytes, stream), cudaSuccess);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(run(image, on_device(other)), JP2CUDA_OK) << error.message;
  EXPECT_TRUE(settled(other) == pixels);
  cudaFree(other);
}

ON_BACKENDS(CStreams, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
