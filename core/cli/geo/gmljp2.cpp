// The RectifiedGrid of a GMLJP2 box, which is all the georeferencing that Sentinel-2's bands have.
#include <algorithm>

#include "core/cli/errors.h"
#include "core/cli/geo/georeferencing.h"
#include "core/media/playlists/xml.h"

namespace jp2cuda::cli {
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

// GML has coordinates in the order that the EPSG registry gives each system. Some files, such as Pleiades',
// overrule that by the names of the grid's axes. Plain x and y say nothing.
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

std::optional<Georeferencing> read_gmljp2(Bytes xml) {
  std::string_view text(reinterpret_cast<const char*>(xml.data()), xml.size());
  text = text.substr(0, text.find('\0'));
  if (text.find("RectifiedGrid") == text.npos) return std::nullopt;
  const XmlElement grid = find_grid(media::parse_xml(xml.first(text.size())));
  if (!grid) return std::nullopt;
  const XmlElement point = grid["origin"]["Point"];
  const std::vector<XmlElement> vectors = grid.children("offsetVector");
  if (!point || vectors.size() != 2) fail(Code::invalid, "its grid needs an origin and two offset vectors");

  std::string system = point.attribute("srsName");
  if (system.empty()) system = grid.attribute("srsName");
  if (system.find("EPSG") == system.npos) fail(Code::unsupported, "'", system, "' is not an EPSG system");
  const EpsgSystem epsg = find_epsg_system(system.substr(system.find_last_of(":/#") + 1));

  const bool is_old_name =
      system.starts_with("EPSG:") || system.find('#') != system.npos;  // with easting first
  const bool swapped = epsg.northing_first && !is_old_name && !names_easting_first(grid);
  const auto [x, y] = swapped ? std::pair(1, 0) : std::pair(0, 1);
  const auto centre = pair_of(point["pos"] ? point["pos"] : point["coordinates"]);
  const auto across = pair_of(vectors[0]);
  const auto down = pair_of(vectors[1]);
  const Georeferencing from_centre{
      .source = "GMLJP2",
      .transform = {{centre[x], across[x], down[x], centre[y], across[y], down[y]}},
      .system = epsg.system};
  return from_centre.moved(-0.5, -0.5, 1);
}

}  // namespace jp2cuda::cli
