// jp2cudasrc plays a DCP, an IMF package or one of their track files:
//
//     gst-launch-1.0 jp2cudasrc location=film/ name=s ! jp2cudadec ! autovideosink s. ! audioconvert !
//     autoaudiosink
#include "gst/common/features.h"
#include "gst/source/base.h"

namespace jp2cuda::gst {
namespace {

enum SourceProperty : guint { kLocation = 1, kPlaylist };

using GstJp2CudaSrc = GstJp2CudaPackageBase;
using GstJp2CudaSrcClass = GstJp2CudaPackageBaseClass;

G_DEFINE_TYPE(GstJp2CudaSrc, package_source, package_base_get_type())

bool open_location(GstElement* element) {
  gchar* location = nullptr;
  g_object_get(element, "location", &location, nullptr);
  if (Owned<gchar>(location)) return open_package(element);
  GST_ELEMENT_ERROR(element, RESOURCE, NOT_FOUND, ("No location is set"), (nullptr));
  return false;
}

GstStateChangeReturn change_source_state(GstElement* element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !open_location(element)) return GST_STATE_CHANGE_FAILURE;
  return GST_ELEMENT_CLASS(package_source_parent_class)->change_state(element, change);
}

void write_source_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  PackageState& state = package_state(element);
  const std::lock_guard lock(state.mutex);
  if (id == kLocation) state.settings.location.path = string_of(value);
  if (id == kPlaylist) state.settings.location.playlist = string_of(value);
}

void read_source_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  PackageState& state = package_state(element);
  const std::lock_guard lock(state.mutex);
  set_string(value,
             id == kLocation ? state.settings.location.path.string() : state.settings.location.playlist);
}

void package_source_init(GstJp2CudaSrc* self) { GST_OBJECT_FLAG_SET(self, GST_ELEMENT_FLAG_SOURCE); }

void package_source_class_init(GstJp2CudaSrcClass* type) {
  GObjectClass* object = G_OBJECT_CLASS(type);
  object->set_property = write_source_property;
  object->get_property = read_source_property;
  g_object_class_install_property(
      object, kLocation,
      g_param_spec_string("location", "Location", "A track file, a playlist, or a package's folder", nullptr,
                          kPackagePropertyFlags));
  g_object_class_install_property(
      object, kPlaylist,
      g_param_spec_string("playlist", "Playlist", "Which of a folder's playlists, by id or file name",
                          nullptr, kPackagePropertyFlags));
  GstElementClass* element = GST_ELEMENT_CLASS(type);
  gst_element_class_set_static_metadata(element, "DCP and IMF source", "Source/File",
                                        "Reads the picture and sound of a cinema package or an IMF master",
                                        "The jp2cudadec authors");
  element->change_state = change_source_state;
}

}  // namespace

GType package_source_type() { return package_source_get_type(); }

}  // namespace jp2cuda::gst
