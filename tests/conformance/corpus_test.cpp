// Other people's files: the conformance suite, real pictures, and files that have broken other decoders.
#include "tests/support/backends.h"
#include "tests/support/data_files.h"

namespace jp2cuda::testing {
namespace {

class Corpus : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (!IsSkipped()) require_data();
  }

  // With no GPU, an HT stream is either right or refused by name.
  bool may_refuse(const Data& file, const Decoded& decoded) const {
    return GetParam() == Backend::cpu &&
           value_of(Image::open(file)).header().coder != Header::Coder::classic &&
           is_refused(decoded.status, Code::unsupported, "OpenJPEG cannot decode");
  }

  // Returns how many of the folder's files there are.
  std::size_t check_codestreams(const std::string& folder) {
    std::map<std::string, std::vector<Row>> files;
    for (const Row& row : read_table(data_path("conformance/manifest.tsv"))) {
      if (row.at("file").starts_with(folder)) files[row.at("file")].push_back(row);
    }
    for (const auto& [name, rows] : files) {
      SCOPED_TRACE(name);
      const Data file = read_file(data_path("conformance/" + name));
      const Decoded decoded = decode(file, {.reduce = u32(std::stoul(rows[0].at("reduce")))});
      if (may_refuse(file, decoded)) continue;
      EXPECT_EQ(decoded.status.message + decoded.damage, "");
      if (!decoded.status.ok()) continue;
      for (const Row& row : rows) check_component(decoded.planes.at(std::stoul(row.at("component"))), row);
    }
    return files.size();
  }

  static void check_component(const Samples& samples, const Row& row) {
    const Samples reference = read_pgx(data_path("conformance/" + row.at("reference")));
    ASSERT_EQ(samples.size, reference.size);
    const Difference error = difference(samples, reference);
    EXPECT_LE(error.peak, std::stol(row.at("peak"))) << "component " << row.at("component");
    EXPECT_LE(error.mean_square, std::stod(row.at("mse"))) << "component " << row.at("component");
  }

  void check_against_openjpeg(const std::string& name) {
    SCOPED_TRACE(name);
    const Data file = read_file(data_path(name));
    EXPECT_TRUE(is_exactly(decode(file), decode_with_reference(file).value(),
                           rounding_tolerance(value_of(Image::open(file)).header())));
  }
};

TEST_P(Corpus, ClassicConformanceCodestreamsAreWithinTolerance) {
  EXPECT_EQ(check_codestreams("part1/"), 23U);
}

TEST_P(Corpus, HtConformanceCodestreamsAreWithinTolerance) { EXPECT_EQ(check_codestreams("ht/"), 30U); }

TEST_P(Corpus, ConformanceJp2FilesMatchOpenJpeg) {
  for (int i = 1; i <= 9; ++i) check_against_openjpeg("conformance/jp2/file" + std::to_string(i) + ".jp2");
}

TEST_P(Corpus, ConformanceJp2FilesShowTheirReferenceColours) {
  for (const std::string name : {"file2", "file3", "file9"}) {
    const Data file = read_file(data_path("conformance/jp2/" + name + ".jp2"));
    const Image image = value_of(Image::open(file));
    const HostPlanes out(value_of(image.extent()),
                         PictureLayout{PixelFormat::rgbp, value_of(image.appearance()), {}});
    ASSERT_TRUE(decoder().submit({image, {}, out.destination}).ok());
    ASSERT_TRUE(decoder().receive().value().status.ok());
    EXPECT_TRUE(
        matches(out.channels(1), read_png(data_path("conformance/reference/" + name + "-rgb.png")), 4))
        << name;
  }
}

TEST_P(Corpus, RealPicturesMatchOpenJpeg) {
  std::size_t pictures = 0;
  for (const Row& row : read_table(data_path("real/manifest.tsv"))) {
    if (row.at("file").starts_with("video/")) continue;
    check_against_openjpeg("real/" + row.at("file"));
    ++pictures;
  }
  EXPECT_EQ(pictures, 55U);
}

TEST_P(Corpus, QuirksGiveTheirExpectedSamples) {
  const std::vector<Row> rows = read_table(data_path("quirks/manifest.tsv"));
  EXPECT_EQ(rows.size(), 16U);
  for (const Row& row : rows) {
    const std::string& name = row.at("file");
    if (name == "two_fields.j2k") continue;  // weaving is the element's job, and is tested there
    Planes expected;
    for (const std::string& plane : split(row.at("expected"), ',')) {
      expected.push_back(read_pgx(data_path("quirks/" + plane)));
    }
    const Decoded decoded = decode(read_file(data_path("quirks/" + name)));
    EXPECT_EQ(decoded.status.message, "") << name;
    EXPECT_EQ(decoded.damage.empty(), name != "truncated_tilepart.j2k") << name << ": " << decoded.damage;
    EXPECT_TRUE(matches(decoded.planes, expected)) << name;
  }
}

ON_ALL_BACKENDS(Corpus);

}  // namespace
}  // namespace jp2cuda::testing
