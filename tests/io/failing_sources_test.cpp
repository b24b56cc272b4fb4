// Readers that throw, and files that change while they are open.
#include <sys/stat.h>

#include "tests/io/reading_test.h"
#include "tests/support/data_files.h"

namespace jp2cuda::testing {
namespace {

namespace fs = std::filesystem;

class FailingSources : public ReadingTest {
 protected:
  // Long enough to be read by ranges, and old enough for a write to show on any clock.
  Image write_and_open() {
    write_file(path, file);
    fs::last_write_time(path, long_ago);
    return value_of(Image::open_file(path));
  }

  Data changed() const {
    Data other = file;
    other[other.size() - 9] ^= 1;
    return other;
  }

  const Recipe recipe{};
  const Data file = jp2_file(encode(recipe), {}, box("free", Data(200 << 10)));
  const TemporaryFolder folder;
  const std::string path = folder / "scene.jp2";
  const fs::file_time_type long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
};

TEST_P(FailingSources, AReadersOwnExceptionIsAFailedReadAndIsNotTriedAgain) {
  const std::pair<std::function<Result<std::size_t>()>, const char*> faults[] = {
      {[]() -> std::size_t { throw std::runtime_error("link\x1B down"); }, "link? down"},
      {[]() -> std::size_t { throw std::bad_alloc(); }, "bad_alloc"},
      {[]() -> std::size_t { throw 7; }, "unknown type"},
      {[] {
         return Status{Code::out_of_memory, "no buffer"};
       },
       "no buffer"},
      {[] {
         return Status{Code::damaged, "bad checksum"};
       },
       "bad checksum"}};
  for (const bool is_local : {false, true}) {
    for (const auto& [fault, text] : faults) {
      const auto reader = std::make_shared<LoggingReader>(file, RangeReader::Traits{.is_local = is_local});
      const Image image = value_of(Image::open_ranges(reader));
      reader->log.clear();
      reader->answer = [call = fault](const ByteRange&) { return call(); };
      EXPECT_TRUE(is_refused(decode_image(image).status, Code::read_failed, text));
      EXPECT_EQ(reader->log.size(), 1U);
      EXPECT_TRUE(is_refused(Image::open_ranges(reader).status(), Code::read_failed, text));
    }
  }
}

TEST_P(FailingSources, AFileThatIsRewrittenAtTheSameLengthIsNotDecoded) {
  const Image image = write_and_open();
  ASSERT_TRUE(is_exactly(decode_image(image), picture_of(recipe)));
  write_file(path, changed());
  EXPECT_TRUE(is_refused(decode_image(image).status, Code::read_failed, "scene.jp2 has been rewritten"));
}

TEST_P(FailingSources, NorIsOneWhoseTimeIsThenSetBack) {
  const Image image = write_and_open();
  const auto change_time = [&] {
    struct stat facts {};
    EXPECT_EQ(stat(path.c_str(), &facts), 0);
    return std::pair(facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  };
  for (const auto opened = change_time(); change_time() == opened;) write_file(path, changed());
  fs::last_write_time(path, long_ago);
  EXPECT_TRUE(is_refused(decode_image(image).status, Code::read_failed, "has been rewritten"));
}

TEST_P(FailingSources, AnOpenFileMayBeRenamedReplacedRemovedOrGivenAnotherMode) {
  const std::function<void()> changes[] = {[&] { fs::rename(path, folder / "moved"); },
                                           [&] { fs::remove(path); },
                                           [&] {
                                             write_file(folder / "new", changed());
                                             fs::rename(folder / "new", path);
                                           },
                                           [&] { fs::permissions(path, fs::perms::owner_all); }};
  for (const auto& change : changes) {
    const Image image = write_and_open();
    change();
    EXPECT_TRUE(is_exactly(decode_image(image), picture_of(recipe)));
  }
}

ON_ALL_BACKENDS(FailingSources);

TEST(ForeignExceptions, OnlyAWantOfMemoryOrOfThreadsIsOutOfMemory) {
  const auto code_of = [](const auto& exception) { return status_of([&] { throw exception; }).code; };
  const auto system_error = [](std::errc cause) { return std::system_error(std::make_error_code(cause)); };
  EXPECT_EQ(code_of(std::bad_alloc()), Code::out_of_memory);
  EXPECT_EQ(code_of(system_error(std::errc::resource_unavailable_try_again)), Code::out_of_memory);
  EXPECT_EQ(code_of(system_error(std::errc::no_such_file_or_directory)), Code::read_failed);
  EXPECT_EQ(code_of(std::out_of_range("at")), Code::invalid);
}

}  // namespace
}  // namespace jp2cuda::testing
