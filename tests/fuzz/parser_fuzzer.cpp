// Boxes, markers, packets and planning, with no device, and so at sizes that would be too slow to decode.
#include "core/plan/frame_plan.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace jp2cuda;
  const Result<Image> image = Image::open({data, size});
  if (!image.ok()) return 0;
  const u32 last = data[size - 1];
  const Selection selection{last % 4 / 3, last / 4 % 3, Rect{last / 16, last / 32, 1000, 1000}};
  const Result<Appearance> appearance = image->appearance();
  try {
    const Area area = image->source().selected_area(selection);
    if (image->source().sample_count(area) > 1 << 22) return 0;
    const Layout layout = last % 2 && appearance.ok()
                              ? Layout(PictureLayout{PixelFormat::i420, *appearance, {}})
                              : ChannelLayout{};
    const OutputPlan output(image->source(), layout, selection.reduce, area, area);
    FramePlan plan;
    plan.build(image->source().codestream, selection, output, {2, 4, 1}, [](u32 count, const auto& body) {
      for (u32 i = 0; i < count; ++i) body(i);
    });
    std::vector<u8> staging(plan.staged_bytes());
    for (u32 batch = 0; batch < plan.batch_count(); ++batch) plan.stage_batch(batch, staging.data());
  } catch (const Error&) {
    // a refusal
  }
  return 0;
}
