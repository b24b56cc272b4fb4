#include "core/media/pictures/picture_file.h"

#include <utility>

#include "core/media/pictures/whole_file.h"
#include "jp2cuda/framer.h"

namespace jp2cuda::media {
namespace {

// A JP2, JPH, JPX, JPM or NITF file, or a codestream.
class PictureFile final : public Reader {
 public:
  PictureFile(File file, Image opened, u32 index, u64 held_bytes)
      : file_(std::move(file)), opened_(std::move(opened)), index_(index), held_bytes_(held_bytes) {}

  u64 frame_count() const override { return opened_.picture_count(); }
  bool is_film() const override { return false; }
  u64 frame_bytes() const override { return file_.size() / frame_count(); }

  std::span<u8> read(u64 frame, Eye /*eye*/, const Allocate& allocate) const override {
    return file_.read(picture(frame).codestream_range(), allocate);
  }

  CodedFrame open_frame(u64 frame, Eye /*eye*/, const AllocateShared& /*allocate*/) const override {
    return {{picture(frame)}, {}, held_bytes_ / frame_count()};
  }

 private:
  Image picture(u64 frame) const {
    if (frame == index_) return opened_;
    require_frame(frame);
    return checked(opened_.picture(u32(frame)));
  }

  const File file_;
  const Image opened_;
  const u32 index_;  // of that one
  const u64 held_bytes_;
};

// A file that starts as something else is refused, or the frames inside an AVI file would pass for joined
// ones.
std::shared_ptr<const Reader> open_stored_pictures(const std::filesystem::path& path) {
  std::shared_ptr<const Reader> joined = open_joined_pictures(File(path));
  if ((joined->kind() == FileKind::unknown && !has_picture_suffix(path)) || !joined->has_frame(0)) {
    fail(Code::invalid,
         "not JPEG 2000, a playlist, or a container that is read: MXF, MOV, MP4, MJ2, Matroska or MPEG-TS");
  }
  return joined;
}

}  // namespace

std::shared_ptr<const Reader> open_picture_file(const std::filesystem::path& path, const Access& access) {
  if (access.as_stored) return naming(path, [&] { return open_stored_pictures(path); });
  std::error_code not_plain;
  const u64 size = std::filesystem::file_size(path, not_plain);
  const bool by_ranges = path != "-" && !not_plain && size > 0 &&
                         (size >= kMinBytesByRanges || (access.partial && !access.all_frames));
  const std::shared_ptr<const WholeFile> whole = by_ranges ? nullptr : std::make_shared<WholeFile>(path);
  const std::shared_ptr<const RangeReader> source = whole ? whole : checked(RangeReader::open_file(path));
  const File file(source);
  const bool may_be_joined = (access.all_frames || access.films) && !is_nitf(file.read_up_to(0, kSniffBytes));
  if (access.all_frames && may_be_joined) {
    if (auto joined = open_joined_pictures(file); joined->has_frame(1)) return joined;
  }
  const std::optional<u32> index = access.all_frames ? 0 : access.frame;
  Image image = checked(by_ranges ? Image::open_ranges(source, index)
                        : index   ? Image::open_picture(whole->bytes(), *index, whole)
                                  : Image::open(whole->bytes(), whole));
  if (access.films && may_be_joined && image.picture_count() > 1) {
    if (auto joined = open_joined_pictures(file); joined->has_frame(1)) return joined;
  }
  return std::make_shared<PictureFile>(file, std::move(image), index.value_or(0), whole ? whole->size() : 0);
}

}  // namespace jp2cuda::media
