#include "core/cli/geo/georeferencing.h"

#include "core/cli/errors.h"

namespace jp2cuda::cli {
namespace {

constexpr std::array<u8, 16> kGeoJp2Box = {0xB1, 0x4B, 0xF8, 0xBD, 0x08, 0x3D, 0x4B, 0x43,
                                           0xA5, 0xAE, 0x8C, 0xD7, 0xD5, 0xA6, 0xCE, 0x03};

}  // namespace

std::optional<Georeferencing> Georeferencing::of(const Header& header, const Path& file,
                                                 std::vector<std::string>& warnings) {
  std::optional<Georeferencing> found;
  const auto attempt = [&](const char* source, const auto& read) {
    if (found && (found->transform || !found->tie_points.empty())) return;
    try {
      std::optional<Georeferencing> place = read();
      if (place) require_geotiff();
      if (place && found && place->system.keys.empty()) {
        found->transform = place->transform;  // in the coordinate system that an earlier box names
      } else if (place) {
        found = std::move(place);
      }
    } catch (const std::runtime_error& error) {
      warnings.push_back(std::string("the ") + source + " georeferencing is left out: " + error.what());
    }
  };
  for (const UuidBox& box : header.uuids) {
    if (box.id == kGeoJp2Box) attempt("GeoJP2", [&] { return read_geojp2(box.data); });
  }
  for (const Bytes xml : header.xml) attempt("GMLJP2", [&] { return read_gmljp2(xml); });
  attempt("world file", [&] { return read_world_file(file); });
  return found;
}

Georeferencing Georeferencing::moved(double x, double y, double scale) const {
  Georeferencing place = *this;
  if (transform) {
    const auto& [x0, xx, xy, y0, yx, yy] = *transform;
    place.transform = {
        {x0 + x * xx + y * xy, xx * scale, xy * scale, y0 + x * yx + y * yy, yx * scale, yy * scale}};
  }
  for (std::size_t at = 0; at < tie_points.size(); at += kTiePointNumbers) {
    place.tie_points[at] = (tie_points[at] - x) / scale;
    place.tie_points[at + 1] = (tie_points[at + 1] - y) / scale;
  }
  return place;
}

}  // namespace jp2cuda::cli
