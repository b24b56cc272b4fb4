// The RectifiedGrid of a GMLJP2 box, which is all the georeferencing that Sentinel-2's bands have.
#include <algorithm>

#include "core/base/error.h"
#include "core/cli/geo/georeferencing.h"

#if JP2CUDA_PACKAGES
#include "core/media/playlists/xml.h"
#endif

namespace jp2cuda::cli {

#if JP2CUDA_PACKAGES
namespace {

using media::XmlElement;

XmlElement find_grid(const XmlElement& element) {
  if (element.name() == "RectifiedGrid") return element;
  for (const XmlElement& child : element.children()) {
    if (const XmlElement grid = find_grid(child)) return grid;
  }
  return XmlElement();
}

std::array<double, 2> pair_of(const XmlElement& element) {
  std::string text = element.text();
  std::replace(text.begin(), text.end(), ',', ' ');
  std::array<double, 2> pair{};
  if (std::istringstream in(text); !(in >> pair[0] >> pair[1])) {
    fail(Code::invalid, "'", text, "' is not a point");
  }
  return pair;
}

// GML has coordinates in the order that the EPSG registry gives each system. These are the ones whose order
// is known here: latitude first if it is geographic, and easting first for Web Mercator and for UTM.
bool is_geographic(u32 epsg) { return epsg == 4326 || epsg == 4258 || epsg == 4269 || epsg == 4283; }
bool has_easting_first(u32 epsg) {
  constexpr std::pair<u32, u32> kRuns[] = {{3857, 3857},   {25828, 25838}, {26701, 26722},
                                           {26901, 26923}, {32601, 32660}, {32701, 32760}};
  return std::ranges::any_of(kRuns, [&](const auto& run) { return epsg >= run.first && epsg <= run.second; });
}

// Some files, such as Pleiades', overrule that order by the names of the grid's axes. Plain x and y say
// nothing.
bool names_easting_first(const XmlElement& grid) {
  std::string names = grid["axisLabels"].text();
  for (const XmlElement& axis : grid.children("axisName")) names += " " + axis.text();
  std::string first;
  std::string second;
  std::istringstream(media::lower_case(names)) >> first >> second;
  return (first.starts_with("east") || first.starts_with("lon")) &&
         (second.starts_with("north") || second.starts_with("lat"));
}

}  // namespace
#endif

std::optional<Georeferencing> read_gmljp2(Bytes xml) {
  std::string_view text(reinterpret_cast<const char*>(xml.data()), xml.size());
  text = text.substr(0, text.find('\0'));
  if (text.find("RectifiedGrid") == text.npos) return std::nullopt;
#if JP2CUDA_PACKAGES
  const media::XmlDocument document(xml.first(text.size()));
  const XmlElement grid = find_grid(document.root());
  if (!grid) return std::nullopt;
  const XmlElement point = grid["origin"]["Point"];
  const std::vector<XmlElement> vectors = grid.children("offsetVector");
  if (!point || vectors.size() != 2) fail(Code::invalid, "its grid needs an origin and two offset vectors");

  std::string system = point.attribute("srsName");
  if (system.empty()) system = grid.attribute("srsName");
  const u32 epsg = u32(std::strtoul(system.c_str() + (system.find_last_of(":/") + 1), nullptr, 10));
  if (system.find("EPSG") == system.npos || !(is_geographic(epsg) || has_easting_first(epsg))) {
    fail(Code::unsupported, "the order of the axes of '", system,
         "' is not known here; the GDAL driver knows it");
  }

  const bool latitude_first =
      is_geographic(epsg) && !system.starts_with("EPSG:") && !names_easting_first(grid);
  const auto [x, y] = latitude_first ? std::pair(1, 0) : std::pair(0, 1);
  const auto centre = pair_of(point["pos"] ? point["pos"] : point["coordinates"]);
  const auto across = pair_of(vectors[0]);
  const auto down = pair_of(vectors[1]);
  const Georeferencing from_centre{
      .source = "GMLJP2",
      .transform = {{centre[x], across[x], down[x], centre[y], across[y], down[y]}},
      .keys = geotiff_keys(u16(epsg), is_geographic(epsg))};
  return from_centre.moved(-0.5, -0.5, 1);
#else
  fail(Code::unsupported, "this build has no libxml2");
#endif
}

}  // namespace jp2cuda::cli
