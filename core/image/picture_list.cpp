#include "core/image/picture_list.h"

#include <utility>

#include "core/base/limits.h"
#include "core/image/picture_walk.h"

namespace jp2cuda {
namespace {

struct JoinedFiles {
  std::vector<ByteRange> files;
  u64 junk_bytes = 0;  // between them
};

JoinedFiles split_files(const ByteSource& source) {
  constexpr u64 kFreeWork = 1 << 22;
  JoinedFiles joined;
  PictureWalk walk;
  u64 junk = 0;
  for (u64 at = 0; at < source.size();) {
    ByteWindow rest(source, {at, source.size() - at});
    const Framer::Cut cut = walk.next(rest, true).value();
    check_limit(walk.work(), kFreeWork + 4 * source.size(), "steps to find the file's pictures");
    if (cut.length > 0) {
      joined.files.push_back({at, cut.length});
      joined.junk_bytes += std::exchange(junk, 0);
    } else if (cut.junk) {
      junk += cut.skipped;
    } else {
      joined.files.back().length += cut.skipped;
    }
    at += cut.skipped + cut.length;
  }
  return joined;
}

}  // namespace

PictureList::PictureList(const ByteSource& source) {
  if (is_nitf(source)) {
    for (const NitfImages::Segment& segment : nitf_.emplace(NitfImages::read(source)).segments) {
      add_file(source, segment.data);
    }
    return;
  }
  if (add_file(source, {0, source.size()})) return;
  const JoinedFiles joined = split_files(source);
  if (joined.files.size() <= 1) return;
  files_.clear();
  count_ = 0;
  junk_bytes_ = joined.junk_bytes;
  for (const ByteRange& range : joined.files) add_file(source, range);
}

// Returns whether its boxes fill the range. A file that is too damaged to show a picture still counts as one.
bool PictureList::add_file(const ByteSource& source, const ByteRange& range) {
  std::vector<PictureBoxes> pictures;
  const FileLayout layout = FileLayout::scan(source, range, &pictures);
  File& file = files_.emplace_back(File{range, count_, nullptr});
  count_ += std::max(layout.picture_count, 1U);
  if (layout.picture_count > 1) {
    pictures.resize(layout.picture_count);
    pictures.shrink_to_fit();
    file.contents =
        std::make_unique<Contents>(Contents{layout, std::move(pictures), FileMetadata::read(source, layout)});
  }
  return layout.fills_file;
}

PictureList::Found PictureList::find(const ByteSource& source, u32 index) const {
  if (index >= count_) {
    fail(Code::bad_request, "there is no picture ", index, ": the file has ", count_, ", counted from 0");
  }
  const File& file = *std::prev(std::ranges::upper_bound(files_, index, {}, &File::first_picture));
  if (!file.contents) return {FileLayout::scan(source, file.range)};
  FileLayout layout = file.contents->layout;
  layout.index = index - file.first_picture;
  static_cast<PictureBoxes&>(layout) = file.contents->pictures[layout.index];
  return {layout, layout.index > 0 ? &file.contents->metadata : nullptr};
}

}  // namespace jp2cuda
