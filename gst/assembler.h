// Groups codestreams into pictures: one each, two fields, or a frame's stripes.
#pragma once

#include "gst/picture.h"
#include "gst/splitter.h"

namespace jp2cuda::gst {

struct StampedPicture {
  std::shared_ptr<const Picture> picture;
  Owned<GstBuffer> stamp;  // may be null
  bool junk = false;       // it takes no place in time
};

class Assembler {
 public:
  // `units` are those that one input buffer completed.
  std::vector<StampedPicture> push(std::vector<Unit> units, const std::shared_ptr<const InputHints>& hints);
  void finish(std::vector<StampedPicture>& out);
  void reset() { held_.clear(); }

 private:
  void add_stripe(Unit unit, std::vector<StampedPicture>& out);
  void add_field(Unit unit, std::vector<StampedPicture>& out);
  bool is_field(const Unit& unit, bool in_pair) const;
  Status check_stripes() const;
  void emit(Picture::Kind kind, std::vector<StampedPicture>& out);

  std::shared_ptr<const InputHints> hints_;
  std::vector<Unit> held_;
};

}  // namespace jp2cuda::gst
