#include "gst/splitter.h"

#include <algorithm>
#include <cstring>

namespace jp2cuda::gst {
namespace {

// Less junk than this between pictures is taken for padding. Much more is reported as it goes by.
constexpr std::size_t kSmallestFrame = 64;
constexpr guint64 kLongestJunk = 16 << 20;

class MappedBuffer {
 public:
  explicit MappedBuffer(Owned<GstBuffer> buffer)
      : buffer_(std::move(buffer)), mapped_(gst_buffer_map(buffer_.get(), &map_, GST_MAP_READ)) {}
  ~MappedBuffer() {
    if (mapped_) gst_buffer_unmap(buffer_.get(), &map_);
  }

  Bytes bytes() const { return mapped_ ? Bytes(map_.data, map_.size) : Bytes(); }

 private:
  Owned<GstBuffer> buffer_;
  GstMapInfo map_{};
  bool mapped_;
};

}  // namespace

// Unlike a vector, it grows a large block by remapping its pages.
class Splitter::Gathered {
 public:
  ~Gathered() { g_free(data_); }

  Bytes bytes() const { return {data_, size_}; }

  void append(Bytes bytes) {
    if (size_ + bytes.size() > capacity_) {
      capacity_ = 2 * (size_ + bytes.size());
      data_ = static_cast<std::uint8_t*>(g_realloc(data_, capacity_));
    }
    std::memcpy(data_ + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }

 private:
  std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

std::vector<Unit> Splitter::push(Owned<GstBuffer> buffer, bool timed) {
  const bool marker = GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_MARKER);
  Owned<GstBuffer> stamp(timed ? gst_buffer_copy_region(buffer.get(), GST_BUFFER_COPY_METADATA, 0, gsize(-1))
                               : nullptr);
  const auto mapped = std::make_shared<const MappedBuffer>(std::move(buffer));
  const Bytes bytes = mapped->bytes();
  std::vector<Unit> units;
  if (bytes.empty()) return units;

  // A buffer that starts a picture ends the one before it, unless that is a file whose codestream this is.
  const FileKind kind = sniff(bytes);
  const bool awaits_codestream =
      sniff(pending_) == FileKind::jp2 || (!pending_.empty() && pending_.size() <= 16);
  if (kind == FileKind::jp2 || (kind != FileKind::unknown && !awaits_codestream)) cut(true, units);
  seen_chunks_ |= sniff(pending_) != FileKind::unknown;

  if (pending_.empty()) stamps_.clear();
  if (stamp) stamps_.push_back({offset_ + pending_.size(), std::move(stamp)});
  append(mapped, bytes);
  const std::size_t earlier = units.size();
  cut(pending_.size() > limit_, units);
  seen_whole_frame_ |= timed && kind != FileKind::unknown && units.size() > earlier;

  // Once upstream has shown that it sends whole frames, a short one need not wait for the next to prove it.
  if (seen_whole_frame_ && !seen_chunks_) {
    cut(true, units);
    end_junk(units, false);
  }
  if (units.size() > earlier) units.back().ends_frame = marker;
  return units;
}

std::vector<Unit> Splitter::finish() {
  std::vector<Unit> units;
  cut(true, units);
  end_junk(units, true);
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
    gathered_ = std::make_shared<Gathered>();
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
    if (next->length > 0 || junk_bytes_ > kLongestJunk) end_junk(units, false);
    if (next->length == 0) continue;
    units.push_back({Image::open(pending_.first(next->length), owner_), take_stamp()});
    consume(next->length);
    seen_picture_ = true;
  }
  if (at_end) framer_.reset();
}

void Splitter::consume(std::size_t count) {
  if (count == 0) return;
  pending_ = pending_.subspan(count);
  offset_ += count;
  gathered_.reset();  // pictures may point into it, so it must not grow again
  if (pending_.empty()) owner_.reset();
  while (stamps_.size() > 1 && stamps_[1].offset <= offset_) stamps_.pop_front();
}

Owned<GstBuffer> Splitter::take_stamp() {
  return !stamps_.empty() && stamps_.front().offset <= offset_ ? std::move(stamps_.front().buffer) : nullptr;
}

void Splitter::note_junk(Bytes bytes) {
  const Bytes head = bytes.first(std::min(bytes.size(), kSmallestFrame - junk_head_.size()));
  junk_head_.insert(junk_head_.end(), head.begin(), head.end());
  junk_bytes_ += bytes.size() - std::count(bytes.begin(), bytes.end(), 0);
}

// The library's own words for the junk's first bytes tell a foreign file from one that is cut very short.
void Splitter::end_junk(std::vector<Unit>& units, bool at_end) {
  if (junk_bytes_ >= kSmallestFrame || (at_end && !seen_picture_ && !junk_head_.empty())) {
    const Result<Image> attempt = Image::open(junk_head_);
    units.push_back(
        {attempt.ok() ? Status{Code::invalid, "not JPEG 2000"} : attempt.status(), nullptr, true});
  }
  junk_head_.clear();
  junk_bytes_ = 0;
}

}  // namespace jp2cuda::gst
