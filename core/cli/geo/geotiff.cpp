// GeoTIFF's tags and keys, by libgeotiff; and EPSG's systems, by PROJ.
#include <geotiffio.h>
#include <proj.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xtiffio.h>

#include <cmath>

#include "core/cli/errors.h"
#include "core/cli/geo/georeferencing.h"

namespace jp2cuda::cli {
namespace {

using Shorts = std::vector<u16>;
using Numbers = std::vector<double>;
using GeoKeys = std::unique_ptr<GTIF, void (*)(GTIF*)>;
using ProjObject = std::unique_ptr<PJ, PJ* (*)(PJ*)>;

void ignore_message(GTIF* /*keys*/, int /*level*/, const char* /*format*/, ...) {}

GeoKeys open_keys(TIFF* tiff) { return {GTIFNewEx(tiff, ignore_message, nullptr), GTIFFree}; }

// 0 if there is none.
u16 short_of(const CoordinateSystem& system, geokey_t id) {
  const auto key = system.keys.find(id);
  const Shorts* values = key == system.keys.end() ? nullptr : std::get_if<Shorts>(&key->second);
  return values ? values->front() : 0;
}

// GeoTIFF may count from the centre of the first pixel.
double raster_origin(const CoordinateSystem& system) {
  return short_of(system, GTRasterTypeGeoKey) == RasterPixelIsPoint ? 0.5 : 0;
}

// Every key is kept, so that the output names the very same system.
CoordinateSystem read_system(TIFF* tiff) {
  const GeoKeys keys = open_keys(tiff);
  if (!keys) fail(Code::invalid, "its GeoTIFF keys are malformed");
  CoordinateSystem system;
  int total = 0;
  GTIFDirectoryInfo(keys.get(), system.version.data(), &total);
  for (u32 id = 1; id <= UINT16_MAX && std::ssize(system.keys) < total; ++id) {
    tagtype_t type = TYPE_UNKNOWN;
    const int count = GTIFKeyInfo(keys.get(), geokey_t(id), nullptr, &type);
    if (count <= 0) continue;
    const auto read = [&](auto values) {
      GTIFKeyGet(keys.get(), geokey_t(id), values.data(), 0, count);
      return values;
    };
    if (type == TYPE_SHORT) system.keys[id] = read(Shorts(count));
    if (type == TYPE_DOUBLE) system.keys[id] = read(Numbers(count));
    if (type == TYPE_ASCII) system.keys[id] = read(std::string(count, '\0')).substr(0, count - 1);
  }

  const u16 projected = short_of(system, ProjectedCSTypeGeoKey);
  const bool is_projected = projected != 0 || short_of(system, GTModelTypeGeoKey) == ModelTypeProjected;
  const u16 code = is_projected ? projected : short_of(system, GeographicTypeGeoKey);
  if (code != 0 && code != KvUserDefined) system.epsg = code;
  for (const geokey_t id : {PCSCitationGeoKey, GTCitationGeoKey, GeogCitationGeoKey}) {
    const auto* text = system.keys.contains(id) ? std::get_if<std::string>(&system.keys[id]) : nullptr;
    if (text && system.name.empty()) system.name = *text;
  }
  return system;
}

// libgeotiff takes one number by value, and several by address.
bool write_system(const CoordinateSystem& system, TIFF* tiff) {
  if (system.keys.empty()) return true;
  const GeoKeys keys = open_keys(tiff);
  if (!keys) return false;
  GTIFSetVersionNumbers(keys.get(), system.version[0], system.version[1], system.version[2]);
  for (const auto& [number, value] : system.keys) {
    const auto id = geokey_t(number);
    const auto set = [&](tagtype_t type, const auto& values) {
      values.size() == 1 ? GTIFKeySet(keys.get(), id, type, 1, values.front())
                         : GTIFKeySet(keys.get(), id, type, int(values.size()), values.data());
    };
    if (const auto* shorts = std::get_if<Shorts>(&value)) set(TYPE_SHORT, *shorts);
    if (const auto* numbers = std::get_if<Numbers>(&value)) set(TYPE_DOUBLE, *numbers);
    if (const auto* text = std::get_if<std::string>(&value)) {
      GTIFKeySet(keys.get(), id, TYPE_ASCII, 0, text->c_str());
    }
  }
  return GTIFWriteKeys(keys.get()) != 0;
}

Numbers read_numbers(TIFF* tiff, ttag_t tag) {
  u16 count = 0;
  const double* values = nullptr;
  if (!TIFFGetField(tiff, tag, &count, &values) || !values) return {};
  return {values, values + count};
}

std::string first_axis_of(PJ_CONTEXT* context, const PJ* system) {
  const ProjObject axes(proj_crs_get_coordinate_system(context, system), proj_destroy);
  const char* name = nullptr;
  proj_cs_get_axis_info(context, axes.get(), 0, &name, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  return name ? name : "";
}

}  // namespace

void register_geotiff_tags() { XTIFFInitialize(); }
void require_geotiff() {}

// Of a system with heights, only the horizontal part places a picture.
EpsgSystem find_epsg_system(const std::string& code) {
  const std::unique_ptr<PJ_CONTEXT, PJ_CONTEXT* (*)(PJ_CONTEXT*)> owned(proj_context_create(),
                                                                        proj_context_destroy);
  PJ_CONTEXT* context = owned.get();
  proj_log_func(context, nullptr, [](void*, int, const char*) {});
  ProjObject crs(proj_create_from_database(context, "EPSG", code.c_str(), PJ_CATEGORY_CRS, 0, nullptr),
                 proj_destroy);
  if (!crs) fail(Code::unsupported, "PROJ's database has no EPSG:", code);
  if (proj_get_type(crs.get()) == PJ_TYPE_COMPOUND_CRS) {
    crs.reset(proj_crs_get_sub_crs(context, crs.get(), 0));
  }

  const PJ_TYPE type = proj_get_type(crs.get());
  const bool projected = type == PJ_TYPE_PROJECTED_CRS;
  const char* id = proj_get_id_code(crs.get(), 0);
  const u64 epsg = id ? std::strtoul(id, nullptr, 10) : 0;
  if ((!projected && type != PJ_TYPE_GEOGRAPHIC_2D_CRS && type != PJ_TYPE_GEOGRAPHIC_3D_CRS) || epsg == 0 ||
      epsg >= KvUserDefined) {
    fail(Code::unsupported, "EPSG:", code, " is not a projected or geographic system that GeoTIFF can name");
  }
  const ProjObject as_on_maps(proj_normalize_for_visualization(context, crs.get()), proj_destroy);
  return {{.keys = {{GTModelTypeGeoKey, Shorts{u16(projected ? ModelTypeProjected : ModelTypeGeographic)}},
                    {GTRasterTypeGeoKey, Shorts{RasterPixelIsArea}},
                    {projected ? ProjectedCSTypeGeoKey : GeographicTypeGeoKey, Shorts{u16(epsg)}}},
           .epsg = u16(epsg)},
          as_on_maps && first_axis_of(context, crs.get()) != first_axis_of(context, as_on_maps.get())};
}

// The box holds a GeoTIFF file of one pixel.
Georeferencing read_geojp2(Bytes box) {
  const File file(fdopen(memfd_create("GeoJP2", 0), "rb"));
  if (!file || pwrite(fileno(file.get()), box.data(), box.size(), 0) < 0) fail_to_write("a temporary file");
  const TiffHandle tiff = open_tiff(fileno(file.get()), "rm");
  if (!tiff) throw std::runtime_error(last_tiff_error());
  Georeferencing place{.source = "GeoJP2",
                       .tie_points = read_numbers(tiff.get(), TIFFTAG_GEOTIEPOINTS),
                       .system = read_system(tiff.get())};
  const Numbers scale = read_numbers(tiff.get(), TIFFTAG_GEOPIXELSCALE);
  const Numbers matrix = read_numbers(tiff.get(), TIFFTAG_GEOTRANSMATRIX);
  Numbers& tie = place.tie_points;
  tie.resize(tie.size() - tie.size() % Georeferencing::kTiePointNumbers);
  if (scale.size() >= 2 && scale[0] != 0 && scale[1] != 0 && !tie.empty()) {
    const double down = -std::abs(scale[1]);  // writers disagree on its sign
    place.transform = {{tie[3] - tie[0] * scale[0], scale[0], 0, tie[4] - tie[1] * down, 0, down}};
  } else if (matrix.size() == 16) {
    place.transform = {{matrix[3], matrix[0], matrix[1], matrix[7], matrix[4], matrix[5]}};
  }
  if (place.transform) tie.clear();
  return place.moved(-raster_origin(place.system), -raster_origin(place.system), 1);
}

bool Georeferencing::write(TIFF* tiff) const {
  if (!write_system(system, tiff)) return false;
  const auto set = [&](ttag_t tag, const Numbers& list) {
    return list.empty() || TIFFSetField(tiff, tag, int(list.size()), list.data()) != 0;
  };
  const Georeferencing place = moved(raster_origin(system), raster_origin(system), 1);
  if (!place.transform) return set(TIFFTAG_GEOTIEPOINTS, place.tie_points);
  const auto& [x0, xx, xy, y0, yx, yy] = *place.transform;
  if (xy == 0 && yx == 0 && yy < 0) {
    return set(TIFFTAG_GEOPIXELSCALE, {xx, -yy, 0}) && set(TIFFTAG_GEOTIEPOINTS, {0, 0, 0, x0, y0, 0});
  }
  return set(TIFFTAG_GEOTRANSMATRIX, {xx, xy, 0, x0, yx, yy, 0, y0, 0, 0, 0, 0, 0, 0, 0, 1});
}

}  // namespace jp2cuda::cli
