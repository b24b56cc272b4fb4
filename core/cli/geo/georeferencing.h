// Where a picture lies on the earth, in GeoTIFF's terms, from its GeoJP2 box, its GMLJP2 box or a world
// file beside it, in that order.
#pragma once

#include <array>

#include "core/cli/path.h"
#include "core/cli/writers/tiff_handle.h"

namespace jp2cuda::cli {

// Places in the picture are in pixels from its top left corner.
struct Georeferencing {
  // Empty if it has none. One that cannot be understood adds a warning.
  static std::optional<Georeferencing> of(const Header& header, const Path& file,
                                          std::vector<std::string>& warnings);

  // Of the picture that starts at (x, y) of this one, with pixels `scale` times as wide.
  Georeferencing moved(double x, double y, double scale) const;

  bool write(TIFF* tiff) const;

  std::optional<std::uint16_t> epsg() const;  // of the coordinate system, if it has a code
  std::string citation() const;               // its name; empty if it has none

  const char* source = "";

  // As GDAL has it: x is [0] + column * [1] + row * [2], and y is [3] + column * [4] + row * [5].
  std::optional<std::array<double, 6>> transform;
  std::vector<double> tie_points;  // without a transform: column, row, 0, x, y and z of each

  // The key directory, with the numbers and the text that it refers to.
  std::vector<std::uint16_t> keys;
  std::vector<double> numbers;
  std::string text;
};

// The key directory of a coordinate system that has an EPSG code.
std::vector<std::uint16_t> geotiff_keys(std::uint16_t epsg, bool geographic);

// Empty if it is not GMLJP2. Throws if it is, and cannot be understood.
std::optional<Georeferencing> read_gmljp2(Bytes xml);

// Likewise, for the world file of this picture.
std::optional<Georeferencing> read_world_file(const Path& picture);

}  // namespace jp2cuda::cli
