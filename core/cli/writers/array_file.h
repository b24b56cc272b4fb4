// The files that hold an array of true sample values, and are written a strip of rows at a time.
#pragma once

#include "core/cli/geo/georeferencing.h"
#include "core/cli/writers/output_file.h"
#include "jp2cuda/array.h"

namespace jp2cuda::cli {

struct ArrayHeader {
  SampleType type() const { return plan.layout.type; }
  std::size_t pixel_bytes() const { return plan.layout.pixel_bytes(); }
  std::size_t row_bytes() const { return size.width * pixel_bytes(); }

  Size size;
  ArrayPlan plan;
  std::vector<Channel> bands;
  std::uint32_t strip_rows = 0;  // of every strip but the last; a multiple of kStripRowsStep
  std::optional<Header::Resolution> resolution;
  std::optional<Georeferencing> georeferencing;

  static constexpr std::uint32_t kStripRowsStep = 16;  // as TIFF's tiles need
};

// Takes rows from the top down, with the channels side by side. The last of them finishes the format.
using StripWriter = std::function<void(Bytes strip)>;

StripWriter begin_npy(const ArrayHeader& header, OutputFile& file);
StripWriter begin_tiff(const ArrayHeader& header, OutputFile& file);

}  // namespace jp2cuda::cli
