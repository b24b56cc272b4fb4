// Everything that the GPU is to do for a frame, or for one slice of a frame too large for memory.
//
// The tables cover all tiles and components together, so the number of launches does not depend on either.
// Device memory is one buffer, and its front is a copy of the staging buffer:
//
//     | code-block bytes | job tables | coefficients | block scratch | channel scratch |
//     |------------ staged -----------|
#pragma once

#include <chrono>
#include <functional>

#include "core/codestream/tile_reader.h"
#include "core/plan/job_lists.h"
#include "core/plan/output_plan.h"
#include "core/plan/squads.h"
#include "kernels/launch.h"

namespace jp2cuda {

// Runs body(0) to body(count - 1), perhaps on several threads, and rethrows the first failure.
using ParallelFor = std::function<void(u32 count, const std::function<void(u32)>& body)>;

struct PlanSettings {
  u32 threads = 1;
  u32 multiprocessors = 1;
  u32 frames_in_flight = 1;
  bool time_stages = false;
};

// What is left of a plan once its tables are written.
struct Launches {
  std::vector<kernels::Launch> blocks;
  std::vector<kernels::Launch> wavelet;
  std::vector<kernels::Launch> pack;
  bool blocks_take_long = false;
  std::vector<JobLists::TileStart> tile_starts;

  u32 tile_at(u64 coefficient) const;
};

// Keeps its buffers from frame to frame.
class FramePlan {
 public:
  struct Range {
    u64 offset;
    u64 bytes;
  };

  // Reads the tiles that `output` needs and plans them. `output` must outlive the use of this plan.
  void build(const Codestream& codestream, const Selection& selection, const OutputPlan& output,
             const PlanSettings& settings, const ParallelFor& parallel_for);

  // False if some offset would not fit in a job's 32 bits.
  bool addressable() const;
  u64 staged_bytes() const { return staged_bytes_; }
  u64 device_bytes() const { return device_bytes_; }
  u64 block_count() const { return classic_.size() + ht_count_; }
  std::string damage() const;

  // The part of the threads' time that went to reading packets. Only with PlanSettings::time_stages.
  double parse_share() const;

  // The code-block bytes are staged in batches, which threads may take in any order.
  u32 batch_count() const { return u32(batches_.size()); }
  Range stage_batch(u32 batch, u8* staging) const;

  // Writes the tables, which are the range `tables()` of the staging buffer.
  Launches write_tables(u8* staging, u8* device, const std::vector<Plane>& planes, u32* damage) const;
  Range tables() const { return {offsets_.clears, staged_bytes_ - offsets_.clears}; }

 private:
  // A run of tiles, and where its share of each array starts. Each has cache lines of its own.
  struct alignas(128) Part {
    TileReader reader;
    JobLists jobs;
    u64 first_coefficient = 0;
    u64 first_data_word = 0;
    u64 first_ht_scratch = 0;
    std::chrono::duration<double> parse_time{};
    std::chrono::duration<double> total_time{};
  };

  struct Cursor {
    u32 part;
    u32 copy;
  };

  struct Batch {
    Cursor begin;
    Cursor end;
    Range range;
  };

  struct Offsets {
    u64 clears, classic, squads, ht, levels, finishes, targets, maps, palette, coefficients, block_scratch,
        channel_scratch;
  };

  class TableWriter;

  std::span<const Part> parts() const { return std::span(parts_).first(part_count_); }
  void join_parts();
  void lay_out();
  void cut_batches();

  const OutputPlan* output_ = nullptr;
  PlanSettings settings_;
  std::vector<Part> parts_;
  u32 part_count_ = 0;
  std::vector<kernels::ClassicJob> classic_;
  SquadBuilder squads_;
  std::vector<Batch> batches_;
  Offsets offsets_{};
  u64 ht_count_ = 0;
  u64 coefficient_words_ = 0;
  u64 data_words_ = 0;
  u64 ht_scratch_units_ = 0;
  u64 staged_bytes_ = 0;
  u64 device_bytes_ = 0;
};

}  // namespace jp2cuda
