// The functional marker segments of a main or tile header (T.800 A.6).
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "core/codestream/markers.h"

namespace jp2cuda {

constexpr u32 kMostLevels = 32;

enum class Order : u8 { lrcp, rlcp, rpcl, pcrl, cprl };

// The part of COD that COC can override.
struct ComponentCoding {
  u8 levels = 0;
  u8 block_width_log2 = 0;
  u8 block_height_log2 = 0;
  u8 style = 0;
  bool reversible = false;
  std::array<u8, kMostLevels + 1> precincts{};  // for each resolution, the height's exponent over the width's
};

struct TileCoding {
  Order order = Order::lrcp;
  u16 layers = 0;
  bool color_transform = false;
  bool has_eph = false;
  ComponentCoding component;
};

struct Quantization {
  struct Step {
    i32 exponent;
    u32 mantissa;
  };

  u8 guard_bits = 0;
  bool derived = false;  // only the LL band's step is given
  std::vector<Step> steps;

  Step step(u32 resolution, u32 orientation) const;
};

// The packets of one progression. Its ends may lie beyond what exists.
struct Progression {
  Order order;
  u32 resolution_begin;
  u32 resolution_end;
  u32 component_begin;
  u32 component_end;
  u32 layer_end;
};

// What one header says; a tile's headers together count as one.
struct HeaderParameters {
  std::optional<TileCoding> coding;
  std::optional<Quantization> quantization;
  std::map<u32, ComponentCoding> component_coding;
  std::map<u32, Quantization> component_quantization;
  std::map<u32, u8> roi_shifts;
  std::vector<Progression> progressions;
  bool all_ht = false;

  // Takes in a segment if it is one of these, refuses those of Part 2, and passes over any other.
  void read(const Segment& segment, std::size_t components);
};

// What holds in a tile: its own header goes before the main one, and in each a component's own segment first.
class TileParameters {
 public:
  TileParameters(const HeaderParameters& main, const HeaderParameters& tile) : main_(main), tile_(tile) {}

  const TileCoding& coding() const { return tile_.coding ? *tile_.coding : *main_.coding; }
  const ComponentCoding& coding(u32 component) const;
  const Quantization& quantization(u32 component) const;
  u8 block_style(u32 component) const;
  u8 roi_shift(u32 component) const;
  const std::vector<Progression>& progression_changes() const {
    return tile_.progressions.empty() ? main_.progressions : tile_.progressions;
  }

 private:
  const HeaderParameters& main_;
  const HeaderParameters& tile_;
};

}  // namespace jp2cuda
