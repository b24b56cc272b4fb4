// The Colour Specification box (T.800 I.5.3.3).
#pragma once

#include "jp2cuda/image.h"
#include "kernels/types.h"

namespace jp2cuda {

// What the boxes say that a Header has no place for.
struct ColorBoxes {
  // EnumCS, with the values that T.801 adds.
  enum class Space : u32 {
    bilevel = 0,  // 1 is black
    ycbcr1 = 1,
    ycbcr2 = 3,
    ycbcr3 = 4,
    photo_ycc = 9,
    cmy = 11,
    cmyk,
    ycck,
    lab,
    bilevel2,  // 1 is white
    srgb,
    gray,
    sycc,
    jab,
    extended_srgb,
    romm,
    ypbpr1125,
    ypbpr1250,
    extended_sycc
  };

  // The parameters that may follow CIELab's EnumCS. A value is (code - offset) * range / the largest code.
  struct Lab {
    struct Axis {
      u32 range;
      u32 offset;
      bool operator==(const Axis&) const = default;
    };
    std::array<Axis, 3> axes;
    u32 illuminant;
    bool operator==(const Lab&) const = default;
  };

  // Takes the body of a box. Of several, the first that is understood counts.
  void read(Bytes colr, Header& header);

  // The name of the enumerated space if H.273 has none for it, and otherwise null.
  const char* own_space_name() const;

  // Whether that space goes first, with no profile before it.
  bool has_own_space() const { return !by_profile && own_space_name(); }

  bool operator==(const ColorBoxes&) const = default;

  bool by_profile = false;     // the header's ICC profile counts, and the space is for want of it
  std::optional<Space> space;  // the first that is enumerated
  std::optional<Lab> lab;
  bool limited_rgb = false;
};

inline bool same_sampling(const Channel& a, const Channel& b) {
  return a.step_x == b.step_x && a.step_y == b.step_y;
}

// What the file itself says: its boxes, which the header holds so far, and failing them its codestream.
ColorSpace stated_color_space(const Header& header, bool color_transform);

}  // namespace jp2cuda
