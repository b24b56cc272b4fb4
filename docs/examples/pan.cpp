// Pans a window across a large picture, as a viewer would: pan FILE WIDTH HEIGHT STEPS
//
// The file is read once. Each flushing seek decodes the kept picture again, but only the tiles that the
// region needs.
#include <gst/app/gstappsink.h>
#include <gst/video/video.h>

#include <iostream>
#include <numeric>
#include <string>

static unsigned long long sum_of(GstSample* sample) {
  GstVideoInfo info;
  GstVideoFrame frame;
  gst_video_info_from_caps(&info, gst_sample_get_caps(sample));
  if (!gst_video_frame_map(&frame, &info, gst_sample_get_buffer(sample), GST_MAP_READ)) return 0;
  unsigned long long sum = 0;
  for (gsize y = 0; y < gsize(info.height); ++y) {
    const guint8* row = static_cast<guint8*>(frame.data[0]) + y * frame.info.stride[0];
    sum = std::accumulate(row, row + 3 * gsize(info.width), sum);
  }
  gst_video_frame_unmap(&frame);
  return sum;
}

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  if (argc != 5) return std::cerr << "usage: pan FILE WIDTH HEIGHT STEPS\n", 2;
  GstElement* pipeline = gst_parse_launch(
      "filesrc name=file ! jp2cudadec name=decoder ! video/x-raw,format=RGB ! appsink name=sink", nullptr);
  GstElement* file = gst_bin_get_by_name(GST_BIN(pipeline), "file");
  GstElement* decoder = gst_bin_get_by_name(GST_BIN(pipeline), "decoder");
  GstElement* sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_object_set(file, "location", argv[1], nullptr);

  int step = 0;
  for (; step < std::atoi(argv[4]); ++step) {
    const std::string region = "<" + std::to_string(16 * step) + "," + std::to_string(8 * step) + "," +
                               argv[2] + "," + argv[3] + ">";
    gst_util_set_object_arg(G_OBJECT(decoder), "region", region.c_str());
    if (step == 0) {
      gst_element_set_state(pipeline, GST_STATE_PAUSED);
    } else {
      gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0);
    }
    GstSample* sample = gst_app_sink_try_pull_preroll(GST_APP_SINK(sink), 30 * GST_SECOND);
    if (!sample) break;
    std::cout << "frame " << step << ": sum " << sum_of(sample) << '\n';
    gst_sample_unref(sample);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  for (GstElement* element : {file, decoder, sink, pipeline}) gst_object_unref(element);
  return step == std::atoi(argv[4]) ? 0 : 1;
}
