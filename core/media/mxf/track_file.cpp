#include "core/media/mxf/track_file.h"

#include <algorithm>

#include "core/media/bounds.h"

namespace jp2cuda::media {

TrackFile::TrackFile(const std::filesystem::path& path, const Keys& keys)
    : path_(path), file_(naming(path, [&] { return File(path); })) {
  naming(path, [&] { open(keys); });
}

void TrackFile::open(const Keys& keys) {
  const std::optional<Partition> header = partition_at(file_, 0);
  if (!header) fail(Code::invalid, "not an MXF file");
  if (header->index > file_.size()) fail(Code::truncated, "the file is cut short within its header");
  // Most of a header can be fill, which comes last.
  descriptor_ = read_descriptor(file_.read_up_to(0, std::min(header->index, kMaxHeaderMetadataBytes)));
  units_ = find_edit_units(file_, *header, descriptor_);
  if (descriptor_.picture && !descriptor_.picture->stereo && units_.klvs == 2) {
    descriptor_.picture->two_fields = true;
  }
  if (const auto key = descriptor_.key_id ? keys.find(*descriptor_.key_id) : keys.end(); key != keys.end()) {
    key_ = key->second;
  }
}

const Key& TrackFile::key_for(const Element& element) const {
  static constexpr Key kNone{};
  if (!element.is_encrypted()) return kNone;
  if (!descriptor_.key_id) fail(Code::invalid, "the essence is encrypted, but no key is named");
  if (!key_) {
    fail(Code::bad_request, "encrypted, and the key ", to_string(*descriptor_.key_id), " is missing");
  }
  if (!element.opens_with(*key_)) {
    fail(Code::bad_request, "the key given for ", to_string(*descriptor_.key_id), " is wrong");
  }
  return *key_;
}

// The last KLV of sound may be cut short, so its end is not checked.
Element TrackFile::first_element_of(u64 unit) const {
  const std::optional<Klv> klv = klv_at(file_, units_.offsets[unit]);
  return {file_, klv && klv->is_essence() ? *klv : units_.essence_of(file_, unit).front()};
}

void TrackFile::check_key() const {
  naming(path_, [&] { key_for(first_element_of(0)); });
}

// One read brings the codestream, and the keys and lengths that prove the index right.
std::span<u8> TrackFile::read_whole_unit(u64 unit, const Allocate& allocate) const {
  const u64 offset = units_.offsets[unit];
  const std::span<u8> stored = file_.read({offset, units_.end_of(unit) - offset}, allocate);
  const File file = file_.holding(offset, stored);
  const Element element(file, units_.essence_of(file, unit).front());
  return element.open_in(stored, offset, key_for(element));
}

std::span<u8> TrackFile::read_frame(u64 frame, Eye eye, const Allocate& allocate) const {
  return naming(path_, [&] {
    const u64 end = units_.end_of(frame);  // by an index, which may be wrong
    if (units_.klvs == 1 && end <= file_.size() && end - units_.offsets[frame] <= kMaxCodestreamBytes) {
      return read_whole_unit(frame, allocate);
    }
    std::vector<Klv> klvs = units_.essence_of(file_, frame);
    if (descriptor_.picture->stereo) klvs = {klvs[eye == Eye::right]};
    std::vector<Element> elements;
    elements.reserve(klvs.size());
    u64 bytes = 0;
    for (const Klv& klv : klvs) bytes += elements.emplace_back(file_, klv).size();
    if (bytes > kMaxCodestreamBytes) {
      fail(Code::limit, "frame ", frame, " has ", bytes, " bytes; the limit is ", kMaxCodestreamBytes);
    }
    const std::span<u8> all = allocate(bytes);
    std::span<u8> out = all;
    for (const Element& element : elements) {
      element.read(0, out.first(element.size()), key_for(element));
      out = out.subspan(element.size());
    }
    return all;
  });
}

void TrackFile::read_samples(u64 first, std::span<u8> out) const {
  const u64 block = descriptor_.sound->block_bytes();
  const std::vector<u64>& starts = units_.first_samples;
  naming(path_, [&] {
    for (u64 unit = std::ranges::upper_bound(starts, first) - starts.begin() - 1; !out.empty(); ++unit) {
      const Element element = first_element_of(unit);
      if (element.size() / block != starts[unit + 1] - starts[unit]) {
        fail(Code::invalid, "edit unit ", unit, " does not have the length that the index says");
      }
      const u64 bytes = std::min<u64>(out.size(), (starts[unit + 1] - first) * block);
      element.read((first - starts[unit]) * block, out.first(bytes), key_for(element));
      first += bytes / block;
      out = out.subspan(bytes);
    }
  });
}

}  // namespace jp2cuda::media
