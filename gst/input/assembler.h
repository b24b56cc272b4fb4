// Groups codestreams into pictures: one each, two fields, or a frame's stripes.
#pragma once

#include "gst/input/rtp_fields.h"
#include "gst/input/splitter.h"

namespace jp2cuda::gst {

class Assembler {
 public:
  // `units` are those that one input buffer completed. A picture's stamp may be null.
  std::vector<StampedPicture> push(std::vector<Unit> units, const std::shared_ptr<const InputHints>& hints);
  void finish(std::vector<StampedPicture>& out);
  void reset();

  // It holds the first codestreams of RTP, until the next shows whether they are fields.
  bool is_undecided() const { return !undecided_.empty(); }

 private:
  bool has_new_size(const Unit& unit);
  void add(Unit unit, bool in_pair, std::vector<StampedPicture>& out);
  void add_undecided(std::vector<StampedPicture>& out);
  void add_stripe(Unit unit, std::vector<StampedPicture>& out);
  void add_field(Unit unit, std::vector<StampedPicture>& out);
  bool is_field(const Unit& unit, bool in_pair) const;
  void emit_held(std::vector<StampedPicture>& out);
  Status check_stripes() const;
  void emit(CodedPicture::Kind kind, std::vector<StampedPicture>& out);

  std::shared_ptr<const InputHints> hints_;
  std::vector<Unit> held_;
  RtpFields rtp_;
  Size last_size_;  // of a codestream in RTP
  std::vector<Unit> undecided_;
};

}  // namespace jp2cuda::gst
