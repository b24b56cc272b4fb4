// The CUDA context that feeds share, and feeds against a real clock. tests/gst/feeds_test.cpp has the rest.
#include "tests/gst/feeds.h"

#include <dlfcn.h>

namespace jp2cuda::testing {
namespace {

class GpuFeeds : public FeedsTest {
 protected:
  // Its GstCudaContext, which the pipeline keeps alive.
  static gpointer context_of(Pipeline& pipeline) {
    EXPECT_TRUE(pipeline.set_state(GST_STATE_READY));
    GstQuery* query = gst_query_new_context("gst.cuda.context");
    GstContext* context = nullptr;
    if (gst_pad_query(pipeline.pad("dec", "src"), query)) gst_query_parse_context(query, &context);
    gpointer cuda = context ? g_value_get_object(gst_structure_get_value(gst_context_get_structure(context),
                                                                         "gst.cuda.context"))
                            : nullptr;
    gst_query_unref(query);
    EXPECT_NE(cuda, nullptr);
    return cuda;
  }

  // As an application would.
  static gpointer give_new_context(GstElement* element) {
    void* library = dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
    gpointer cuda = reinterpret_cast<gpointer (*)(guint)>(dlsym(library, "gst_cuda_context_new"))(0);
    GstContext* context =
        reinterpret_cast<GstContext* (*)(gpointer)>(dlsym(library, "gst_context_new_cuda_context"))(cuda);
    gst_element_set_context(element, context);
    gst_context_unref(context);
    gst_object_unref(cuda);
    return cuda;
  }

  static std::string plain() { return "appsrc" + decoder_named() + kSink; }
};

TEST_P(GpuFeeds, PipelinesShareAContextThatEndsWithTheLast) {
  gpointer shared = context_of(feeds.emplace_back(plain()));
  EXPECT_EQ(context_of(feeds.emplace_back(plain())), shared);
  GWeakRef weak;
  g_weak_ref_init(&weak, shared);
  feeds.pop_front();
  EXPECT_EQ(context_of(feeds.emplace_back(plain())), shared);
  feeds.clear();
  EXPECT_EQ(g_weak_ref_get(&weak), nullptr);
  g_weak_ref_clear(&weak);
}

TEST_P(GpuFeeds, AnApplicationsContextGoesFirst) {
  context_of(feeds.emplace_back(plain()));
  Pipeline own(plain());
  gpointer given = give_new_context(own.get());
  EXPECT_EQ(context_of(own), given);
}

// The neighbour is a probe, which has a decoder in another context answer for it.
TEST_P(GpuFeeds, ANeighboursContextGoesFirst) {
  context_of(feeds.emplace_back(plain()));
  Pipeline& other = feeds.emplace_back(plain());
  gpointer given = give_new_context(other.get());
  const auto answer = [](GstPad*, GstPadProbeInfo* info, gpointer pad) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
    return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && gst_pad_query(GST_PAD(pad), query)
               ? GST_PAD_PROBE_HANDLED
               : GST_PAD_PROBE_OK;
  };
  for (const auto& [element_name, pad_name] : {std::pair("sink", "sink"), std::pair("src", "src")}) {
    Pipeline own("appsrc name=src" + decoder_named() + kSink);
    gst_pad_add_probe(own.pad(element_name, pad_name), GST_PAD_PROBE_TYPE_QUERY_BOTH, answer,
                      other.pad("dec", "src"), nullptr);
    EXPECT_EQ(context_of(own), given) << element_name;
  }
}

// The stream is coded as the benchmark's hd-422 is. The sinks drop what is 20 ms late, as video sinks do.
TEST_P(GpuFeeds, BesideOneThatRunsFlatOutFifteenClockedOnesDropNoFrame) {
  constexpr u64 kFrames = 75;
  const Data stream = encode({.size = {1920, 1080},
                              .channels = {{10}, {10, false, 2, 1}, {10, false, 2, 1}},
                              .reversible = false,
                              .levels = 5,
                              .block = {32, 32},
                              .order = 4,
                              .ratios = {18}});
  const std::string source = looping(stream);
  const std::string rest = decoder_named() + " ! " + kCudaCaps + " ! fakesink name=sink";
  Pipeline flood(source + rest);
  flood.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(eventually([&] { return flood.stat("frames-decoded") > 2000; }));
  const std::string clocked =
      source + " num-buffers=" + std::to_string(kFrames) + rest + " sync=true qos=true max-lateness=20000000";
  for (int i = 0; i < 15; ++i) ASSERT_TRUE(feeds.emplace_back(clocked).set_state(GST_STATE_PAUSED, true));

  const u64 flooded = flood.stat("frames-decoded");
  for (Pipeline& feed : feeds) feed.set_state(GST_STATE_PLAYING);
  for (Pipeline& feed : feeds) {
    EXPECT_EQ(feed.wait_for_end().error, "");
    EXPECT_EQ(feed.stat("frames-decoded"), kFrames);
    GstStructure* stats = nullptr;
    guint64 dropped = kFrames;
    g_object_get(feed.element("sink"), "stats", &stats, nullptr);
    gst_structure_get_uint64(stats, "dropped", &dropped);
    gst_structure_free(stats);
    EXPECT_EQ(dropped, 0U);
  }
  const u64 meanwhile = flood.stat("frames-decoded") - flooded;
  std::printf("%s frames of the flood meanwhile, and %zu threads\n", std::to_string(meanwhile).c_str(),
              count_threads(""));
  EXPECT_GT(meanwhile, 10 * kFrames);
  EXPECT_EQ(count_threads("jp2cuda-watcher"), 1U);
}

ON_BACKENDS(GpuFeeds, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
