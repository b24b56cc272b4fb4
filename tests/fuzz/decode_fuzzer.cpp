// The whole decode, through the real kernels in the emulator or through OpenJPEG. It is built once for each
// backend and block coder, so that neither coder crowds the other out of the corpus.
#include <cstdlib>

#include "jp2cuda/jp2cuda.h"

#ifdef JP2CUDA_FUZZ_HT
constexpr bool kHt = true;
#else
constexpr bool kHt = false;
#endif

#ifdef JP2CUDA_FUZZ_CPU
constexpr auto kBackend = jp2cuda::Backend::cpu;
#else
constexpr auto kBackend = jp2cuda::Backend::emulated;
#endif

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace jp2cuda;
  // With no cache, each frame's memory is an allocation of its own, whose bounds the sanitizer knows.
  static Result<Decoder> decoder =
      Decoder::create({.backend = kBackend, .max_threads = 1, .max_cached_memory = 0});
  if (!decoder.ok()) std::abort();
  const Result<Image> image = Image::open({data, size});
  if (!image.ok() || image->header().channels.size() > 8) return 0;
  if ((image->header().coder != Header::Coder::classic) != kHt) return 0;
  const std::uint32_t last = data[size - 1];
  // A good stream ends in 0xD9. A small one is then wanted whole, and its bytes reach the kernels as they
  // are.
  const std::uint32_t shift = last ^ 0xD9;
  const Selection selection{shift % 4 / 3, 0, Rect{shift / 64, shift / 128, 160, 48}};
  const Result<Extent> extent = image->extent(selection);
  const Result<Appearance> appearance = image->appearance();
  if (!extent.ok() || !appearance.ok()) return 0;

  Destination destination{ChannelLayout{}, kBackend == Backend::cpu ? Memory::host : Memory::device, {}};
  ColorTransform transform;
  if (last % 2) {
    static const ColorManager colors;
    if (auto managed = colors.transform(*image, *appearance); managed.ok()) transform = *managed;
    destination.layout =
        PictureLayout{pixel_formats()[last / 2 % pixel_formats().size()].format, *appearance, {}};
  }
  const auto sizes = plane_sizes(*extent, destination.layout);
  std::vector<std::vector<std::uint8_t>> planes;
  for (const PlaneSize& plane : *sizes) {
    destination.planes.push_back({planes.emplace_back(plane.row_bytes * plane.rows).data(), plane.row_bytes});
  }
  if (!decoder->submit({*image, selection, destination}, transform).ok()) std::abort();
  const std::optional<Frame> frame = decoder->receive();
  if (!frame || frame->damage.empty() == (frame->status.code == Code::damaged)) std::abort();
  return 0;
}
