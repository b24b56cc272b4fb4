#include "gst/input/pulling.h"
#include "gst/input/splitter.h"

namespace jp2cuda::gst {
namespace {

constexpr std::uint64_t kMinPulledBytes = 1 << 20;
constexpr double kMaxPulledShare = 0.5;  // of the picture's pixels

bool wants_little_of(const Image& image, Selection selection) {
  selection.reduce = std::min(selection.reduce, image.header().levels);
  const Result<Extent> extent = image.extent(selection);
  const Size whole = image.header().size;
  return extent.ok() && double(extent->picture.width) * extent->picture.height <=
                            kMaxPulledShare * whole.width * whole.height;
}

// Opening a stream of many pictures would read through all of them, so its start is looked at first.
bool may_be_large_still(const PadReader& reader, const Selection& selection) {
  std::vector<std::uint8_t> start(32 << 10);
  const Result<std::size_t> count = reader.read_at(0, start);
  if (!count.ok()) return false;
  const Result<Image> image = Image::open(Bytes(start).first(*count));
  if (!image.ok()) return image.status().code == Code::truncated;
  return reader.size() <= plausible_length(*image) && wants_little_of(*image, selection);
}

std::shared_ptr<const CodedPicture> open_still(GstPad* sink, const std::shared_ptr<const PadReader>& reader,
                                               const Selection& selection) {
  if (!may_be_large_still(*reader, selection)) return nullptr;
  const Result<Image> image = Image::open_ranges(reader);
  if (!image.ok() || image->picture_count() > 1 || !wants_little_of(*image, selection)) return nullptr;
  const auto hints = std::make_shared<InputHints>(pulled_caps(sink).get());
  if (hints->rate_n > 0 || hints->interlaced || hints->two_fields || hints->striped) return nullptr;
  return std::make_shared<CodedPicture>(
      CodedPicture{CodedPicture::Kind::frame, {{{}, nullptr, image}}, {}, hints});
}

}  // namespace

std::shared_ptr<const CodedPicture> pull_still(GstPad* sink, const Selection& selection) {
  if (!selection.region && selection.reduce == 0) return nullptr;
  const std::shared_ptr<const PadReader> reader = PadReader::activate(sink, kMinPulledBytes);
  if (!reader) return nullptr;
  std::shared_ptr<const CodedPicture> picture = open_still(sink, reader, selection);
  if (!picture) gst_pad_activate_mode(sink, GST_PAD_MODE_PULL, FALSE);
  return picture;
}

}  // namespace jp2cuda::gst
