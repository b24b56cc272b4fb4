#include "core/media/mxf/header_metadata.h"

namespace jp2cuda::media {
namespace {

constexpr Label kPrimerKey("060e2b34.02050101.0d010201.0105");
constexpr Label kStructuralSetKey("060e2b34.02530101.0d010101");
constexpr Label kCryptographicSetKey("060e2b34.02530101.0d010401.02");

}  // namespace

// A second primer pack begins a later partition's copy of the metadata.
HeaderMetadata::HeaderMetadata(Bytes head) {
  for (auto klv = klv_at(head, 0); klv && klv->end() <= head.size() && !klv->is_essence();
       klv = klv_at(head, klv->end())) {
    const Bytes value = head.subspan(klv->value, klv->length);
    if (kPrimerKey.matches(klv->key)) {
      if (!primer_.empty()) break;
      primer_ = value;
    } else if (kStructuralSetKey.matches(klv->key) || kCryptographicSetKey.matches(klv->key)) {
      sets_.emplace_back(klv->key, LocalSet(value, "a set of the header metadata"));
    }
  }
}

std::vector<const LocalSet*> HeaderMetadata::sets(const Label& key) const {
  std::vector<const LocalSet*> found;
  for (const auto& [its_key, set] : sets_) {
    if (key.matches(its_key)) found.push_back(&set);
  }
  return found;
}

u16 HeaderMetadata::tag_of(const Label& item) const {
  constexpr std::size_t kBatchHeaderBytes = 8, kEntryBytes = 18;
  for (std::size_t at = kBatchHeaderBytes; at + kEntryBytes <= primer_.size(); at += kEntryBytes) {
    if (item.matches(primer_.subspan(at + 2, 16))) return u16(big_endian(primer_, at, 2));
  }
  return 0;
}

std::optional<Ratio> ratio_of(Bytes item) {
  return item.size() == 8 ? Ratio::of(big_endian(item, 0, 4), big_endian(item, 4, 4)) : std::nullopt;
}

}  // namespace jp2cuda::media
