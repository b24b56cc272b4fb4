// The Image Header box, ihdr (T.800 I.5.3.1). It repeats SIZ, and so shows when one of the two has been
// damaged.
#pragma once

#include <string>

#include "core/boxes/file_layout.h"
#include "core/codestream/image_size.h"

namespace jp2cuda {

struct ImageHeaderCheck {
  // The picture's own box is compared with SIZ, if it has one. Depths that differ are a warning.
  static ImageHeaderCheck run(const ByteSource& source, const FileLayout& layout, const ImageSize& size,
                              std::vector<std::string>& warnings);

  std::string damage;         // empty unless the sizes differ
  bool may_be_field = false;  // the box has twice the rows, as it has for a frame of two fields
};

}  // namespace jp2cuda
