// Decodes a file to RGB in host memory, with the library alone: decode_file FILE
#include <jp2cuda/jp2cuda.h>

#include <fstream>
#include <iostream>
#include <numeric>

int main(int argc, char** argv) {
  using namespace jp2cuda;
  const auto fail = [](const Status& status) { return std::cerr << status.message << '\n', 1; };
  if (argc != 2) return 2;
  std::ifstream file(argv[1], std::ios::binary);
  const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});

  Result<Decoder> decoder = Decoder::create();
  if (!decoder.ok()) return fail(decoder.status());
  const Result<Image> image = Image::open(bytes);
  if (!image.ok()) return fail(image.status());
  const Result<Extent> extent = image->extent();
  if (!extent.ok()) return fail(extent.status());

  const std::size_t pitch = 3 * std::size_t(extent->picture.width);
  const std::size_t size = pitch * extent->picture.height;
  if (const Status status = check_output_size(extent->picture, size, 0); !status.ok()) return fail(status);
  if (const Status status = image->check_tiles(); !status.ok()) return fail(status);
  std::vector<std::uint8_t> rgb(size);
  const Destination destination{
      PictureLayout{PixelFormat::rgb, *image->appearance(), {}}, Memory::host, {{rgb.data(), pitch}}};
  if (const Status status = decoder->submit({*image, {}, destination}); !status.ok()) return fail(status);
  if (const Status status = decoder->receive()->status; !status.ok()) return fail(status);

  std::cout << extent->picture.width << 'x' << extent->picture.height << ": sum "
            << std::accumulate(rgb.begin(), rgb.end(), 0ULL) << '\n';
}
