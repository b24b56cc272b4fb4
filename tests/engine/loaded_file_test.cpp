// A local file that is wanted whole goes up from the pinned memory that it is read into.
#include "core/schedule/frame_queue.h"
#include "tests/support/backends.h"
#include "tests/support/data_files.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

class LoadedFiles : public ::testing::Test {
 protected:
  LoadedFiles() {
    write_file(path, stream);
    device->before_upload = [this](const u8* from) {
      if (from[0] == 0xFF && from[1] == 0x4F) codestreams_sent.push_back(from);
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
  std::vector<const u8*> codestreams_sent;
};

TEST_F(LoadedFiles, AWholePictureGoesUpAsItIsFromMemoryThatIsUsedAgain) {
  const Image image = value_of(Image::open_file(path));
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  for (int i = 0; i < 2; ++i) ASSERT_EQ(decode(queue, image).message, "");
  ASSERT_EQ(codestreams_sent.size(), 2U);
  EXPECT_EQ(codestreams_sent[0], codestreams_sent[1]);
  EXPECT_EQ(device->stalls_on_watcher(), 0U);
}

TEST_F(LoadedFiles, ARegionIsStillReadByRanges) {
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  EXPECT_EQ(decode(queue, value_of(Image::open_file(path)), 990).message, "");
  EXPECT_TRUE(codestreams_sent.empty());
}

TEST_F(LoadedFiles, AFileThatHasShrunkIsAnError) {
  const Image image = value_of(Image::open_file(path));
  std::filesystem::resize_file(path, stream.size() / 2);
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  EXPECT_TRUE(is_refused(decode(queue, image), Code::truncated, "the file shrank"));
}

}  // namespace
}  // namespace jp2cuda::testing
