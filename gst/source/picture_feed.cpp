#include <utility>

#include "core/media/read_ahead.h"
#include "gst/memory/pinned_allocator.h"
#include "gst/source/feed.h"
#include "gst/source/new_buffer.h"
#include "gst/source/picture_caps.h"

namespace jp2cuda::gst {
namespace {

class PictureFeed final : public Feed {
 public:
  PictureFeed(const media::Composition& composition, Eyes eyes)
      : composition_(composition), eyes_(eyes), depth_(composition.read_ahead_depth()) {}

  const media::Timeline& timeline() const override { return composition_.picture; }

  Owned<GstCaps> caps_of(const media::Clip& clip) const override {
    return picture_caps(composition_, clip, shows_both_eyes(clip));
  }

  void choose_memory(GstPad* pad) override {
    Owned<GstAllocator> offered = PinnedAllocator::offered_to(pad);
    const std::lock_guard lock(mutex_);
    allocator_ = std::move(offered);
  }

  void begin(Stretch stretch) override {
    right_eye_ = {};
    frames_left_ = stretch.end - stretch.first;
    reader_.emplace(frames_left_, depth_, [this, stretch](u64 n) {
      return read_frame(stretch.reverse ? stretch.end - 1 - n : stretch.first + n);
    });
  }

  Parcel next() override {
    if (right_eye_.buffer) return std::exchange(right_eye_, {});
    if (frames_left_ == 0) return {};
    --frames_left_;
    Views views = reader_->next();
    right_eye_ = {std::move(views.second), views.clip};
    return {std::move(views.first), views.clip};
  }

 private:
  struct Views {
    const media::Clip* clip;
    Owned<GstBuffer> first;
    Owned<GstBuffer> second;
  };

  bool shows_both_eyes(const media::Clip& clip) const { return eyes_ == Eyes::both && clip.is_stereo(); }

  // This and what it calls run on the reading threads.
  Views read_frame(u64 frame) {
    Views views{&timeline().clip_at(frame),
                read_view(frame, eyes_ == Eyes::right ? media::Eye::right : media::Eye::left), nullptr};
    if (!shows_both_eyes(*views.clip)) return views;
    views.second = read_view(frame, media::Eye::right);
    GST_BUFFER_FLAG_SET(views.first.get(),
                        GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW | GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
    GST_BUFFER_FLAG_SET(views.second.get(), GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW);
    return views;
  }

  Owned<GstBuffer> read_view(u64 frame, media::Eye eye) {
    std::optional<NewBuffer> buffer;
    composition_.read_frame(
        frame, eye, [&](std::size_t size) { return buffer.emplace(allocator().get(), size).bytes(); });
    Owned<GstBuffer> filled = buffer->finish();
    set_times(filled.get(), frame, frame + 1, timeline().rate);
    return filled;
  }

  Owned<GstAllocator> allocator() {
    const std::lock_guard lock(mutex_);
    return Owned<GstAllocator>(allocator_ ? GST_ALLOCATOR(gst_object_ref(allocator_.get())) : nullptr);
  }

  const media::Composition& composition_;
  const Eyes eyes_;
  const std::size_t depth_;
  u64 frames_left_ = 0;
  Parcel right_eye_;
  std::mutex mutex_;
  Owned<GstAllocator> allocator_;
  std::optional<media::ReadAhead<Views>> reader_;  // the last, since its threads use the rest
};

}  // namespace

std::unique_ptr<Feed> make_picture_feed(const media::Composition& composition, Eyes eyes) {
  return std::make_unique<PictureFeed>(composition, eyes);
}

}  // namespace jp2cuda::gst
