#include <utility>

#include "core/media/read_ahead.h"
#include "gst/common/mapped_buffer.h"
#include "gst/memory/pinned_allocator.h"
#include "gst/source/feed.h"

namespace jp2cuda::gst {
namespace {

class PictureFeed final : public Feed {
 public:
  PictureFeed(const media::Reader& reader, Eyes eyes) : reader_(reader), eyes_(eyes) {}

  Track track() const override {
    const u64 count = reader_.frame_count();
    return {count > 0 ? reader_.info(0).rate.value_or(media::kDefaultFrameRate) : media::Ratio{}, count};
  }

  Owned<GstCaps> caps_at(u64 frame) const override {
    return picture_caps(reader_.info(frame), shows_both_eyes(reader_.info(frame)));
  }

  void choose_memory(GstPad* pad) override {
    Owned<GstAllocator> offered = PinnedAllocator::offered_to(pad);
    const std::lock_guard lock(mutex_);
    allocator_ = std::move(offered);
  }

  void begin(Interval interval) override {
    right_eye_ = {};
    frames_left_ = interval.end - interval.first;
    frames_.emplace(frames_left_, media::read_ahead_depth(reader_), [this, interval](u64 n) {
      return read_frame(interval.reverse ? interval.end - 1 - n : interval.first + n);
    });
  }

  Item next() override {
    if (right_eye_.buffer) return std::exchange(right_eye_, {});
    if (frames_left_ == 0) return {};
    --frames_left_;
    Views views = frames_->next();
    right_eye_ = {std::move(views.second), views.info};
    return {std::move(views.first), views.info};
  }

 private:
  struct Views {
    const media::StreamInfo* info;
    Owned<GstBuffer> first;
    Owned<GstBuffer> second;
  };

  bool shows_both_eyes(const media::StreamInfo& info) const { return eyes_ == Eyes::both && info.stereo; }

  // This and what it calls run on I/O threads.
  Views read_frame(u64 frame) {
    Views views{&reader_.info(frame),
                read_view(frame, eyes_ == Eyes::right ? media::Eye::right : media::Eye::left), nullptr};
    if (!shows_both_eyes(*views.info)) return views;
    views.second = read_view(frame, media::Eye::right);
    GST_BUFFER_FLAG_SET(views.first.get(),
                        GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW | GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
    GST_BUFFER_FLAG_SET(views.second.get(), GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW);
    return views;
  }

  Owned<GstBuffer> read_view(u64 frame, media::Eye eye) {
    std::optional<MappedBuffer> buffer;
    const Bytes coded = reader_.read(
        frame, eye, [&](std::size_t size) { return buffer.emplace(allocator().get(), size).bytes(); });
    const gssize offset = coded.data() - buffer->bytes().data();
    Owned<GstBuffer> filled = buffer->release();
    gst_buffer_resize(filled.get(), offset, std::ssize(coded));
    set_times(filled.get(), frame, frame + 1, track().rate);
    return filled;
  }

  Owned<GstAllocator> allocator() {
    const std::lock_guard lock(mutex_);
    return Owned<GstAllocator>(allocator_ ? GST_ALLOCATOR(gst_object_ref(allocator_.get())) : nullptr);
  }

  const media::Reader& reader_;
  const Eyes eyes_;
  u64 frames_left_ = 0;
  Item right_eye_;
  std::mutex mutex_;
  Owned<GstAllocator> allocator_;
  std::optional<media::ReadAhead<Views>> frames_;  // the last, since its reads use the rest
};

}  // namespace

std::unique_ptr<Feed> make_picture_feed(const media::Reader& reader, Eyes eyes) {
  return std::make_unique<PictureFeed>(reader, eyes);
}

}  // namespace jp2cuda::gst
