// The jp2cuda plugin.
#include "gst/decoder/element.h"
#include "gst/input/typefind.h"
#include "gst/parser/parser.h"
#include "gst/source/elements.h"

GST_DEBUG_CATEGORY(jp2cuda_debug);

namespace {

// The typefinder brings this plugin into every pipeline that looks for a type, so nothing here may start
// CUDA.
//
// Autopluggers try parsers first, by rank, and each only once. So jp2cudaparse comes before the decoder, and
// the decoder, which calls itself a parser too, before jpeg2000parse, which harms valid input.
gboolean init_plugin(GstPlugin* plugin) {
  GST_DEBUG_CATEGORY_INIT(jp2cuda_debug, "jp2cudadec", 0, "JPEG 2000 on the GPU");
  if (!jp2cuda::gst::register_package_features(plugin)) return FALSE;
  return gst_element_register(plugin, "jp2cudaparse", GST_RANK_PRIMARY + 2, jp2cuda::gst::parser_type()) &&
         gst_element_register(plugin, "jp2cudadec", GST_RANK_PRIMARY + 1, jp2cuda::gst::element_type()) &&
         jp2cuda::gst::register_typefinder(plugin);
}

}  // namespace

#define PACKAGE "jp2cudadec"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, jp2cuda,
                  "JPEG 2000 and HTJ2K decoding on NVIDIA GPUs", init_plugin, JP2CUDA_VERSION, "LGPL",
                  PACKAGE, "Unknown package origin")
