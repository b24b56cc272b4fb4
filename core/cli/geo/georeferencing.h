// Where a picture lies on the earth, in GeoTIFF's terms, from its GeoJP2 box, its GMLJP2 box or a world
// file beside it, in that order.
#pragma once

#include <array>
#include <map>
#include <variant>

#include "core/cli/path.h"
#include "core/cli/writers/tiff_handle.h"
#include "jp2cuda/image.h"

namespace jp2cuda::cli {

struct CoordinateSystem {
  using Value = std::variant<std::vector<std::uint16_t>, std::vector<double>, std::string>;

  std::map<std::uint16_t, Value> keys;  // GeoTIFF's; empty if no system is named
  std::array<int, 3> version{1, 1, 0};  // of the key directory
  std::optional<std::uint16_t> epsg;    // if it has a code
  std::string name;                     // may be empty
};

// Places in the picture are in pixels from its top left corner.
struct Georeferencing {
  // Empty if it has none. One that cannot be understood adds a warning.
  static std::optional<Georeferencing> of(const Header& header, const Path& file,
                                          std::vector<std::string>& warnings);

  // Of the picture that starts at (x, y) of this one, with pixels `scale` times as wide.
  Georeferencing moved(double x, double y, double scale) const;

  bool write(TIFF* tiff) const;

  static constexpr std::size_t kTiePointNumbers = 6;

  const char* source = "";

  // As GDAL has it: x is [0] + column * [1] + row * [2], and y is [3] + column * [4] + row * [5].
  std::optional<std::array<double, 6>> transform;
  std::vector<double> tie_points;  // without a transform: column, row, 0, x, y and z of each

  CoordinateSystem system;
};

// An EPSG system, as GML uses it.
struct EpsgSystem {
  CoordinateSystem system;
  bool northing_first = false;  // or latitude
};

// These need libgeotiff and PROJ. In a build without them, all but the first throw.
void register_geotiff_tags();
void require_geotiff();
EpsgSystem find_epsg_system(const std::string& code);
Georeferencing read_geojp2(Bytes box);

// Empty if it is not GMLJP2. Throws if it is, and cannot be understood.
std::optional<Georeferencing> read_gmljp2(Bytes xml);

// Likewise, for the world file of this picture.
std::optional<Georeferencing> read_world_file(const Path& picture);

}  // namespace jp2cuda::cli
