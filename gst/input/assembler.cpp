#include "gst/input/assembler.h"

#include <utility>

namespace jp2cuda::gst {
namespace {

const Header& header_of(const Unit& unit) { return unit.coded.image->header(); }

bool has_time(const Unit& unit) { return unit.stamp && GST_BUFFER_PTS_IS_VALID(unit.stamp.get()); }

bool can_share_frame(const Unit& a, const Unit& b) {
  return a.coded.image.ok() && b.coded.image.ok() && header_of(a).size.width == header_of(b).size.width &&
         header_of(a).origin_x == header_of(b).origin_x && header_of(a).channels == header_of(b).channels;
}

// In a frame of odd height, one field has a row more.
bool are_sizes_of_fields(Size a, Size b) {
  return a.width == b.width && std::abs(int(a.height) - int(b.height)) <= 1;
}

bool can_be_fields(const Unit& a, const Unit& b) {
  return can_share_frame(a, b) && are_sizes_of_fields(header_of(a).size, header_of(b).size);
}

}  // namespace

std::vector<StampedPicture> Assembler::push(std::vector<Unit> units,
                                            const std::shared_ptr<const InputHints>& hints) {
  hints_ = hints;
  const bool pair =
      units.size() == 2 && units[0].stamp && !units[1].stamp && can_be_fields(units[0], units[1]);
  std::vector<StampedPicture> out;
  for (Unit& unit : units) {
    if (hints->from_rtp && !hints->two_fields) {
      if (has_new_size(unit) && rtp_.has_fields()) {
        emit_held(out);
        rtp_ = {};
      }
      rtp_.see(has_time(unit) ? GST_BUFFER_PTS(unit.stamp.get()) : GST_CLOCK_TIME_NONE);
      if (!rtp_.is_decided()) {
        undecided_.push_back(std::move(unit));
        continue;
      }
    }
    add_undecided(out);
    add(std::move(unit), pair, out);
  }
  return out;
}

// Which tells of a sender that has started again.
bool Assembler::has_new_size(const Unit& unit) {
  if (!unit.coded.image.ok()) return false;
  const Size size = header_of(unit).size;
  return !are_sizes_of_fields(size, std::exchange(last_size_, size));
}

void Assembler::finish(std::vector<StampedPicture>& out) {
  add_undecided(out);
  emit_held(out);
}

void Assembler::reset() {
  held_.clear();
  undecided_.clear();
  rtp_ = {};
}

void Assembler::add(Unit unit, bool in_pair, std::vector<StampedPicture>& out) {
  if (unit.coded.image.ok() && hints_->striped) {
    add_stripe(std::move(unit), out);
  } else if (unit.coded.image.ok() && is_field(unit, in_pair)) {
    add_field(std::move(unit), out);
  } else {
    emit_held(out);
    held_.push_back(std::move(unit));
    emit(CodedPicture::Kind::frame, out);
  }
}

void Assembler::add_undecided(std::vector<StampedPicture>& out) {
  for (Unit& unit : std::exchange(undecided_, {})) {
    rtp_.stop_waiting();
    add(std::move(unit), false, out);
  }
}

// A codestream as tall as the caps say is a whole frame, even if it is interlaced. Two in one timed buffer
// are fields unless the caps say otherwise.
bool Assembler::is_field(const Unit& unit, bool in_pair) const {
  const int height = int(header_of(unit).size.height);
  if (hints_->from_rtp && rtp_.has_fields()) return true;
  if (hints_->two_fields || (hints_->interlaced && (in_pair || hints_->height != height))) return true;
  return in_pair &&
         (std::abs(hints_->height - 2 * height) <= 1 || (hints_->height == 0 && !hints_->progressive));
}

// The second field has no time of its own, or one within its frame: in RTP, the first's. One that comes later
// has lost its partner.
void Assembler::add_field(Unit unit, std::vector<StampedPicture>& out) {
  if (!held_.empty()) {
    const GstClockTime frame = hints_->from_rtp ? 0 : hints_->frame_time(1);
    const bool later =
        has_time(unit) && has_time(held_[0]) && GST_CLOCK_TIME_IS_VALID(frame) &&
        GST_BUFFER_PTS(unit.stamp.get()) > GST_BUFFER_PTS(held_[0].stamp.get()) + frame * 3 / 4;
    if (later || !can_be_fields(held_[0], unit)) emit_held(out);
  }
  held_.push_back(std::move(unit));
  if (held_.size() == 2) emit(CodedPicture::Kind::fields, out);
}

void Assembler::add_stripe(Unit unit, std::vector<StampedPicture>& out) {
  if (!held_.empty() && (header_of(unit).origin_y <= header_of(held_.back()).origin_y ||
                         !can_share_frame(held_.back(), unit))) {
    emit_held(out);
  }
  const int bottom = int(header_of(unit).origin_y + header_of(unit).size.height);
  const bool last = unit.ends_frame || (hints_->stripes > 0 ? int(held_.size()) + 1 == hints_->stripes
                                                            : bottom == hints_->height);
  held_.push_back(std::move(unit));
  if (last) emit_held(out);
}

// A lone field is shown twice, at its frame's height.
void Assembler::emit_held(std::vector<StampedPicture>& out) {
  if (held_.empty()) return;
  if (!hints_->striped) {
    held_.push_back({held_[0].coded, nullptr});
    return emit(CodedPicture::Kind::fields, out);
  }
  if (Status status = check_stripes(); !status.ok()) {
    held_.erase(held_.begin() + 1, held_.end());
    held_[0].coded.image = std::move(status);
  }
  emit(CodedPicture::Kind::stripes, out);
}

Status Assembler::check_stripes() const {
  std::uint32_t rows = 0;
  bool joined = true;
  for (const Unit& unit : held_) {
    joined &= header_of(unit).origin_y == rows;
    rows += header_of(unit).size.height;
  }
  if (joined && (hints_->stripes > 0 ? int(held_.size()) == hints_->stripes : int(rows) >= hints_->height)) {
    return {};
  }
  return {Code::invalid, "some of the frame's stripes are missing"};
}

void Assembler::emit(CodedPicture::Kind kind, std::vector<StampedPicture>& out) {
  CodedPicture picture{kind, {}, held_[0].coded.image.status(), hints_};
  for (Unit& unit : held_) picture.parts.push_back(std::move(unit.coded));
  out.push_back(
      {std::make_shared<const CodedPicture>(std::move(picture)), std::move(held_[0].stamp), held_[0].junk});
  held_.clear();
}

}  // namespace jp2cuda::gst
