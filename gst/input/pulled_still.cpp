#include "gst/input/pulled_still.h"

#include "gst/input/splitter.h"

namespace jp2cuda::gst {
namespace {

constexpr gint64 kMinPulledBytes = 1 << 20;
constexpr double kMaxPulledShare = 0.5;  // of the picture's pixels

// The pad outlives every image, since the element lets go of them when it stops.
class PadReader final : public RangeReader {
 public:
  PadReader(GstPad* pad, std::uint64_t size) : pad_(pad), size_(size) {}

  std::uint64_t size() const override { return size_; }
  Traits traits() const override { return {.max_parallel_reads = 1}; }

  Result<std::size_t> read_at(std::uint64_t offset, std::span<std::uint8_t> into) const override {
    GstBuffer* pulled = nullptr;
    const GstFlowReturn flow = gst_pad_pull_range(pad_, offset, guint(into.size()), &pulled);
    if (flow == GST_FLOW_EOS) return 0;
    if (flow != GST_FLOW_OK) {
      return Status{Code::read_failed, std::string("upstream says ") + gst_flow_get_name(flow)};
    }
    const Owned<GstBuffer> buffer(pulled);
    return gst_buffer_extract(buffer.get(), 0, into.data(), into.size());
  }

 private:
  GstPad* pad_;
  std::uint64_t size_;
};

bool can_pull(GstPad* sink) {
  const Owned<GstQuery> query(gst_query_new_scheduling());
  return gst_pad_peer_query(sink, query.get()) &&
         gst_query_has_scheduling_mode_with_flags(query.get(), GST_PAD_MODE_PULL,
                                                  GST_SCHEDULING_FLAG_SEEKABLE);
}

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

std::shared_ptr<const CodedPicture> open_still(GstPad* sink, const Selection& selection) {
  gint64 size = 0;
  if (!gst_pad_peer_query_duration(sink, GST_FORMAT_BYTES, &size) || size < kMinPulledBytes) return nullptr;
  const auto reader = std::make_shared<PadReader>(sink, size);
  if (!may_be_large_still(*reader, selection)) return nullptr;
  const Result<Image> image = Image::open_ranges(reader);
  if (!image.ok() || image->picture_count() > 1 || !wants_little_of(*image, selection)) return nullptr;
  const Owned<GstCaps> caps(gst_pad_peer_query_caps(sink, nullptr));
  const auto hints = std::make_shared<InputHints>(gst_caps_is_fixed(caps.get()) ? caps.get() : nullptr);
  if (hints->rate_n > 0 || hints->interlaced || hints->two_fields || hints->striped) return nullptr;
  return std::make_shared<CodedPicture>(
      CodedPicture{CodedPicture::Kind::frame, {{{}, nullptr, image}}, {}, hints});
}

}  // namespace

std::shared_ptr<const CodedPicture> pull_still(GstPad* sink, const Selection& selection) {
  if (!selection.region && selection.reduce == 0) return nullptr;
  if (!can_pull(sink) || !gst_pad_activate_mode(sink, GST_PAD_MODE_PULL, TRUE)) return nullptr;
  std::shared_ptr<const CodedPicture> picture = open_still(sink, selection);
  if (!picture) gst_pad_activate_mode(sink, GST_PAD_MODE_PULL, FALSE);
  return picture;
}

}  // namespace jp2cuda::gst
