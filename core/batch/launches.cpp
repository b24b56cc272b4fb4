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

std::vector<const Event*> Launches::events() const {
  std::vector<const Event*> all;
  for (const PictureWork& picture : pictures) {
    const Event* event = picture.task->destination_free.get();
    if (event && (all.empty() || all.back() != event)) all.push_back(event);
  }
  return all;
}

}  // namespace jp2cuda
