// Runs a test on each backend that this host has, and decodes through the public API.
#pragma once

#include "jp2cuda/jp2cuda.h"
#include "tests/support/planes.h"

namespace jp2cuda {

inline std::ostream& operator<<(std::ostream& out, Backend backend) { return out << name(backend); }

}  // namespace jp2cuda

namespace jp2cuda::testing {

// From SetUp(): skips the test if the backend is missing, or fails it if JP2CUDA_REQUIRE_GPU is set.
void require_backend(Backend backend);

// The value, or else an exception, which fails the test.
template <class T>
T value_of(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message);
  return std::move(*result);
}

// Host memory for a destination. Rows have padding, and every byte starts as kJunk.
struct HostPlanes {
  static constexpr u8 kJunk = 0xEE;

  HostPlanes(const Extent& extent, const Layout& layout);

  // For a planar layout. Samples of under four bytes are taken as unsigned.
  Planes channels(u32 sample_bytes = 4) const;
  bool padding_untouched() const;

  std::vector<PlaneSize> sizes;
  std::vector<Data> memory;
  Destination destination;
};

struct Decoded {
  Status status;
  std::string damage;
  Planes planes;

  bool has_pixels() const { return Frame{.status = status}.has_pixels(); }
};

Decoded decode(Decoder& decoder, Bytes file, const Selection& selection = {});

// Decoded with no error and no damage, and matches().
::testing::AssertionResult is_exactly(const Decoded& decoded, const Planes& expected, i64 tolerance = 0);
::testing::AssertionResult is_refused(const Status& status, Code code, const std::string& naming);

class BackendTest : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override { require_backend(GetParam()); }

  // Made on first use, from `config`.
  Decoder& decoder();
  Decoded decode(Bytes file, const Selection& selection = {}) {
    return testing::decode(decoder(), file, selection);
  }

  Config config;

 private:
  std::optional<Decoder> decoder_;
};

#define ON_BACKENDS(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(__VA_ARGS__), ::testing::PrintToStringParamName())
#define ON_KERNEL_BACKENDS(suite) ON_BACKENDS(suite, Backend::emulated, Backend::cuda)
#define ON_ALL_BACKENDS(suite) ON_BACKENDS(suite, Backend::emulated, Backend::cuda, Backend::cpu)

}  // namespace jp2cuda::testing
