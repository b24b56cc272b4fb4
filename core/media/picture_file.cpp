#include "core/media/picture_file.h"

#include <algorithm>
#include <utility>

#include "core/media/file.h"
#include "core/media/whole_file.h"
#include "jp2cuda/framer.h"

namespace jp2cuda::media {
namespace {

std::span<u8> read_range(const File& file, const ByteRange& range, const Allocate& allocate) {
  const std::span<u8> bytes = allocate(range.length);
  file.read(range.offset, bytes);
  return bytes;
}

// A JP2, JPH, JPX or JPM file, or a codestream.
class PictureFile final : public Reader {
 public:
  PictureFile(File file, Image opened, u32 index, u64 held_bytes)
      : file_(std::move(file)), opened_(std::move(opened)), index_(index), held_bytes_(held_bytes) {}

  u64 frame_count() const override { return opened_.picture_count(); }
  u64 frame_bytes() const override { return file_.size() / frame_count(); }

  std::span<u8> read(u64 frame, Eye /*eye*/, const Allocate& allocate) const override {
    const ByteRange range = picture(frame).codestream_range();
    return read_range(file_, range, allocate);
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

class JoinedPictures final : public Reader {
 public:
  JoinedPictures(File file, std::vector<ByteRange> ranges)
      : file_(std::move(file)), ranges_(std::move(ranges)) {}

  u64 frame_count() const override { return ranges_.size(); }
  u64 frame_bytes() const override { return file_.size() / ranges_.size(); }

  std::span<u8> read(u64 frame, Eye /*eye*/, const Allocate& allocate) const override {
    require_frame(frame);
    return read_range(file_, ranges_[frame], allocate);
  }

 private:
  const File file_;
  const std::vector<ByteRange> ranges_;
};

// Reads the file once, a window at a time, and gives each cut with its offset and the bytes that it skips.
void for_each_cut(const File& file, const std::function<void(const Framer::Cut&, u64, Bytes)>& take) {
  constexpr u64 kMinReadBytes = 1 << 20;
  Framer framer;
  std::vector<u8> window;
  Bytes pending;
  for (u64 offset = 0;;) {
    const u64 unread = file.size() - offset - pending.size();
    if (const std::optional<Framer::Cut> cut = framer.next(pending, unread == 0)) {
      take(*cut, offset, pending.first(cut->skipped));
      offset += cut->skipped + cut->length;
      pending = pending.subspan(cut->skipped + cut->length);
      continue;
    }
    if (unread == 0) return;
    const std::size_t kept = pending.size();
    window.erase(window.begin(), window.end() - std::ssize(pending));
    const u64 size = kept + std::min(unread, kMinReadBytes);
    if (size > window.capacity()) check_input_size(size);
    window.resize(size);
    file.read(offset + kept, std::span(window).subspan(kept));
    pending = window;
  }
}

// Junk between pictures counts as one that cannot be opened, so that a lost frame keeps its place. Zeros are
// padding, unless there is room in them for a frame and more frames follow.
std::vector<ByteRange> find_pictures(const File& file) {
  std::vector<ByteRange> pictures;
  u64 junk = 0;
  bool only_zeros = true;
  const auto end_junk = [&](u64 end) {
    const bool may_pad = end == file.size() || (!pictures.empty() && junk < pictures.back().length / 2);
    if (junk > Framer::kMinFrameBytes && !(may_pad && only_zeros)) pictures.push_back({end - junk, junk});
    junk = 0;
    only_zeros = true;
  };
  for_each_cut(file, [&](const Framer::Cut& cut, u64 offset, Bytes skipped) {
    if (cut.junk) {
      junk += skipped.size();
      only_zeros = only_zeros && std::ranges::count(skipped, 0) == std::ssize(skipped);
    }
    if (cut.length == 0) return;
    end_junk(offset + cut.skipped);
    pictures.push_back({offset + cut.skipped, cut.length});
  });
  end_junk(file.size());
  return pictures;
}

}  // namespace

std::shared_ptr<const Reader> open_picture_file(const std::filesystem::path& path, const Access& access) {
  std::error_code not_plain;
  const u64 size = std::filesystem::file_size(path, not_plain);
  const bool by_ranges = path != "-" && !not_plain && size > 0 &&
                         (size >= kMinBytesByRanges || (access.partial && !access.all_frames));
  const std::shared_ptr<const WholeFile> whole = by_ranges ? nullptr : std::make_shared<WholeFile>(path);
  const std::shared_ptr<const RangeReader> source = whole ? whole : checked(RangeReader::open_file(path));
  const File file(source);
  if (access.all_frames) {
    std::vector<ByteRange> pictures = find_pictures(file);
    if (pictures.size() > 1) return std::make_shared<JoinedPictures>(file, std::move(pictures));
  }
  const std::optional<u32> index = access.all_frames ? 0 : access.frame;
  Image image = checked(by_ranges ? Image::open_ranges(source, index)
                        : index   ? Image::open_picture(whole->bytes(), *index, whole)
                                  : Image::open(whole->bytes(), whole));
  return std::make_shared<PictureFile>(file, std::move(image), index.value_or(0), whole ? whole->size() : 0);
}

}  // namespace jp2cuda::media
