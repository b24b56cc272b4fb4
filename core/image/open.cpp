// Opening one picture of a source, which may hold several files and codestreams joined end to end.
#include <utility>

#include "core/boxes/signatures.h"
#include "core/image/picture_list.h"
#include "core/image/source.h"
#include "core/io/file_reader.h"

namespace jp2cuda {
namespace {

// A file's boxes and main header are nearly always at its start, and EOC at its end.
ByteSource with_both_ends(const ByteSource& bytes) {
  ByteSource source = bytes.for_work();
  const u64 head = std::min<u64>(source.size(), 32 << 10);
  const u64 tail = std::min<u64>(source.size(), ByteWindow::kHeaderReadAhead);
  const ByteRange ends[] = {{0, head}, {source.size() - tail, tail}};
  if (!source.in_memory()) source.prefetch(ends, false);
  return source;
}

bool has_codestream_after(const ByteSource& source, u64 offset) {
  ByteWindow rest(source, {offset, source.size() - offset});
  return find_codestream(rest, 0, rest.size()) < rest.size();
}

// A JPM page is composed of its objects, which we do not do. One of them is given only to a caller who chose
// it, unless it is all of the first page.
void check_jpm_picture(const FileLayout& layout, Image::Source& picture, bool chosen) {
  const bool is_whole_page = layout.page && layout.page->size == picture.header.size;
  if (!chosen && !(is_whole_page && layout.page->number == 0)) {
    fail(Code::unsupported,
         "composing a JPM page from its objects is not supported; the file's JPEG 2000 pictures (",
         picture.picture_count, ") can be decoded one by one, by index");
  }
  if (!is_whole_page) {
    picture.warnings.emplace_back("the picture is one object of a JPM file, not a composed page");
  }
}

void add_file_notes(Image::Source& picture, const FileLayout& layout, u32 count, u64 junk_bytes,
                    bool chosen) {
  picture.picture_count = count;
  if (layout.is_jpm()) check_jpm_picture(layout, picture, chosen);
  if (count > 1 && !chosen) {
    picture.warnings.push_back(concat("the file holds ", count, " pictures, and this is the first"));
  }
  if (junk_bytes > 0) {
    picture.warnings.push_back(concat(junk_bytes, " bytes between the file's pictures are not JPEG 2000"));
  }
}

}  // namespace

// An ordinary file's first picture is opened at once, and leaves nothing after it to search.
Image Image::Source::open(const ByteSource& bytes, std::optional<u32> choice,
                          std::shared_ptr<const void> owner) {
  const ByteSource source = with_both_ends(bytes);
  if (choice.value_or(0) == 0 && !is_nitf(source)) {
    const FileLayout layout = FileLayout::scan(source, {0, source.size()});
    auto picture = std::make_shared<Source>(source, layout);
    if (layout.fills_file || !has_codestream_after(source, picture->codestream.end(source))) {
      picture->owner = std::move(owner);
      add_file_notes(*picture, layout, layout.picture_count, 0, choice.has_value());
      return Image(std::move(picture));
    }
  }
  return open_listed(source, std::make_shared<PictureList>(source), choice, std::move(owner));
}

Image Image::Source::open_other(u32 index) const {
  if (picture_count == 1) return open(codestream.source(), index, owner);
  const ByteSource source = codestream.source().for_work();
  if (opened_from_) return open_listed(source, opened_from_, index, owner);
  Listing& listing = listing_.get();
  std::unique_lock lock(listing.mutex);
  if (!listing.list) listing.list = std::make_shared<PictureList>(source);
  lock.unlock();
  return open_listed(source, listing.list, index, owner);
}

Image Image::Source::open_listed(const ByteSource& source, const std::shared_ptr<const PictureList>& list,
                                 std::optional<u32> choice, std::shared_ptr<const void> owner) {
  const auto [layout, metadata] = list->find(source, choice.value_or(0));
  auto picture = std::make_shared<Source>(source, layout, metadata);
  picture->owner = std::move(owner);
  picture->opened_from_ = list;
  if (const auto& nitf = list->nitf()) nitf->describe(layout.file.offset, picture->header, picture->warnings);
  add_file_notes(*picture, layout, list->count(), list->junk_bytes(), choice.has_value());
  return Image(std::move(picture));
}

Image Image::Source::open_ranges(std::shared_ptr<const RangeReader> reader, std::optional<u32> choice,
                                 std::shared_ptr<const void> owner) {
  if (!reader) fail(Code::bad_request, "the reader is null");
  const ByteSource ranges(std::move(reader));
  if (ranges.size() >> 62 != 0) fail(Code::bad_request, "a reader cannot have ", ranges.size(), " bytes");
  if (ranges.size() > kMaxReadWhole) return open(ranges, choice, std::move(owner));
  const SharedBytes whole = ranges.read({0, ranges.size()});
  using Owners = std::array<std::shared_ptr<const void>, 2>;
  return open(ByteSource(whole.bytes), choice, std::make_shared<Owners>(Owners{whole.owner, owner}));
}

Result<Image> Image::picture(u32 index) const noexcept {
  return guarded([&] { return source_->open_other(index); });
}

Result<Image> Image::open_ranges(std::shared_ptr<const RangeReader> reader,
                                 std::optional<u32> index) noexcept {
  return guarded([&] { return Source::open_ranges(std::move(reader), index); });
}

Result<Image> Image::open_file(const std::string& path, std::optional<u32> index) noexcept {
  return guarded([&] { return Source::open_ranges(open_file_reader(path), index); });
}

Result<Image> Image::open(Bytes bytes, std::shared_ptr<const void> owner) noexcept {
  return guarded([&] { return Source::open(ByteSource(bytes), std::nullopt, std::move(owner)); });
}

Result<Image> Image::open_picture(Bytes bytes, u32 index, std::shared_ptr<const void> owner) noexcept {
  return guarded([&] { return Source::open(ByteSource(bytes), index, std::move(owner)); });
}

}  // namespace jp2cuda
