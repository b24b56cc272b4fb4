// Works out the colour conversion between a picture's channels and an output format.
#pragma once

#include "jp2cuda/output.h"
#include "kernels/pack_jobs.h"

namespace jp2cuda {

// Sets `conversion`, `first`, `second` and `gray_as_rgb`, given the sources' depths.
void choose_conversion(const PictureLayout& layout, kernels::PackLaunch& pack);

}  // namespace jp2cuda
