// Stands in for geotiff.cpp in a build without libgeotiff and PROJ, which leaves georeferencing out.
#include "core/cli/errors.h"
#include "core/cli/geo/georeferencing.h"

namespace jp2cuda::cli {
namespace {

[[noreturn]] void fail_without_geotiff() { fail(Code::unsupported, "this build has no libgeotiff and PROJ"); }

}  // namespace

void register_geotiff_tags() {}
void require_geotiff() { fail_without_geotiff(); }
EpsgSystem find_epsg_system(const std::string& /*code*/) { fail_without_geotiff(); }
Georeferencing read_geojp2(Bytes /*box*/) { fail_without_geotiff(); }
bool Georeferencing::write(TIFF* /*tiff*/) const { fail_without_geotiff(); }

}  // namespace jp2cuda::cli
