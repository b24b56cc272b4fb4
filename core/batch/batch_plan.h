// Everything that the GPU is to do for a batch, and where in memory.
//
// The tables cover all pictures, tiles and components together, so the number of launches depends on none of
// them. Device memory is two buffers, of which the second is needed only after the serial steps:
//
//     | input and tables | block scratch, and later channel scratch and downloads |
//     | a row of zeros | the coefficients, tier by tier |
#pragma once

#include "core/batch/batch_reader.h"
#include "core/batch/launches.h"
#include "core/batch/uploads.h"
#include "core/jobs/warp_packer.h"

namespace jp2cuda {

// What a batch can count on, beside the others in flight.
struct Load {
  u32 multiprocessors = 1;
  u32 batches = 1;  // in flight, itself included, counting all as of its own size
  u32 groups = 1;   // those of them that are its own picture's

  bool is_alone() const { return batches == groups; }
};

// Its buffers are kept from batch to batch.
class BatchPlan {
 public:
  explicit BatchPlan(TableMemory* memory) : reader_(memory), packer_(memory) {}

  // begin() does what the main headers allow, and complete() reads the packets. A picture that cannot be
  // decoded gets its status, and is left out. They throw only Code::out_of_memory.
  void begin(std::span<const Slice> slices, LayoutCache& layouts, const Device& device, const Team& team);
  void complete(LayoutCache& layouts, const Load& load, const Team& team);

  // Once it has begun: the input that goes up from where it lies, to the start of the device buffer.
  u64 direct_bytes() const { return uploads_.direct_bytes(); }
  void upload_direct(const Uploader& uploader, u8* device) const { uploads_.send_direct(uploader, device); }

  // Lets go of all that belongs to the pictures.
  void clear() { reader_.clear(); }

  bool empty() const { return reader_.pictures().empty(); }
  u64 device_bytes() const { return device_.size(); }
  u64 coefficient_bytes() const { return coefficients_.size(); }
  u64 pinned_bytes() const { return pinned_.size(); }
  bool has_classic_blocks() const { return totals_.classic > 0; }
  double parse_share() const { return reader_.parse_share(); }

  // Before any upload but the direct input.
  void set_red_zones(Stream& stream, u8* device) const;

  // Writes the tables, and queues them and the other input. Only once.
  Launches upload_rest(const Uploader& uploader, u8* device, u8* pinned, const Team& team);

  // If so, that left out all that follows the coefficients, so that the serial steps can start meanwhile.
  bool has_late_outputs() const { return has_late_outputs_; }
  void upload_late(const Uploader& uploader, u8* device, u8* pinned, Launches& launches);

 private:
  // The lengths of the arrays in which each list of blocks has a share.
  struct Lengths {
    u64 joins, segments, classic, ht, clears, ht_scratch_units;
  };

  struct BlockOffsets {
    const BlockLists* jobs;
    Uploads::Slot codestream;
    Uploads::Slot moved;
    Lengths before;
    ByTier<u64> first_coefficients;  // of its run
  };

  struct RunOffsets {
    const JobLists* jobs;
    u64 first_target;
    ByTier<u64> first_coefficients;
  };

  struct PictureOffsets {
    std::size_t first_plane;
    u64 channel_scratch;
  };

  // Pictures that share a stage share its tables.
  struct ColorOffset {
    const ColorStage* stage;
    u64 tables;  // in the staging buffer
  };

  // Over all the runs and pictures.
  struct Totals : Lengths {
    u64 targets, maps, palette, packs;
    ByTier<u64> coefficients;
    std::array<JobLists::WaveletTotal, wavelet_launch::kCount> wavelet;
    u32 zero_row;  // the words at the start of the coefficients
    u32 narrow_levels;
    bool styled, ht_refinement;
  };

  // In the staging buffer.
  struct TableOffsets {
    u64 joins, segments, classic, order, warps, ht, clears;
    u64 outputs;  // where the rest begin
    u64 targets, maps, palette, packs, copies;
    std::array<u64, wavelet_launch::kCount> wavelet;
  };

  struct DeviceOffsets {
    u64 classic_scratch, ht_scratch, channel_scratch, downloads;
    ByTier<u64> tiers;  // in their own buffer, each counted in its own kind of coefficient
  };

  class TableWriter;

  void place_picture(const BatchReader::ParsedPicture& picture);
  void place_run(const JobLists& jobs, const std::optional<Uploads::Slot>& codestream);
  void place_blocks(const BlockLists& jobs, const std::optional<Uploads::Slot>& codestream);
  void place_tables();
  void place_buffers(std::size_t pictures);
  void place_coefficients();
  bool is_narrow(u32 tier) const { return tier < totals_.narrow_levels; }
  u64 coefficient_size(u32 tier) const { return is_narrow(tier) ? sizeof(u16) : sizeof(u32); }

  // Where a run's share of each tier starts in the buffer, or one of its tiles'.
  ByTier<u32> tier_starts(const ByTier<u64>& of_run, const ByTier<u64>& of_tile = {}) const;

  void write_block_tables(u8* device, u8* pinned, Launches& launches, const Team& team) const;
  void write_output_tables(u8* device, u8* pinned, Launches& launches);
  std::vector<ByteRange> device_red_zones() const;
  std::vector<ByteRange> coefficient_red_zones() const;

  BatchReader reader_;
  WarpPacker packer_;
  Load load_;
  Uploads uploads_;
  Downloads downloads_;
  std::vector<std::optional<Uploads::Slot>> direct_;  // by each picture's number
  std::vector<RunOffsets> runs_;
  std::vector<BlockOffsets> blocks_;
  std::vector<PictureOffsets> pictures_;
  std::vector<ColorOffset> colors_;
  Totals totals_{};
  TableOffsets tables_{};
  DeviceOffsets offsets_{};
  Arena channel_scratch_;
  Arena device_;
  Arena coefficients_;
  Arena pinned_;
  u64 damage_offset_ = 0;  // in the pinned buffer
  u64 download_offset_ = 0;
  bool has_late_outputs_ = false;
};

}  // namespace jp2cuda
