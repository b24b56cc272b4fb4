#include "gst/input/splitter.h"

#include <algorithm>

#include "gst/input/original.h"

namespace jp2cuda::gst {
namespace {

// More junk than this is reported as it goes by.
constexpr guint64 kMaxJunk = 16 << 20;

constexpr std::uint64_t kMaxPictureBytes = std::uint64_t(8) << 30;
constexpr std::uint64_t kMaxHeaderBytes = 256 << 20;
constexpr std::uint64_t kMaxOverheadBytes = 16 << 20;  // of tile-part and packet headers

bool is_padding(std::uint8_t byte) { return byte == 0 || byte == 0xFF; }

}  // namespace

// Even noise codes to little more than its raw size, so twice that is more than any encoder writes.
std::uint64_t plausible_length(const Image& image) {
  const Header& header = image.header();
  double raw = 0;
  for (const Channel& channel : header.channels) {
    const std::uint32_t sample_bytes = (channel.depth + 7) / 8;
    raw += double(header.size.width) / channel.step_x * header.size.height / channel.step_y * sample_bytes;
  }
  return image.codestream_range().offset + kMaxOverheadBytes +
         std::uint64_t(std::min(2 * raw, double(kMaxPictureBytes)));
}

void Splitter::set_allocator(GstAllocator* allocator) {
  allocator_.reset(allocator ? GST_ALLOCATOR(gst_object_ref(allocator)) : nullptr);
}

std::vector<Unit> Splitter::push(Owned<GstBuffer> buffer, bool timed) {
  const bool marker = GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_MARKER);
  const bool is_flagged = GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
  Owned<GstBuffer> stamp(timed ? gst_buffer_copy_region(buffer.get(), GST_BUFFER_COPY_METADATA, 0, gsize(-1))
                               : nullptr);
  std::vector<Unit> units;
  if (const Coded* original = original_of(buffer.get())) {
    cut(true, units);
    end_junk(units, false);
    units.push_back({*original, std::move(stamp), false, marker});
    units.back().coded.is_flagged |= is_flagged;
    return units;
  }
  const auto mapped = std::make_shared<const MappedBuffer>(std::move(buffer), GST_MAP_READ);
  const Bytes bytes = mapped->bytes();
  if (bytes.empty()) return units;

  const FileKind kind = sniff(bytes);
  if (ends_pending_picture(kind)) cut(true, units);
  seen_chunks_ |= is_within_picture() || (gave_up_ && kind == FileKind::unknown);
  gave_up_ = false;

  if (pending_.empty()) stamps_.clear();
  if (stamp) stamps_.push_back({offset_ + pending_.size(), std::move(stamp)});
  append(mapped, bytes);
  if (is_flagged) flagged_end_ = offset_ + pending_.size();
  const std::size_t earlier = units.size();
  cut(false, units);
  if (is_overlong()) cut(true, units);
  seen_whole_frame_ |= timed && kind != FileKind::unknown && units.size() > earlier;

  // Among whole frames, each buffer of junk is a frame lost.
  if (sends_whole_frames()) end_junk(units, false);
  if (units.size() > earlier) units.back().ends_frame = marker;
  return units;
}

// A buffer that starts a picture ends the one before it, unless that is a file or a box whose codestream this
// is.
bool Splitter::ends_pending_picture(FileKind next) const {
  if (next == FileKind::unknown || next == FileKind::jp2) return next == FileKind::jp2;
  constexpr std::size_t kMaxBoxHeaderBytes = 16;
  const bool box_header =
      pending_.size() <= kMaxBoxHeaderBytes &&
      std::any_of(pending_.begin(), pending_.end(), [](std::uint8_t byte) { return byte != 0; });
  return !box_header && sniff(pending_) != FileKind::jp2;
}

bool Splitter::is_overlong() {
  if (pending_.size() <= std::max({max_memory_, max_length_, kMaxOverheadBytes})) return false;
  // What seemed to be all header may have become a picture since the last look.
  const Result<Image> image = Image::open(pending_);
  max_length_ = image.ok() ? plausible_length(*image) : max_memory_ > 0 ? kMaxHeaderBytes : kMaxPictureBytes;
  max_length_ = std::min(max_length_, host_memory() / 4 * 3);
  return pending_.size() > max_length_;
}

std::vector<Unit> Splitter::finish() {
  gave_up_ = holds_short_frame();
  std::vector<Unit> units;
  cut(true, units);
  end_junk(units, true);
  junk_warnings_.finish();
  return units;
}

void Splitter::reset() {
  framer_.reset();
  consume(pending_.size());
  stamps_.clear();
  junk_head_.clear();
  junk_bytes_ = 0;
}

// Bytes are copied only when a picture spans buffers, and what follows a cut is moved at most once.
void Splitter::append(std::shared_ptr<const void> owner, Bytes bytes) {
  if (pending_.empty()) {
    owner_ = std::move(owner);
    pending_ = bytes;
    return;
  }
  if (!gathered_) {
    gathered_ = std::make_shared<GatherBuffer>(allocator_.get(), last_gathered_ + last_gathered_ / 4);
    gathered_->append(pending_);
    owner_ = gathered_;
  }
  gathered_->append(bytes);
  pending_ = gathered_->bytes();
}

void Splitter::cut(bool at_end, std::vector<Unit>& units) {
  while (const auto next = framer_.next(pending_, at_end)) {
    if (next->junk) note_junk(pending_.first(next->skipped));
    consume(next->skipped);
    if (next->length > 0 || junk_bytes_ > kMaxJunk) end_junk(units, false);
    if (next->length == 0) continue;
    const Bytes bytes = pending_.first(next->length);
    units.push_back({{bytes, owner_, Image::open(bytes, owner_), offset_ < flagged_end_}, take_stamp()});
    if (gathered_) last_gathered_ = pending_.size();
    consume(next->length);
    seen_picture_ = true;
    dropped_junk_ = false;
  }
  if (at_end) framer_.reset();
}

void Splitter::consume(std::size_t count) {
  if (count == 0) return;
  pending_ = pending_.subspan(count);
  offset_ += count;
  max_length_ = 0;
  gathered_.reset();  // pictures may point into it, so it must not grow again
  if (pending_.empty()) owner_.reset();
  while (stamps_.size() > 1 && stamps_[1].offset <= offset_) stamps_.pop_front();
}

Owned<GstBuffer> Splitter::take_stamp() {
  return !stamps_.empty() && stamps_.front().offset <= offset_ ? std::move(stamps_.front().buffer) : nullptr;
}

void Splitter::note_junk(Bytes bytes) {
  const Bytes head = bytes.first(std::min(bytes.size(), Framer::kMinFrameBytes - junk_head_.size()));
  junk_head_.insert(junk_head_.end(), head.begin(), head.end());
  junk_bytes_ += bytes.size() - std::count(bytes.begin(), bytes.end(), 0);
}

// The library's own words for the junk's first bytes tell a foreign file from one that is cut very short.
void Splitter::end_junk(std::vector<Unit>& units, bool at_end) {
  if (junk_bytes_ >= Framer::kMinFrameBytes || (at_end && !seen_picture_ && !junk_head_.empty())) {
    const Result<Image> attempt = Image::open(junk_head_);
    const Status why = attempt.ok() ? Status{Code::invalid, "not JPEG 2000"} : attempt.status();
    units.push_back({{{}, nullptr, why}, nullptr, true});
    dropped_junk_ = true;
  } else if (!dropped_junk_ && !std::all_of(junk_head_.begin(), junk_head_.end(), is_padding)) {
    junk_warnings_.post(std::to_string(junk_bytes_) +
                        " bytes between pictures are not JPEG 2000, and are skipped");
  }
  junk_head_.clear();
  junk_bytes_ = 0;
}

}  // namespace jp2cuda::gst
