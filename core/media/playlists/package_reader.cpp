// The Reader of a playlist or a track file.
#include <algorithm>

#include "core/media/playlists/composition.h"

namespace jp2cuda::media {
namespace {

class PackageReader final : public Reader {
 public:
  explicit PackageReader(const Location& location) : composition_(Composition::open(location)) {
    warnings_ = composition_.warnings;
    lost_frames_ = composition_.lost_frames;
    for (const Clip& clip : composition_.picture.clips) {
      StreamInfo& info = infos_.emplace_back(*clip.descriptor().picture);
      info.rate = composition_.picture.rate;
      info.stereo = clip.is_stereo();
      if (composition_.playlist) info.light_level = composition_.playlist->light_level;
      frame_bytes_ = std::max(frame_bytes_, clip.source.file->size() / clip.source.file->length());
    }
  }

  u64 frame_count() const override { return composition_.picture.length(); }
  u64 frame_bytes() const override { return frame_bytes_; }
  const Composition* composition() const override { return &composition_; }

  const StreamInfo& info(u64 frame) const override {
    require_frame(frame);
    return infos_[&composition_.picture.clip_at(frame) - composition_.picture.clips.data()];
  }

  std::span<u8> read(u64 frame, Eye eye, const Allocate& allocate) const override {
    require_frame(frame);
    return composition_.read_frame(frame, eye, allocate);
  }

 private:
  const Composition composition_;
  std::vector<StreamInfo> infos_;  // of each clip
  u64 frame_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const Reader> open_package(const Location& location, const Access& access) {
  auto reader = std::make_shared<const PackageReader>(location);
  if (access.all_frames) reader->composition()->picture.check_keys();
  return reader;
}

}  // namespace jp2cuda::media
