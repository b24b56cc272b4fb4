// The last wavelet level that also converts and packs, beside the two steps that it stands for.
#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

class Fusion : public BackendTest {
 protected:
  struct Packed {
    Planes planes;
    u64 launches;
  };

  Packed pack(const Data& stream, PixelFormat format, ColorSpace space, const Selection& selection) {
    const Image image = value_of(Image::open(stream));
    Appearance appearance = value_of(image.appearance());
    appearance.space = space;
    const HostPlanes out(value_of(image.extent(selection)),
                         PictureLayout{format, appearance, {YcbcrCoding::Matrix::bt709, false}});
    const u64 before = decoder().stats().launches;
    EXPECT_EQ(decoder().submit({image, selection, out.destination}).message, "");
    EXPECT_EQ(decoder().receive().value().status.message, "");
    EXPECT_TRUE(out.padding_untouched());
    return {out.channels(format_info(format).sample_bytes), decoder().stats().launches - before};
  }

  // Without a colour transform, the same samples go through the pack step. Returns the launches that are
  // saved.
  u64 compare(PixelFormat format, ColorSpace space, const Selection& selection = {}) {
    SCOPED_TRACE(format_info(format).name);
    const Data stream = encode(recipe);
    Recipe plain = recipe;
    plain.reversible = true;
    plain.color_transform = false;
    const Packed fused = pack(stream, format, space, selection);
    const Packed apart = pack(encode(plain, decode(stream).planes), format, space, selection);
    EXPECT_TRUE(
        matches(fused.planes, apart.planes, space == ColorSpace::rgb && format == PixelFormat::bgrx ? 0 : 1));
    return apart.launches - fused.launches;
  }

  Recipe recipe{
      .size = {136, 37}, .channels = std::vector(3, Channel{12}), .color_transform = true, .tile = {64, 24}};
};

TEST_P(Fusion, ALaunchIsSavedAndThePixelsAreTheSame) {
  for (const bool reversible : {true, false}) {
    recipe.reversible = reversible;
    for (const PixelFormat format : {PixelFormat::gbr_12le, PixelFormat::bgrx, PixelFormat::i422_10le}) {
      EXPECT_EQ(compare(format, ColorSpace::xyz), 1U);
    }
    EXPECT_EQ(compare(PixelFormat::y444, ColorSpace::rgb, {.region = Rect{12, 5, 100, 30}}), 1U);
  }
  recipe.channels.assign(3, Channel{8, true});
  EXPECT_EQ(compare(PixelFormat::bgrx, ColorSpace::rgb), 1U);
}

TEST_P(Fusion, BrokenStripsAndSharedChromaRowsKeepThePackStep) {
  EXPECT_EQ(compare(PixelFormat::bgrx, ColorSpace::xyz, {.region = Rect{13, 5, 100, 30}}), 0U);
  EXPECT_EQ(compare(PixelFormat::bgrx, ColorSpace::xyz, {.region = Rect{12, 5, 101, 30}}), 0U);
  EXPECT_EQ(compare(PixelFormat::nv12, ColorSpace::rgb), 0U);
  recipe.tile.width = 62;
  EXPECT_EQ(compare(PixelFormat::bgrx, ColorSpace::xyz), 0U);
}

ON_KERNEL_BACKENDS(Fusion);

}  // namespace
}  // namespace jp2cuda::testing
