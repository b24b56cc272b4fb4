// The JPEG 2000 pictures in a JPM file (T.805), whose pages are composed of images and masks in any coding.
#pragma once

#include "core/boxes/file_layout.h"

namespace jp2cuda {

// Counts the pictures and finds the layout's own. They are the pages' objects, in order, and then any other
// codestream boxes, such as a thumbnail.
void locate_jpm_picture(ByteWindow& bytes, FileLayout& layout, std::vector<PictureBoxes>* all);

}  // namespace jp2cuda
