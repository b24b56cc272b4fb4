// GDAL gives a palette's indices and a colour table, where the library gives the colours.
#pragma once

#include <gdal_priv.h>

#include <memory>
#include <optional>
#include <vector>

namespace jp2cuda::gdal {

struct Palette {
  std::size_t columns = 0;

  // Whether the file's one component goes through three or four columns of a byte each, in their order.
  bool is_table = false;
  std::vector<GByte> entries;  // if so

  std::unique_ptr<GDALColorTable> color_table() const;
};

// Of a JP2 file, if it has one.
std::optional<Palette> read_palette(VSILFILE* file);

}  // namespace jp2cuda::gdal
