#include "core/cli/writers/writer.h"

#include <cmath>

#include "core/cli/errors.h"

namespace jp2cuda::cli {

std::shared_ptr<const media::Reader> Writer::open_reader() {
  auto reader = context_.piped.valid()
                    ? context_.piped.get()
                    : media::Reader::open(options_.location_of(job_.input), options_.access());
  context_.use.see(*reader);
  warn_of(reader->warnings());
  return reader;
}

media::CodedFrame Writer::open_still() {
  const auto reader = open_reader();
  media::CodedFrame frame =
      reader->open_frame(options_.index.value_or(0), options_.eye, media::allocate_pageable);
  warn_of(frame.image().warnings());
  if (!options_.index && reader->frame_count() > 1) {
    say(concat("--index chooses a picture, from 0 to ", reader->frame_count() - 1));
  }
  return frame;
}

ColorPlan Writer::plan_colors(const media::CodedFrame& frame, ColorGoal goal) const {
  const ColorManager& colors = context_.colors;
  ColorContext context = frame.color_context(options_.color);
  ColorPlan plan = checked(colors.plan(frame.image(), context, goal));
  const Status status = colors.transform(frame.image(), plan.appearance, plan.request).status();
  if (status.code != Code::unsupported) return plan;
  context.manage = false;
  plan = checked(colors.plan(frame.image(), context, goal));
  plan.warnings.push_back("the colours are not converted: " + status.message);
  return plan;
}

std::optional<Header::Resolution> Writer::resolution_of(const media::CodedFrame& frame) const {
  const auto& stated = frame.image().header().resolution;
  if (!stated || frame.fields.size() > 1) return std::nullopt;
  const int halvings = -int(options_.selection.reduce);
  return {{std::ldexp(stated->across, halvings), std::ldexp(stated->down, halvings)}};
}

void Writer::check_outcome(const Frame& outcome, const std::string& where) {
  if (outcome.status.ok()) return;
  if (!outcome.has_pixels()) throw std::runtime_error(where + outcome.status.message);
  const std::string cause = where + "damaged: " + outcome.damage;
  if (!options_.salvage) fail_on_damage(cause);
  warn(cause);
}

void Writer::warn_of(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) warn(warning);
}

}  // namespace jp2cuda::cli
