// A large tiled picture is decoded as several batches at once.
#include "core/schedule/frame_queue.h"
#include "tests/support/backends.h"
#include "tests/support/edit.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

class TileGroups : public BackendTest {
 protected:
  // Enough for at least three groups.
  Size tiles() const { return GetParam() == Backend::cuda ? Size{24, 20} : Size{3, 7}; }
  Rect all() const { return {0, 0, 256 * tiles().width, 256 * tiles().height}; }
  Data picture() const { return mosaic(encode(tile), tiles()); }

  // What a decode adds to the counters.
  Stats cost_of_exact(const Data& stream) {
    const Stats before = decoder().stats();
    EXPECT_TRUE(is_exactly(decode(stream), mosaic_region(picture_of(tile), all())));
    const Stats after = decoder().stats();
    return {.launches = after.launches - before.launches,
            .blocks_decoded = after.blocks_decoded - before.blocks_decoded,
            .bytes_uploaded = after.bytes_uploaded - before.bytes_uploaded};
  }

  Recipe tile{.size = {256, 256}, .ht = true};
};

// Otherwise each group would upload the others' bytes, so the picture stays whole.
TEST_P(TileGroups, EachUploadsOnlyItsOwnTilesIfThoseAreInOrder) {
  Dissected shuffled(picture());
  std::swap(shuffled.parts.front(), shuffled.parts.back());
  const Stats whole = cost_of_exact(shuffled.join());
  const Stats grouped = cost_of_exact(picture());
  EXPECT_GE(grouped.launches, 3 * whole.launches);
  EXPECT_EQ(grouped.blocks_decoded, whole.blocks_decoded);
  EXPECT_NEAR(double(grouped.bytes_uploaded) / double(whole.bytes_uploaded), 1, 0.01);
}

TEST_P(TileGroups, ReportTheFirstDamageAndDecodeTheRest) {
  Dissected stream(picture());
  const u32 first = 3 * tiles().width + 1;
  stream.parts.pop_back();
  stream.parts.erase(stream.parts.begin() + first);
  const Decoded decoded = decode(stream.join());
  EXPECT_EQ(decoded.status.code, Code::damaged);
  EXPECT_EQ(decoded.damage, concat("tile ", first, " is missing"));
  const Selection between{.region = Rect{0, 4 * 256, all().width, all().height - 5 * 256}};
  const Header header = value_of(Image::open(picture())).header();
  EXPECT_TRUE(
      matches(crop(decoded.planes, header, between), mosaic_region(picture_of(tile), *between.region)));
}

TEST_P(TileGroups, FailThePictureIfOneFails) {
  Dissected stream(picture());
  stream.parts.back().header = {0xFF, 0x5E, 0, 5, 0, 0, 40};  // RGN, with more bit-planes than fit
  EXPECT_TRUE(
      is_refused(decode(stream.join()).status, Code::unsupported, concat("tile ", stream.parts.size() - 1)));
}

// The groups of rows of odd heights cannot end with their tiles.
TEST_P(TileGroups, CoverAPictureWhoseTilesLieAnywhere) {
  const Recipe recipe{.size = {all().width, all().height},
                      .channels = {{8}, {8}, {8}, {8, false, 2, 2}},
                      .ht = true,
                      .origin = {40, 33},
                      .tile = {300, 251},
                      .tile_origin = {7, 10}};
  EXPECT_TRUE(is_exactly(decode(encode(recipe)), picture_of(recipe)));
}

ON_KERNEL_BACKENDS(TileGroups);

TEST(TileGroupsOnAFullCard, TakeTurns) {
  const Data tile = encode({.size = {256, 256}, .ratios = {200}});
  const Data stream = mosaic(tile, {3, 7});
  const Image image = value_of(Image::open(stream));
  const HostPlanes out(value_of(image.extent()), ChannelLayout{});
  const auto device = std::make_shared<FaultyDevice>();
  device->limit_device_memory(20 << 20);  // the picture alone takes 16.5 MB
  FrameQueue queue(std::make_shared<JobQueue>(Config{.max_threads = 3}, device));
  queue.submit({image, {}, out.destination}, out.destination.layout);
  EXPECT_EQ(queue.receive().value().status.message, "");
  EXPECT_TRUE(
      matches(out.channels(), mosaic_region(decode_with_reference(tile).value(), {0, 0, 3 * 256, 7 * 256})));
}

}  // namespace
}  // namespace jp2cuda::testing
