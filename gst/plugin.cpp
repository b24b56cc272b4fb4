// The jp2cuda plugin.
#include "gst/element.h"
#include "gst/typefind.h"
#include "jp2cuda/decoder.h"

GST_DEBUG_CATEGORY(jp2cuda_debug);

namespace {

gboolean init_plugin(GstPlugin* plugin) {
  GST_DEBUG_CATEGORY_INIT(jp2cuda_debug, "jp2cudadec", 0, "JPEG 2000 on the GPU");

  // The rank depends on having a GPU, so the registry must look again when that may have changed.
  gst_plugin_add_dependency_simple(plugin, "CUDA_VISIBLE_DEVICES", "/dev", "nvidia",
                                   GST_PLUGIN_DEPENDENCY_FLAG_FILE_NAME_IS_PREFIX);
  const jp2cuda::Status gpu = jp2cuda::probe(jp2cuda::Backend::cuda);
  if (!gpu.ok()) GST_INFO("%s", gpu.message.c_str());
  const guint rank = gpu.ok() ? GST_RANK_PRIMARY + 1 : GST_RANK_MARGINAL;
  return gst_element_register(plugin, "jp2cudadec", rank, jp2cuda::gst::element_type()) &&
         jp2cuda::gst::register_typefinder(plugin);
}

}  // namespace

#define PACKAGE "jp2cudadec"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, jp2cuda,
                  "JPEG 2000 and HTJ2K decoding on NVIDIA GPUs", init_plugin, JP2CUDA_VERSION, "LGPL",
                  PACKAGE, "Unknown package origin")
