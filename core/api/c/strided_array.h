// The samples that a jp2cuda_destination describes, and how the engine comes to write them.
#pragma once

#include <functional>

#include "core/layout/output_format.h"
#include "jp2cuda/jp2cuda_c.h"

namespace jp2cuda::c_api {

class StridedArray {
 public:
  // Throws unless every sample lies within the destination's memory, and apart from the others.
  StridedArray(const jp2cuda_destination& destination, const jp2cuda_shape& shape);

  // From the lowest sample to the highest.
  Bytes extent() const { return extent_; }

  // Sets the layout's type and arrangement, and the destination's memory and planes. If the engine cannot
  // write the samples where they belong, the planes are a temporary, and the result owns it and copies it
  // there.
  std::function<void()> arrange(ArrayLayout& layout, Destination& destination) const;

 private:
  struct Axis {
    u64 count;
    i64 stride;
  };

  void check_bounds(const jp2cuda_destination& destination);
  void check_apart() const;
  bool is_aligned() const;
  bool arrange_in_place(ArrayLayout& layout, Destination& destination) const;

  template <u32 kBytes>
  void scatter(const u8* dense) const;

  SampleType type_;
  Memory memory_;
  i64 sample_bytes_;
  Axis rows_{};
  Axis columns_{};
  Axis channels_{};
  u8* origin_ = nullptr;
  Bytes extent_;
};

}  // namespace jp2cuda::c_api
