// A large still of which little is wanted is read by ranges. Anything else is pushed.
#include <atomic>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

class Pulling : public ElementTest {
 protected:
  std::unique_ptr<Pipeline> make_reading(const Data& file, const std::string& rest) {
    auto pipeline = make("filesrc name=file location=" + save(file) + " ! " + rest + kSink);
    bytes_read = 0;
    pipeline->watch("file", "src",
                    [this](GstPad*, GstBuffer* buffer) { bytes_read += gst_buffer_get_size(buffer); });
    return pipeline;
  }

  const Recipe tile{.size = {256, 256}, .order = 2, .plt = true};
  const Data scene = jp2_file(with_tlm(Dissected(mosaic(encode(tile), {8, 6}))).join(), colr(16));
  std::atomic<std::size_t> bytes_read = 0;
};

TEST_P(Pulling, EachRegionOfAPanReadsOnlyItsOwnTiles) {
  const auto pipeline = make_reading(scene, "jp2cudadec name=dec region=<300,300,100,80>");
  ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
  pipeline->set("dec", "region", "<1500,1200,100,80>");
  ASSERT_TRUE(pipeline->seek(0));
  EXPECT_TRUE(shows(finish(*pipeline), {mosaic_region(picture_of(tile), {300, 300, 100, 80}),
                                        mosaic_region(picture_of(tile), {1500, 1200, 100, 80})}));
  EXPECT_GT(bytes_read, 0U);
  EXPECT_LT(bytes_read, scene.size() / 8);

  ASSERT_TRUE(pipeline->set_state(GST_STATE_READY));
  EXPECT_TRUE(shows(finish(*pipeline), {mosaic_region(picture_of(tile), {1500, 1200, 100, 80})}));
}

TEST_P(Pulling, AnOverviewReadsItsShareUnlessUpstreamCanOnlyPush) {
  const Planes expected = decode_with_reference(scene, {.reduce = 2}).value();
  EXPECT_TRUE(shows(finish(*make_reading(scene, "jp2cudadec reduce=2")), {expected}));
  EXPECT_LT(bytes_read, scene.size() / 4);
  EXPECT_TRUE(shows(finish(*make_reading(scene, "queue ! jp2cudadec reduce=2")), {expected}));
  EXPECT_EQ(bytes_read, scene.size());
}

TEST_P(Pulling, EveryPictureOfAStreamIsStillShown) {
  const Planes corner = mosaic_region(picture_of(tile), {0, 0, 32, 32});
  EXPECT_TRUE(shows(finish(*make_reading(scene + scene, "jp2cudadec region=<0,0,32,32>")), {corner, corner}));
}

ON_ALL_BACKENDS(Pulling);

}  // namespace
}  // namespace jp2cuda::testing
