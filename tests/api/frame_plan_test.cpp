// Fields and stripes come together as the picture that they were cut from, in every layout.
#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

using Parts = FramePlan::Parts;
using Rounding = FramePlan::Rounding;

Samples rows_of(const Samples& whole, u32 begin, u32 end, u32 step) {
  Samples part{{whole.size.width, 0}, {}};
  for (u32 y = begin; y < std::min(end, whole.size.height); y += step, ++part.size.height) {
    for (u32 x = 0; x < whole.size.width; ++x) part.values.push_back(whole.at(x, y));
  }
  return part;
}

Image image_of(const Recipe& recipe, const Planes& picture) {
  const auto data = std::make_shared<Data>(encode(recipe, picture));
  return value_of(Image::open(*data, data));
}

std::vector<Image> fields_of(const Recipe& frame) {
  std::vector<Image> fields;
  for (u32 parity = 0; parity < 2; ++parity) {
    Planes planes;
    for (const Samples& plane : picture_of(frame)) planes.push_back(rows_of(plane, parity, UINT32_MAX, 2));
    Recipe field = frame;
    field.size = planes[0].size;
    fields.push_back(image_of(field, planes));
  }
  return fields;
}

std::vector<Image> stripes_of(const Recipe& frame, const std::vector<u32>& edges) {
  const Planes whole = picture_of(frame);
  std::vector<Image> stripes;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    Planes planes;
    for (std::size_t c = 0; c < whole.size(); ++c) {
      const u32 step = frame.channels[c].step_y;
      planes.push_back(rows_of(whole[c], ceil_div(edges[i - 1], step), ceil_div(edges[i], step), 1));
    }
    Recipe stripe = frame;
    stripe.size = planes[0].size;
    stripe.origin = {0, edges[i - 1]};
    stripes.push_back(image_of(stripe, planes));
  }
  return stripes;
}

class FrameParts : public BackendTest {
 protected:
  Planes assemble(const FramePlan& plan, const Layout& layout) {
    const HostPlanes out(value_of(plan.extent()), layout);
    for (Request& request : value_of(plan.requests(out.destination))) {
      EXPECT_EQ(decoder().submit(std::move(request)).message, "");
    }
    while (const std::optional<Frame> frame = decoder().receive()) EXPECT_EQ(frame->status.message, "");
    EXPECT_TRUE(out.padding_untouched());
    return out.channels(1);
  }

  const ArrayLayout planar{.bands = {{0}, {1}, {2}}, .interleaved = false};
  const PictureLayout i420{PixelFormat::i420, {.space = ColorSpace::ycbcr, .ycbcr = {}, .colors = {0, 1, 2}}};
  const Recipe full{.size = {40, 37}, .levels = 1};
  const Recipe halved{.size = {40, 36}, .channels = {{8}, {8, false, 2, 2}, {8, false, 2, 2}}, .levels = 1};
};

TEST_P(FrameParts, FieldsAreWoven) {
  const FramePlan odd = value_of(FramePlan::of(fields_of(full), Parts::fields));
  EXPECT_TRUE(matches(assemble(odd, ChannelLayout{1}), picture_of(full)));
  EXPECT_TRUE(matches(assemble(odd, planar), picture_of(full)));
  const FramePlan even = value_of(FramePlan::of(fields_of(halved), Parts::fields));
  EXPECT_TRUE(matches(assemble(even, ChannelLayout{1}), picture_of(halved)));
  EXPECT_TRUE(matches(assemble(even, i420), picture_of(halved)));
}

TEST_P(FrameParts, StripesMayStartOnOddRows) {
  const FramePlan plan = value_of(FramePlan::of(stripes_of(full, {0, 11, 24, 37}), Parts::stripes));
  EXPECT_TRUE(matches(assemble(plan, planar), picture_of(full)));
  const FramePlan subsampled = value_of(FramePlan::of(stripes_of(halved, {0, 11, 24, 36}), Parts::stripes));
  EXPECT_TRUE(matches(assemble(subsampled, ChannelLayout{1}), picture_of(halved)));
  EXPECT_TRUE(matches(assemble(subsampled, i420), picture_of(halved)));
}

TEST_P(FrameParts, ARegionIsOfTheWholeFrame) {
  const Planes whole = picture_of(full);
  const Header header = image_of(full, whole).header();
  const Selection asked{.region = Rect{3, 13, 20, 15}};
  const auto region = [&](std::vector<Image> images, Parts parts, Rounding rounding) {
    return assemble(value_of(FramePlan::of(std::move(images), parts, asked, rounding)), planar);
  };
  EXPECT_TRUE(matches(region(stripes_of(full, {0, 11, 24, 37}), Parts::stripes, Rounding::as_image),
                      crop(whole, header, asked)));
  EXPECT_TRUE(matches(region(fields_of(full), Parts::fields, Rounding::keep_size),
                      crop(whole, header, {.region = Rect{3, 12, 20, 15}})));
  EXPECT_TRUE(matches(region(fields_of(full), Parts::fields, Rounding::as_image),
                      crop(whole, header, {.region = Rect{3, 12, 20, 16}})));
}

ON_BACKENDS(FrameParts, Backend::emulated, Backend::cuda, Backend::cpu);

TEST(FrameRegions, RoundAsAnImagesDoOrKeepTheirSize) {
  const Recipe recipe{.channels = {{8}, {8, false, 2, 2}}, .origin = {3, 5}};
  const Image image = image_of(recipe, picture_of(recipe));
  for (u32 at = 0; at <= 48 - 9; ++at) {
    const Selection selection{.reduce = 2, .region = Rect{at, at, 10, 9}};
    const Extent extent = value_of(value_of(FramePlan::of({image}, Parts::stripes, selection)).extent());
    EXPECT_EQ(extent.picture, value_of(image.extent(selection)).picture) << at;
    EXPECT_EQ(extent.channels, value_of(image.extent(selection)).channels) << at;
    EXPECT_EQ(value_of(FramePlan::of({image}, Parts::stripes, selection, Rounding::keep_size)).size(),
              (Size{3, 3}));
  }
}

TEST(FrameRegions, WhatMakesNoFrameIsRefused) {
  const auto image = [](const Recipe& recipe) { return image_of(recipe, picture_of(recipe)); };
  const Image plain = image({});
  const auto refuses = [](const Result<FramePlan>& plan, const std::string& naming) {
    return is_refused(plan.status(), Code::bad_request, naming);
  };
  EXPECT_TRUE(refuses(FramePlan::of({}, Parts::stripes), "0 stripes"));
  EXPECT_TRUE(refuses(FramePlan::of({plain}, Parts::fields), "1 fields"));
  EXPECT_TRUE(refuses(FramePlan::of({plain, plain}, Parts::stripes), "do not join"));
  EXPECT_TRUE(refuses(FramePlan::of({plain, image({.size = {64, 46}})}, Parts::fields), "fields differ"));
  EXPECT_TRUE(refuses(FramePlan::of({plain}, Parts::stripes, {.reduce = 99}), "cannot drop 99"));
  EXPECT_TRUE(refuses(FramePlan::of({plain}, Parts::stripes, {.region = Rect{64, 0, 8, 8}}), "holds none"));
  EXPECT_TRUE(refuses(FramePlan::of({plain}, Parts::stripes, {.reduce = 2, .region = Rect{1, 1, 2, 2}}),
                      "no pixel is left"));
}

}  // namespace
}  // namespace jp2cuda::testing
