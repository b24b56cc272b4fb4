#include "core/cli/frame.h"

#include <cmath>

#include "core/cli/errors.h"

namespace jp2cuda::cli {

std::optional<Header::Resolution> CodedFrame::resolution(const Selection& selection) const {
  const auto& stated = image().header().resolution;
  if (!stated || fields.size() > 1) return std::nullopt;
  const int halvings = -int(selection.reduce);
  return {{std::ldexp(stated->across, halvings), std::ldexp(stated->down, halvings)}};
}

ColorContext CodedFrame::color_context(ColorContext context) const {
  using Matrix = YcbcrCoding::Matrix;
  constexpr std::pair<std::uint32_t, Matrix> kMatrices[] = {
      {0, Matrix::identity}, {1, Matrix::bt709}, {6, Matrix::bt601}, {9, Matrix::bt2020}};
  if (!format) return context;
  const auto& [primaries, transfer, matrix, full_range] = format->color;
  StreamColor& stream = context.stream;
  stream = {.space = format->ycbcr ? ColorSpace::ycbcr : ColorSpace::rgb,
            .coding = {.full_range = full_range},
            .colorimetry = {Colorimetry::Primaries(primaries), Colorimetry::Transfer(transfer)},
            .in_container = true,
            .frame_height = image().header().size.height * field_count()};
  for (const auto& [code, named] : kMatrices) {
    if (code == matrix) stream.coding.matrix = named;
  }
  if (format->mastering_display)
    stream.mastering_peak = float(format->mastering_display->max_luminance) / 10000;
  return context;
}

ColorPlan CodedFrame::plan_colors(const ColorManager& colors, const ColorContext& users,
                                  ColorGoal goal) const {
  ColorContext context = color_context(users);
  ColorPlan plan = value_of(colors.plan(image(), context, goal));
  const Status status = colors.transform(image(), plan.appearance, plan.request).status();
  if (status.code != Code::unsupported) return plan;
  context.manage = false;
  plan = value_of(colors.plan(image(), context, goal));
  plan.warnings.push_back("the colours are not converted: " + status.message);
  return plan;
}

}  // namespace jp2cuda::cli
