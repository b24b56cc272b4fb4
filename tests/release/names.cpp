// The C++ names that the release's manual shows, used as it says. This has only to compile and link.
#include <jp2cuda/jp2cuda.h>

namespace {

using namespace jp2cuda;

class Reader : public RangeReader {
 public:
  std::uint64_t size() const override { return 0; }
  Result<std::size_t> read_at(std::uint64_t /*offset*/, std::span<std::uint8_t> into) const override {
    return into.size();
  }
};

bool open_in_every_way(Bytes bytes) {
  const Result<Image> image = Image::open(bytes);
  return image.ok() && image->warnings().empty() && image->picture_count() > 1 &&
         !image->header().channels.empty() && Image::open_picture(bytes, 1).ok() &&
         Image::open_file("scene.jp2").ok() && Image::open_ranges(std::make_shared<Reader>()).ok() &&
         Framer().next(bytes, true);
}

Status decode(const Image& image) {
  Config config;
  config.cuda_context = nullptr;
  config.device = 0;
  config.max_memory = 1 << 30;
  config.max_frames_in_flight = 2;
  Result<Decoder> decoder = Decoder::create(config);

  Selection selection;
  selection.reduce = selection.layers = 1;
  selection.region = Rect{0, 0, 64, 64};
  if (!plane_sizes(*image.extent(selection), ChannelLayout{}).ok() || !image.interpret().ok()) return {};

  const Appearance appearance = *image.appearance();
  const ColorTransform transform = *ColorManager().transform(image, appearance);
  const auto pinned = *decoder->allocate_host(1 << 20);
  for (const Memory memory : {Memory::device, Memory::pinned, Memory::host}) {
    Destination destination{PictureLayout{PixelFormat::rgb, appearance, {}}, memory, {{pinned.get(), 256}}};
    destination.after_stream = nullptr;
    if (decoder->full() || !decoder->submit({image, selection, destination}, transform).ok()) break;
  }
  return decoder->receive()->status;
}

}  // namespace

int main() {
  if (!open_in_every_way({})) return 1;
  const Status status = decode(*Image::open({}));
  return status.code == Code::ok && status.message.empty() ? 0 : 1;
}
