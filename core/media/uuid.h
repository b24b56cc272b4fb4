// The ids of playlists, assets and keys.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/types.h"

namespace jp2cuda::media {

using Uuid = std::array<u8, 16>;

// 32 hexadecimal digits of either case, with or without hyphens and "urn:uuid:".
std::optional<Uuid> parse_uuid(std::string_view text);

std::string to_string(const Uuid& id);

std::string lower_case(std::string_view text);

}  // namespace jp2cuda::media
