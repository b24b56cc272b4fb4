#include "core/cli/geo/georeferencing.h"

#include <algorithm>
#include <cmath>

#include "core/cli/errors.h"
#include "kernels/types.h"

namespace jp2cuda::cli {
namespace {

constexpr std::array<u8, 16> kGeoJp2Box = {0xB1, 0x4B, 0xF8, 0xBD, 0x08, 0x3D, 0x4B, 0x43,
                                           0xA5, 0xAE, 0x8C, 0xD7, 0xD5, 0xA6, 0xCE, 0x03};

enum GeoKey : u16 {
  kModelType = 1024,
  kRasterType = 1025,
  kCitation = 1026,
  kGeographicSystem = 2048,
  kGeographicCitation = 2049,
  kProjectedSystem = 3072,
  kProjectedCitation = 3073,
};
constexpr u16 kProjected = 1, kGeographic = 2, kPixelIsArea = 1, kPixelIsPoint = 2, kUserDefined = 32767;
constexpr std::size_t kKeyWords =
    4;  // its id, the tag that has its value or 0, a count, and a value or offset
constexpr std::size_t kTiePointNumbers = 6;

// Empty if there is none.
std::span<const u16> find_key(std::span<const u16> keys, GeoKey id, ttag_t location = 0) {
  for (std::size_t at = kKeyWords; at + kKeyWords <= keys.size(); at += kKeyWords) {
    if (keys[at] == id && keys[at + 1] == location) return keys.subspan(at, kKeyWords);
  }
  return {};
}

u16 key_value(std::span<const u16> keys, GeoKey id) {
  const auto key = find_key(keys, id);
  return key.empty() ? 0 : key.back();
}

// GeoTIFF may count from the centre of the first pixel.
double raster_origin(std::span<const u16> keys) {
  return key_value(keys, kRasterType) == kPixelIsPoint ? 0.5 : 0;
}

template <class T>
std::vector<T> read_list(TIFF* tiff, ttag_t tag) {
  u32 count = 0;
  const T* values = nullptr;
  if (!TIFFGetField(tiff, tag, &count, &values) || !values) return {};
  return {values, values + count};
}

// The box holds a GeoTIFF file of one pixel.
Georeferencing read_geojp2(Bytes box) {
  using namespace geotiff_tag;
  TiffCursor cursor{box};
  const TiffHandle tiff = open_tiff(cursor);
  if (!tiff) throw std::runtime_error(last_tiff_error());
  const std::vector<char> text = read_list<char>(tiff.get(), kText);
  Georeferencing place{.source = "GeoJP2",
                       .tie_points = read_list<double>(tiff.get(), kTiePoints),
                       .keys = read_list<u16>(tiff.get(), kKeys),
                       .numbers = read_list<double>(tiff.get(), kNumbers),
                       .text = {text.begin(), std::find(text.begin(), text.end(), 0)}};
  const std::vector<double> scale = read_list<double>(tiff.get(), kPixelScale);
  const std::vector<double> matrix = read_list<double>(tiff.get(), kTransformation);
  std::vector<double>& tie = place.tie_points;
  tie.resize(tie.size() / kTiePointNumbers * kTiePointNumbers);
  if (scale.size() >= 2 && scale[0] != 0 && scale[1] != 0 && !tie.empty()) {
    const double down = -std::abs(scale[1]);  // writers disagree on its sign
    place.transform = {{tie[3] - tie[0] * scale[0], scale[0], 0, tie[4] - tie[1] * down, 0, down}};
  } else if (matrix.size() == 16) {
    place.transform = {{matrix[3], matrix[0], matrix[1], matrix[7], matrix[4], matrix[5]}};
  }
  if (place.transform) tie.clear();
  return place.moved(-raster_origin(place.keys), -raster_origin(place.keys), 1);
}

}  // namespace

std::vector<u16> geotiff_keys(u16 epsg, bool geographic) {
  const auto key = [](std::vector<u16> keys, u16 id, u16 value) {
    keys.insert(keys.end(), {id, 0, 1, value});
    return keys;
  };
  const std::vector<u16> model = key({1, 1, 0, 3}, kModelType, geographic ? kGeographic : kProjected);
  return key(key(model, kRasterType, kPixelIsArea), geographic ? kGeographicSystem : kProjectedSystem, epsg);
}

std::optional<Georeferencing> Georeferencing::of(const Header& header, const Path& file,
                                                 std::vector<std::string>& warnings) {
  std::optional<Georeferencing> found;
  const auto attempt = [&](const char* source, const auto& read) {
    if (found && (found->transform || !found->tie_points.empty())) return;
    try {
      std::optional<Georeferencing> place = read();
      if (place && found && place->keys.empty()) {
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

bool Georeferencing::write(TIFF* tiff) const {
  using namespace geotiff_tag;
  const auto set = [&](ttag_t tag, const auto& list) {
    return list.empty() || TIFFSetField(tiff, tag, u32(list.size()), list.data()) != 0;
  };
  const bool has_keys =
      set(kKeys, keys) && set(kNumbers, numbers) && set(kText, text.empty() ? text : text + '\0');
  const Georeferencing place = moved(raster_origin(keys), raster_origin(keys), 1);
  if (!place.transform) return has_keys && set(kTiePoints, place.tie_points);
  const auto& [x0, xx, xy, y0, yx, yy] = *place.transform;
  using Numbers = std::vector<double>;
  if (xy == 0 && yx == 0 && yy < 0) {
    return has_keys && set(kPixelScale, Numbers{xx, -yy, 0}) && set(kTiePoints, Numbers{0, 0, 0, x0, y0, 0});
  }
  return has_keys && set(kTransformation, Numbers{xx, xy, 0, x0, yx, yy, 0, y0, 0, 0, 0, 0, 0, 0, 0, 1});
}

std::optional<u16> Georeferencing::epsg() const {
  const u16 projected = key_value(keys, kProjectedSystem);
  const bool is_projected = projected != 0 || key_value(keys, kModelType) == kProjected;
  const u16 code = is_projected ? projected : key_value(keys, kGeographicSystem);
  return code == 0 || code == kUserDefined ? std::nullopt : std::optional(code);
}

// Each text ends in a bar.
std::string Georeferencing::citation() const {
  for (const GeoKey id : {kProjectedCitation, kCitation, kGeographicCitation}) {
    const auto key = find_key(keys, id, geotiff_tag::kText);
    if (!key.empty() && key[2] > 0 && key[3] < text.size()) return text.substr(key[3], key[2] - 1);
  }
  return {};
}

}  // namespace jp2cuda::cli
