// Files that come from a reader of ranges: the same results as from memory, for no more bytes than are
// needed.
#include "tests/io/reading_test.h"
#include "tests/support/data_files.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

void expect_same_as_from_memory(const Data& file, std::optional<u32> choice = std::nullopt) {
  const ByteSource reader(std::make_shared<LoggingReader>(file));
  EXPECT_EQ(describe(open_source(reader, choice)), describe(open_source(ByteSource(file), choice)));
}

class ReaderCorpus : public ::testing::Test {
 protected:
  void SetUp() override { require_data(); }
};

TEST_F(ReaderCorpus, EveryFileOpensAsItDoesFromMemory) {
  u32 opened = 0;
  for (const char* folder : {"conformance", "real", "quirks", "reported", "stress"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(data_path(folder))) {
      if (!entry.path().extension().string().starts_with(".j")) continue;
      SCOPED_TRACE(entry.path());
      const Data file = read_file(entry.path());
      expect_same_as_from_memory(file);
      expect_same_as_from_memory(file, 1);
      opened += Image::open(file).ok();
    }
  }
  EXPECT_GE(opened, 160U);
}

TEST(Reader, MutatedFilesOpenAsTheyDoFromMemory) {
  const std::vector<Data> seeds = varied_files();
  std::mt19937 random(1);
  u32 opened = 0;
  for (u32 i = 0; i < 20000 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Data file = mutate(seeds[i % seeds.size()], random);
    expect_same_as_from_memory(file, i % 3 == 0 ? std::optional(pick(random, 0, 2)) : std::nullopt);
    opened += Image::open(file).ok();
  }
  EXPECT_GT(opened, 5000U);
}

TEST(FurtherPictures, AreWhatOpeningEachByItselfGives) {
  const std::vector<Data> seeds = varied_files();
  std::mt19937 random(2);
  u32 compared = 0;
  for (u32 i = 0; i < 6000 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Data& seed = seeds[i % seeds.size()];
    Data file = i < 2 * seeds.size() ? seed : mutate(seed, random);
    if (i / seeds.size() % 2 == 1) file = std::move(file) + seeds[random() % seeds.size()];
    const Result<Image> first = Image::open_picture(file, 0);
    for (u32 index = 0; first.ok() && index <= first->picture_count(); ++index) {
      const Result<Image> alone = Image::open_picture(file, index);
      if (!alone.ok() && alone.status().message.ends_with("shorter than its header")) continue;
      EXPECT_EQ(describe(first->picture(index)), describe(alone));
      compared += index > 0 && alone.ok();
    }
  }
  EXPECT_GT(compared, 500U);
}

TEST(FurtherPictures, EachTakesAFewReadsHoweverManyThereAre) {
  constexpr u32 kCount = 2000;
  const Data stream = encode({.size = {16, 16}});
  Data jpx = jp2_file(stream, {}, {}, "jpx ");
  Data joined = stream;
  for (u32 i = 1; i < kCount; ++i) {
    jpx = std::move(jpx) + box("asoc", box("xml ", text("<frame/>"))) + box("jp2c", stream);
    joined = std::move(joined) + stream;
  }
  for (const Data& file : {jpx, joined}) {
    const auto reader = std::make_shared<LoggingReader>(file);
    Image image = value_of(value_of(Image::open_ranges(reader)).picture(1));
    for (const u32 index : {2U, kCount / 2, kCount - 1}) {
      reader->log.clear();
      image = value_of(image.picture(index));
      EXPECT_LE(reader->log.size(), 8U);
      EXPECT_LE(image.header().xml.size(), 64U);
      EXPECT_EQ(image.codestream_range(), value_of(Image::open_picture(file, index)).codestream_range());
    }
  }
}

TEST(Reader, MarkersAreFoundAcrossTheEdgesOfBoundedWindows) {
  Dissected stream(encode({.tile = {32, 32}}));
  for (std::size_t shift = 0; shift < 300; ++shift) {
    stream.parts[0].body = Data(ByteWindow::kSearchReadAhead * 2 - shift, 0x11);
    stream.parts[0].false_length = 99;
    const Data file = stream.join() + Data(ByteWindow::kSearchReadAhead - shift) + jp2_file(encode({}));
    const auto reader = std::make_shared<LoggingReader>(file);
    const Image image = value_of(open_source(ByteSource(reader)));
    for (const ByteRange& range : reader->log) ASSERT_LE(range.length, ByteWindow::kSearchReadAhead);
    EXPECT_EQ(image.picture_count(), 2U);
    const Codestream& codestream = image.source().codestream;
    EXPECT_EQ(codestream.read_tile(0, codestream.source()).parts.at(0).body.size(),
              stream.parts[0].body.size());
  }
}

TEST(Reader, ARangeWhoseStartIsHeldIsReadOnceAndIntoOneRun) {
  const Data file = encode({});
  const auto reader = std::make_shared<LoggingReader>(file);
  const ByteSource source = ByteSource(reader).for_work();
  const ByteRange header{10, 20};
  const ByteRange whole{10, 90};
  source.prefetch({&header, 1});
  source.prefetch({&whole, 1});
  const SharedBytes first = source.read(whole);
  EXPECT_TRUE(std::ranges::equal(first.bytes, slice(file, 10, 100)));
  EXPECT_EQ(source.read(whole).bytes.data(), first.bytes.data());
  ASSERT_EQ(reader->log.size(), 2U);
  EXPECT_EQ(reader->log.back().length, 70U);
}

TEST(Reader, MemoryIsNotCopied) {
  const Data file = jp2_file(encode({}));
  const Image image = value_of(Image::open(file));
  const Codestream& codestream = image.source().codestream;
  const TilePart part = codestream.read_tile(0, codestream.source()).parts.at(0);
  EXPECT_TRUE(codestream.in_memory());
  EXPECT_EQ(codestream.main_header().data(), &file[codestream.range().offset]);
  EXPECT_EQ(part.body.data(), &file[part.body_offset]);
  EXPECT_FALSE(part.owner);
}

class ReaderDecoding : public ReadingTest {
 protected:
  const Recipe recipe{.size = {128, 96}, .tile = {64, 64}, .tile_parts_by = 'R'};
  const Data file = jp2_file(encode(recipe), colr(16), box("xml ", Data(999, 'x')));
  const std::shared_ptr<LoggingReader> reader =
      std::make_shared<LoggingReader>(file, RangeReader::Traits{.is_local = true});
};

TEST_P(ReaderDecoding, EveryKindOfStreamGivesTheSameSamples) {
  for (const Data& stream : varied_streams()) expect_same_samples(stream, stream);
}

TEST_P(ReaderDecoding, AShortReadIsFollowedUp) {
  reader->answer = [](const ByteRange& range) { return std::min<std::size_t>(range.length, 7); };
  EXPECT_TRUE(is_exactly(decode_image(value_of(open_source(ByteSource(reader)))), picture_of(recipe)));
}

TEST_P(ReaderDecoding, AReaderThatBreaksAtAnyPointGivesAnErrorWithItsCause) {
  const auto outcome = [&] {
    reader->log.clear();
    const Result<Image> image = open_source(ByteSource(reader));
    return image.ok() ? decode_image(*image, {.reduce = 1}).status : image.status();
  };
  ASSERT_EQ(outcome().message, "");
  const std::size_t reads = reader->log.size();
  for (std::size_t failing = 1; failing <= reads; ++failing) {
    const auto fail_with = [&](const Result<std::size_t>& result) {
      reader->answer = [&, result](const ByteRange& range) {
        return reader->log.size() >= failing ? result : Result<std::size_t>(range.length);
      };
      return outcome();
    };
    EXPECT_TRUE(is_refused(fail_with(Status{Code::invalid, "link\x1B down"}), Code::invalid, ": link? down"));
    EXPECT_TRUE(is_refused(fail_with(0), Code::truncated, "the reader has no data at byte"));
    EXPECT_TRUE(is_refused(fail_with(1 << 30), Code::bad_request, "the reader claims"));
  }
}

ON_ALL_BACKENDS(ReaderDecoding);

}  // namespace
}  // namespace jp2cuda::testing
