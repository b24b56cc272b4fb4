// The colours of the tool's pictures, and what its PNG files say of them.
#include <png.h>

#include <algorithm>

#include "tests/cli/tool_fixture.h"
#include "tests/support/little_cms.h"

namespace jp2cuda::testing {
namespace {

class ToolColor : public ToolTest {
 protected:
  // Returns the pixels of out.png.
  Planes show(const Data& file, const std::string& options = "", bool with_alpha = false) {
    write_file(folder / "in", file);
    EXPECT_EQ(run("--strict " + options + " in out.png"), 0) << err;
    return read_png(folder / "out.png", with_alpha);
  }

  // The chunks of out.png that describe its colours, with a profile decompressed.
  using Chunks = std::map<std::string, Data>;
  Chunks chunks() const {
    const Data file = read_file(folder / "out.png");
    Chunks found;
    for (std::size_t at = 8, size = 0; at < file.size(); at += 12 + size) {
      size = png_get_uint_32(&file[at]);
      found[{&file[at + 4], &file[at + 8]}] = slice(file, at + 8, at + 8 + size);
    }
    for (const char* type : {"IHDR", "IDAT", "IEND"}) found.erase(type);
    if (found.contains("iCCP")) found["iCCP"] = embedded_profile();
    return found;
  }

  Data embedded_profile() const {
    std::FILE* file = std::fopen((folder / "out.png").c_str(), "rb");
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_read_info(png, info);
    png_charp name = nullptr;
    png_bytep bytes = nullptr;
    png_uint_32 size = 0;
    int method = 0;
    png_get_iCCP(png, info, &name, &method, &bytes, &size);
    Data profile(bytes, bytes + size);
    png_destroy_read_struct(&png, &info, nullptr);
    std::fclose(file);
    return profile;
  }

  const Chunks srgb{{"sRGB", {PNG_sRGB_INTENT_RELATIVE}}};
};

TEST_P(ToolColor, EveryReportedPictureIsShownAsItShouldBe) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  std::size_t compared = 0;
  for (Row row : read_table(data_path("reported/manifest.tsv"))) {
    const std::string& name = row["file"];
    if (row["shown"].empty()) continue;
    SCOPED_TRACE(name);
    Data file = read_file(data_path("reported/" + name));
    std::string options = name == "ybr_full_444.j2k" ? "--color-space ycbcr --range full --matrix bt601" : "";
    if (name.starts_with(
            "ffmpeg")) {  // a video, whose first frame is taken out, and is shown with its own curve
      const Data signature = number(12, 4) + text("jP  ");
      file.erase(file.begin(), std::search(file.begin(), file.end(), signature.begin(), signature.end()));
      options = "--index 0 --range limited --matrix bt709 --color-management false";
    }
    EXPECT_TRUE(matches(show(file, options, true), read_png(data_path("reported/" + row["shown"]), true), 1));
    EXPECT_EQ(has(err, "warning: 3 of the 4 components") && has(err, "set components"),
              name.starts_with("rgbi"))
        << err;
    ++compared;
  }
  EXPECT_EQ(compared, 29U);
}

TEST_P(ToolColor, ConformanceFilesWithProfilesMatchLittleCms) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  for (const std::string name : {"file5", "file7", "file8"}) {
    const Data file = read_file(data_path("conformance/jp2/" + name + ".jp2"));
    const Image image = value_of(Image::open(file));
    EXPECT_TRUE(matches(
        show(file, "--reduce 3"),
        shown_by_little_cms(image.header().icc_profile, decode_with_reference(file, {.reduce = 3}).value(),
                            image.header().channels[0].depth),
        2))
        << name;
    EXPECT_EQ(err, "");
    EXPECT_EQ(chunks(), srgb);
  }
}

TEST_P(ToolColor, WithManagementOffThePngFileGetsTheProfile) {
  const Data profile = rgb_profile(1.8);
  const Data file = jp2_file(encode({}), profile_box(profile));
  EXPECT_TRUE(matches(show(file, "--color-management false"), picture_of({})));
  EXPECT_EQ(chunks(), (Chunks{{"iCCP", profile}}));
  EXPECT_EQ(err, "");
  EXPECT_EQ(run("--color-management=OFF in out.pnm"), 0);
  EXPECT_TRUE(has(err, "warning: the ICC profile is not applied")) << err;

  const Data gray = gray_profile(1.8);
  const Recipe two{.channels = {{8}, {8}}};
  const Planes planes = picture_of(two);
  EXPECT_TRUE(matches(
      show(jp2_file(encode(two), profile_box(gray)), "--color-management false --components 0,1", true),
      {planes[0], planes[0], planes[0], planes[1]}));
  EXPECT_EQ(chunks(), (Chunks{{"iCCP", gray}}));
}

TEST_P(ToolColor, APngFileSaysOnlyWhatIsTrueOfItsColours) {
  const Data stream = encode({});
  const Data pq = jp2_file(stream, box("colr", {5, 0, 0, 0, 9, 0, 16, 0, 0, 0x80}));
  const std::string off = "--color-management false";
  for (const auto& [file, options, expected] :
       {std::tuple<Data, std::string, Chunks>(stream, "", srgb),
        {stream, "--color-space xyz", srgb},
        {stream, "--color-space xyz " + off, {{"cICP", {10, 17, 0, 1}}}},
        {stream, "--color-space ycbcr --range limited --matrix bt2020", srgb},
        {pq, "", srgb},
        {pq, off, {{"cICP", {9, 16, 0, 1}}}},
        {jp2_file(stream, colr(14)), "", srgb},
        {jp2_file(stream, colr(14)), off, {}}}) {
    const bool unchanged = matches(show(file, options), picture_of({}));
    EXPECT_EQ(unchanged, options.ends_with(off) || (file == stream && options.empty())) << options;
    EXPECT_EQ(chunks(), expected) << options;
  }
  EXPECT_TRUE(
      matches(show(jp2_file(stream, box("colr", {5, 0, 0, 0, 1, 0, 9, 0, 0, 0x80}))), picture_of({})));
  EXPECT_TRUE(has(err, "warning: the colours are not converted") && has(err, "transfer")) << err;
  EXPECT_EQ(chunks(), (Chunks{{"cICP", {1, 9, 0, 1}}}));
}

TEST_P(ToolColor, APngFileStatesTheTrueDepth) {
  for (const auto& [channels, bits] : {std::pair<std::vector<Channel>, Data>({{12}}, {12}),
                                       {{{1}}, {1}},
                                       {{{5}, {6}, {5}}, {5, 6, 5}},
                                       {{{8}, {8}, {8}, {1}}, {8, 8, 8, 1}},
                                       {{{10}, {10, false, 2, 1}, {10, false, 2, 1}}, {10, 10, 10}},
                                       {{{16}}, {}}}) {
    show(encode({.channels = channels}));
    EXPECT_EQ(chunks()["sBIT"], bits);
  }
}

TEST_P(ToolColor, CinemaWhiteIsAdaptedOnRequest) {
  const auto pixel = [](i32 a, i32 b, i32 c) { return Planes{{{1, 1}, {a}}, {{1, 1}, {b}}, {{1, 1}, {c}}}; };
  const Data white = encode({.size = {1, 1}, .channels = {{12}, {12}, {12}}, .levels = 0, .profile = 3},
                            pixel(3794, 3960, 3890));
  EXPECT_TRUE(matches(show(white), pixel(242, 255, 238)));
  EXPECT_TRUE(matches(show(white, "--adapt-cinema-white"), pixel(255, 255, 255)));
}

TEST_P(ToolColor, PngHasStraightAlpha) {
  const Samples alpha{{2, 1}, {51, 255}};
  const Samples straight{{2, 1}, {200, 40}};
  const Data stream =
      encode({.size = {2, 1}, .channels = {{8}, {8}}, .levels = 0}, {{{2, 1}, {40, 40}}, alpha});
  EXPECT_TRUE(matches(show(jp2_file(stream, colr(17) + box("cdef", {0, 1, 0, 1, 0, 2, 0, 0})), "", true),
                      {straight, straight, straight, alpha}));
}

TEST_P(ToolColor, LostBitsAndABrokenProfileGiveWarnings) {
  show(encode({.channels = {{20}}}));
  EXPECT_TRUE(has(err, "16 of each sample's 20 bits")) << err;
  const Data broken = jp2_file(encode({}), profile_box(first_bytes(rgb_profile(1.8), 200)));
  for (const char* options : {"", "--color-management false"}) {
    EXPECT_TRUE(matches(show(broken, options), picture_of({})));
    EXPECT_TRUE(has(err, "warning: the ICC profile is ignored")) << err;
    EXPECT_FALSE(chunks().contains("iCCP"));
  }
}

TEST_P(ToolColor, RangeAndMatrixSayWhatTheSamplesMean) {
  const Planes source = picture_of({});
  Planes expected = source;
  Planes in_srgb = source;
  for (std::size_t i = 0; i < source[0].values.size(); ++i) {
    const double y = (source[0].values[i] - 16) / 219.0;
    const double cb = (source[1].values[i] - 128) / 224.0;
    const double cr = (source[2].values[i] - 128) / 224.0;
    const double rgb[] = {y + 1.5748 * cr, y - 0.187324 * cb - 0.468124 * cr, y + 1.8556 * cb};
    for (int c = 0; c < 3; ++c) {
      const double signal = std::clamp(rgb[c], 0.0, 1.0);
      const double light = std::pow(signal, 2.4);  // BT.1886
      expected[c].values[i] = i32(std::lround(255 * signal));
      in_srgb[c].values[i] = i32(
          std::lround(255 * (light > 0.0031308 ? 1.055 * std::pow(light, 1 / 2.4) - 0.055 : 12.92 * light)));
    }
  }
  const std::string options = "--color-space ycbcr --range limited --matrix bt709";
  EXPECT_TRUE(matches(show(encode({}), options), in_srgb, 1));
  EXPECT_TRUE(matches(show(encode({}), options + " --color-management false"), expected, 1));
  EXPECT_EQ(chunks(), (Chunks{{"cICP", {1, 1, 0, 1}}}));
}

TEST_P(ToolColor, ComponentsChooseTheBands) {
  const Recipe recipe{.channels = std::vector<Channel>(5, {8})};
  const Planes all = picture_of(recipe);
  write_file(folder / "in.j2k", encode(recipe));
  ASSERT_EQ(run("--components 4,0,2 in.j2k out.png"), 0) << err;
  EXPECT_TRUE(matches(read_png(folder / "out.png"), {all[4], all[0], all[2]}));
  EXPECT_EQ(err, "");
  EXPECT_EQ(run("--components 5 in.j2k out.png"), 1);
  EXPECT_TRUE(has(err, "no component 5")) << err;
}

ON_ALL_BACKENDS(ToolColor);

}  // namespace
}  // namespace jp2cuda::testing
