#include "core/media/mxf/edit_units.h"

#include "core/media/bounds.h"
#include "core/media/mxf/element.h"
#include "core/media/mxf/index_table.h"

namespace jp2cuda::media {
namespace {

// Empty unless KLVs fill the range exactly. Fill, other metadata and partition packs may lie among them.
std::vector<Klv> essence_between(const File& file, u64 at, u64 end) {
  std::vector<Klv> essence;
  for (u64 count = 0; at < end; ++count) {
    const std::optional<Klv> klv = klv_at(file, at);
    if (!klv || klv->end() > end || count == kMaxKlvsInEditUnit) return {};
    at = klv->end();
    if (klv->is_essence()) {
      essence.push_back(*klv);
    } else if (const std::optional<Partition> partition = partition_at(file, klv->offset)) {
      at = partition->essence;  // past its index, and the many sets of any header metadata
    }
  }
  return essence;
}

u32 klvs_per_frame(const Descriptor& descriptor) {
  return descriptor.picture && (descriptor.picture->stereo || descriptor.klv_per_field) ? 2 : 1;
}

// Keeps the first of each pair. A last one with no partner is left out.
void pair_up(EditUnits& units) {
  if (units.offsets.size() % 2 == 1) units.end = units.offsets.back();
  for (std::size_t i = 0; i < units.offsets.size() / 2; ++i) units.offsets[i] = units.offsets[2 * i];
  units.offsets.resize(units.offsets.size() / 2);
}

// Only the two ends are checked here, and each edit unit as it is read.
EditUnits by_index(const File& file, IndexTable table, u64 first_essence, const Descriptor& descriptor) {
  EditUnits units{std::move(table.offsets), table.essence_end, klvs_per_frame(descriptor)};
  if (!essence_between(file, first_essence, units.offsets[0]).empty()) {
    fail(Code::invalid, "it leaves out the first edit unit");
  }
  const std::size_t in_first = essence_between(file, units.offsets[0], units.end_of(0)).size();
  if (in_first == 2 && descriptor.picture && descriptor.picture->interlaced) units.klvs = 2;
  if (in_first == 1 && units.klvs == 2) pair_up(units);  // some writers index each field
  if (units.offsets.empty()) fail(Code::invalid, "it has one entry, for half a frame");
  const Klv first = units.essence_of(file, 0).front();
  units.essence_of(file, units.offsets.size() - 1);
  if (descriptor.sound) {
    const u64 samples = Element(file, first).size() / descriptor.sound->block_bytes();
    for (u64 i = 0; i <= units.offsets.size(); ++i) units.first_samples.push_back(i * samples);
  }
  return units;
}

// It ends at the first KLV that is not whole, except that plain sound is good as far as it goes.
EditUnits by_walking(const File& file, const Descriptor& descriptor) {
  EditUnits units{.klvs = klvs_per_frame(descriptor), .first_samples = {0}, .is_cut = true};
  u64 others = 0;
  for (auto klv = klv_at(file, 0); klv; klv = klv_at(file, klv->end())) {
    if (klv->end() > file.size() && !kSoundKey.matches(klv->key)) break;
    if (units.offsets.size() == kMaxEditUnits || others > kMaxPartitions) {
      fail(Code::limit, "there are too many KLVs to read without an index");
    }
    if (kFooterPartitionKey.matches(klv->key)) units.is_cut = false;
    others = klv->is_essence() ? 0 : others + 1;
    if (!klv->is_essence()) continue;
    units.offsets.push_back(klv->offset);
    units.end = klv->end();
    if (!descriptor.sound) continue;
    const u64 samples = Element(file, *klv).size() / descriptor.sound->block_bytes();
    units.first_samples.push_back(units.first_samples.back() + samples);
  }
  if (units.klvs == 2) pair_up(units);
  return units;
}

}  // namespace

std::vector<Klv> EditUnits::essence_of(const File& file, u64 unit) const {
  std::vector<Klv> essence = essence_between(file, offsets[unit], end_of(unit));
  if (essence.size() != klvs) {
    fail(Code::invalid, "edit unit ", unit, " is not at byte ", offsets[unit],
         ", or does not end where the index says");
  }
  return essence;
}

// Sound in one long KLV has an index of samples, which adds nothing to that KLV's length.
EditUnits find_edit_units(const File& file, const Partition& header, const Descriptor& descriptor) {
  constexpr u8 kClipWrappedSound = 2;
  const std::vector<Partition> partitions = list_partitions(file, header);
  std::string trouble = partitions.empty() ? "the file is cut short, or its footer is damaged" : "";
  if (trouble.empty() && !(descriptor.sound && descriptor.wrapping == kClipWrappedSound)) {
    try {
      IndexTable table = read_index_table(file, partitions);
      if (descriptor.picture || table.constant_size) {
        return by_index(file, std::move(table), header.essence, descriptor);
      }
    } catch (const Error& error) {
      if (error.code() != Code::invalid) throw;
      trouble = concat("the index is wrong (", error.what(), ")");
    }
  }
  EditUnits units = by_walking(file, descriptor);
  if (units.offsets.empty()) {
    fail(Code::truncated, trouble, trouble.empty() ? "" : "; ", "no essence is whole");
  }
  if (!trouble.empty()) {
    units.warning = concat(trouble, "; reading it through found ",
                           descriptor.sound ? units.first_samples.back() : units.offsets.size(),
                           descriptor.sound ? " samples" : " frames");
  }
  return units;
}

}  // namespace jp2cuda::media
