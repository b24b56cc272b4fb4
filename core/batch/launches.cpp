#include "core/batch/launches.h"

namespace jp2cuda {

void Launches::bind_coefficients(Stream& stream, u8* memory) {
  u32* const words = at_offset<u32>(memory, 0);
  const auto bind = [words](auto& arguments) {
    if constexpr (requires { arguments.coefficients; }) arguments.coefficients = words;
    if constexpr (requires { arguments.memory; }) arguments.memory.coefficients = words;
  };
  for (kernels::Launch& launch : coefficients) std::visit(bind, launch);
  for (kernels::Launch& launch : wavelet) std::visit(bind, launch);
  stream.add_red_zones(memory, coefficient_red_zones);
}

Launches::Events Launches::events(Device& device) const {
  Events all;
  const auto add = [&](const std::shared_ptr<const Event>& event) {
    if (event && (all.empty() || all.back() != event)) all.push_back(event);
  };
  bool follows_legacy_stream = false;
  for (const PictureWork& picture : pictures) {
    follows_legacy_stream |= picture.task->request.destination.after_legacy_stream;
    add(picture.task->destination_free);
  }
  if (follows_legacy_stream) add(device.record(nullptr));
  return all;
}

}  // namespace jp2cuda
