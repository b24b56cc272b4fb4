// Decodes files of one size into an N x 3 x H x W tensor in device memory, with the library alone:
// batch_of_tiles GPU FILE...
//
// To use several GPUs, make a decoder for each and deal the batches out among them.
#include <cuda_runtime_api.h>
#include <jp2cuda/jp2cuda.h>

#include <fstream>
#include <iostream>

#include "sum_bytes.h"

using namespace jp2cuda;

static void require(const Status& status) {
  if (status.ok()) return;
  std::cerr << status.message << '\n';
  std::_Exit(1);
}

// The image keeps its bytes alive.
static Image read_image(const char* path) {
  std::ifstream file(path, std::ios::binary);
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>(std::istreambuf_iterator<char>(file),
                                                                 std::istreambuf_iterator<char>());
  const Result<Image> image = Image::open(*bytes, bytes);
  require(image.status());
  return *image;
}

int main(int argc, char** argv) {
  if (argc < 3) return std::cerr << "usage: batch_of_tiles GPU FILE...\n", 2;
  const int gpu = std::atoi(argv[1]);
  const int count = argc - 2;
  // It works in that GPU's primary context.
  Result<Decoder> decoder = Decoder::create({.backend = Backend::cuda, .device = gpu});
  require(decoder.status());

  const Size size = read_image(argv[2]).header().size;
  const std::size_t plane = std::size_t(size.width) * size.height;
  std::uint8_t* tensor = nullptr;
  if (cudaSetDevice(gpu) != cudaSuccess ||
      cudaMalloc(reinterpret_cast<void**>(&tensor), 3 * plane * count) != cudaSuccess) {
    return 1;
  }

  for (int i = 0; i < count; ++i) {
    const Image image = read_image(argv[2 + i]);
    if (image.header().size != size) require({Code::bad_request, "the tiles differ in size"});
    std::uint8_t* red = tensor + 3 * plane * i;
    const Destination destination{
        PictureLayout{PixelFormat::rgbp, *image.appearance(), {}},
        Memory::device,
        {{red, size.width}, {red + plane, size.width}, {red + 2 * plane, size.width}}};
    require(decoder->submit({image, {}, destination}));  // all of them are in flight together
  }
  while (const std::optional<Frame> frame = decoder->receive()) require(frame->status);

  for (int i = 0; i < count; ++i) {
    std::cout << "frame " << i << ": sum "
              << sum_bytes(tensor + 3 * plane * i, size.width, size.width, 3 * size.height) << '\n';
  }
  cudaFree(tensor);
}
