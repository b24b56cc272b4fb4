// A local file that is wanted whole goes up from the pinned memory that it is read into.
#include "core/io/file_reader.h"
#include "core/schedule/frame_queue.h"
#include "tests/support/backends.h"
#include "tests/support/data_files.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

class WholeFiles : public ::testing::Test {
 protected:
  WholeFiles() {
    write_file(path, stream);
    device->before_upload = [this](const u8* from) {
      const std::lock_guard lock(mutex);
      if (from[0] == 0xFF && from[1] == (marker::kSot & 0xFF)) codestreams_sent.push_back(from);
    };
  }

  Status decode(FrameQueue& queue, const Image& image, u32 rows = 1000) {
    const Selection selection{.region = Rect{0, 0, 1100, rows}};
    const HostPlanes out(value_of(image.extent(selection)), ChannelLayout{});
    queue.submit({image, selection, out.destination}, out.destination.layout);
    const Status status = queue.receive().value().status;
    EXPECT_TRUE(!status.ok() || matches(out.channels(), crop(picture_of(recipe), image.header(), selection)));
    return status;
  }

  // Too large to share a batch, or to be read as it is opened.
  const Recipe recipe{.size = {1100, 1000}, .channels = {{4}}, .ht = true, .levels = 1, .tile = {512, 512}};
  const Data stream = encode(recipe);
  const TemporaryFolder folder;
  const std::string path = folder / "in.j2c";
  const std::shared_ptr<FaultyDevice> device = std::make_shared<FaultyDevice>();
  std::mutex mutex;
  std::vector<const u8*> codestreams_sent;
};

TEST_F(WholeFiles, AWholePictureGoesUpAsItIsFromMemoryThatIsUsedAgain) {
  const Image image = value_of(Image::open_file(path));
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  for (int i = 0; i < 2; ++i) ASSERT_EQ(decode(queue, image).message, "");
  ASSERT_EQ(codestreams_sent.size(), 2U);
  EXPECT_EQ(codestreams_sent[0], codestreams_sent[1]);
  EXPECT_EQ(device->stalls_on_watcher(), 0U);
}

TEST_F(WholeFiles, ThoseOfABatchGoUpAsTheyAreToo) {
  const Recipe slice{.size = {400, 400}, .channels = {{16}}, .ht = true, .levels = 1};
  write_file(path, encode(slice));
  ASSERT_GT(std::filesystem::file_size(path), kMaxReadWhole);
  const Image image = value_of(Image::open_file(path));
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  std::deque<HostPlanes> outputs;
  for (int i = 0; i < 8; ++i) {
    const Destination& destination =
        outputs.emplace_back(value_of(image.extent({})), ChannelLayout{}).destination;
    queue.submit({image, {}, destination}, destination.layout);
  }
  for (const HostPlanes& out : outputs) {
    EXPECT_EQ(queue.receive().value().status.message, "");
    EXPECT_TRUE(matches(out.channels(), picture_of(slice)));
  }
  EXPECT_EQ(codestreams_sent.size(), outputs.size());
}

TEST_F(WholeFiles, ARegionIsStillReadByRanges) {
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  EXPECT_EQ(decode(queue, value_of(Image::open_file(path)), 990).message, "");
  EXPECT_TRUE(codestreams_sent.empty());
}

TEST_F(WholeFiles, AFileThatHasShrunkIsAnError) {
  const Image image = value_of(Image::open_file(path));
  std::filesystem::resize_file(path, stream.size() / 2);
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  EXPECT_TRUE(is_refused(decode(queue, image), Code::truncated, "the file shrank"));
}

}  // namespace
}  // namespace jp2cuda::testing
