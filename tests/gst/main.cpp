#include <gst/gst.h>
#include <gtest/gtest.h>

// A GLib critical fails the run. So does a leak, when GStreamer's leak tracer is on: it warns as GStreamer
// ends.
int main(int argc, char** argv) {
  // A run that is meant for one version must not fall back on another.
  const char* version = g_getenv("JP2CUDA_GSTREAMER");
  gchar* running = gst_version_string();
  if (version && !g_strrstr(running, version)) g_error("this is %s, not %s", running, version);
  g_free(running);

  testing::InitGoogleTest(&argc, argv);
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  const int result = RUN_ALL_TESTS();
  if (gst_is_initialized() && g_getenv("GST_TRACERS")) {
    g_log_set_always_fatal(GLogLevelFlags(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));
    gst_deinit();
  }
  return result;
}
