#include "core/fallback/openjpeg.h"

#include <openjpeg.h>

#include <bit>
#include <cstring>

#include "core/base/error.h"

namespace jp2cuda {
namespace {

template <auto kFree>
struct Deleter {
  template <class T>
  void operator()(T* handle) const {
    kFree(handle);
  }
};

using Codec = std::unique_ptr<opj_codec_t, Deleter<opj_destroy_codec>>;
using Input = std::unique_ptr<opj_stream_t, Deleter<opj_stream_destroy>>;
using OpenJpegImage = std::unique_ptr<opj_image_t, Deleter<opj_image_destroy>>;

struct StreamCursor {
  const TidyCodestream& codestream;
  u64 at = 0;

  static OPJ_SIZE_T read(void* to, OPJ_SIZE_T wanted, void* user) {
    auto& self = *static_cast<StreamCursor*>(user);
    const std::size_t count = self.codestream.read(self.at, {static_cast<u8*>(to), wanted});
    self.at += count;
    return count > 0 ? count : OPJ_SIZE_T(-1);
  }

  static OPJ_BOOL seek(OPJ_OFF_T to, void* user) {
    auto& self = *static_cast<StreamCursor*>(user);
    if (to < 0 || u64(to) > self.codestream.size()) return OPJ_FALSE;
    self.at = to;
    return OPJ_TRUE;
  }

  static OPJ_OFF_T skip(OPJ_OFF_T count, void* user) {
    return seek(OPJ_OFF_T(static_cast<StreamCursor*>(user)->at) + count, user) ? count : -1;
  }
};

Input open_input(StreamCursor& cursor) {
  Input input(opj_stream_create(1 << 16, OPJ_TRUE));
  if (!input) throw std::bad_alloc();
  opj_stream_set_user_data(input.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(input.get(), cursor.codestream.size());
  opj_stream_set_read_function(input.get(), StreamCursor::read);
  opj_stream_set_seek_function(input.get(), StreamCursor::seek);
  opj_stream_set_skip_function(input.get(), StreamCursor::skip);
  return input;
}

// OpenJPEG serialises these calls.
void keep_first_error(const char* message, void* user) {
  auto& first = *static_cast<std::string*>(user);
  if (first.empty()) first = printable({message, std::strcspn(message, "\n")});
}

// One use of a codec. Its warnings are not heeded, since it gives them for conformance codestreams too.
class Call {
 public:
  Call(const TidyCodestream& codestream, const Selection& selection, u32 threads)
      : cursor_{codestream}, reduce_(selection.reduce) {
    if (!codec_) throw std::bad_alloc();
    opj_set_error_handler(codec_.get(), keep_first_error, &error_);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    parameters.cp_reduce = selection.reduce;
    parameters.cp_layer = selection.layers;
    require(opj_setup_decoder(codec_.get(), &parameters) &&
            opj_decoder_set_strict_mode(codec_.get(), OPJ_TRUE));
    opj_codec_set_threads(codec_.get(), threads > 1 ? int(threads) : 0);  // overrides OPJ_NUM_THREADS
    opj_image_t* header = nullptr;
    const bool has_header = opj_read_header(input_.get(), codec_.get(), &header);
    picture_.reset(header);
    require(has_header);
  }

  OpenJpegSamples decode(const Area& area, std::span<const u32> chosen) {
    OpenJpegSamples samples;
    for (const opj_image_comp_t& component : components()) {
      samples.planes.push_back({area.sampled(component.dx, component.dy).reduced(reduce_), nullptr});
    }
    const auto is_empty = [](const OpenJpegSamples::Plane& plane) { return plane.area.empty(); };
    if (std::any_of(samples.planes.begin(), samples.planes.end(), is_empty)) {
      decode_tile_data(samples);
    } else {
      decode_area(area, chosen, samples);
    }
    return samples;
  }

 private:
  std::span<const opj_image_comp_t> components() const { return {picture_->comps, picture_->numcomps}; }

  // It can report an error and still claim success.
  void require(bool success) const {
    if (success && error_.empty()) return;
    if (error_.starts_with("Malformed HT")) fail(Code::damaged, error_);
    fail(Code::unsupported, "OpenJPEG cannot decode this stream, and no GPU is in use",
         error_.empty() ? "" : ": ", error_);
  }

  void decode_area(const Area& area, std::span<const u32> chosen, OpenJpegSamples& samples) {
    if (!chosen.empty()) {
      require(opj_set_decoded_components(codec_.get(), u32(chosen.size()), chosen.data(), OPJ_FALSE));
    }
    // All zeros mean the whole picture. Even that must be said, or its reduced size can come out wrong.
    const Area whole{picture_->x0, picture_->y0, picture_->x1, picture_->y1};
    const Area wanted = area.count() == whole.count() ? Area{} : area;
    require(opj_set_decode_area(codec_.get(), picture_.get(), i32(wanted.x0), i32(wanted.y0), i32(wanted.x1),
                                i32(wanted.y1)));
    require(opj_decode(codec_.get(), input_.get(), picture_.get()));
    require(components().size() == (chosen.empty() ? samples.planes.size() : chosen.size()));
    for (std::size_t i = 0; i < components().size(); ++i) {
      const opj_image_comp_t& component = components()[i];
      OpenJpegSamples::Plane& plane = samples.planes[chosen.empty() ? i : chosen[i]];
      require(component.data && Size{component.w, component.h} == plane.area.size());
      plane.values = component.data;
    }
    samples.owner = std::move(picture_);
  }

  // opj_decode fails if a component has no samples. This way does not, but it takes only whole tiles, and
  // gives the components one after another in words of 1, 2 or 4 bytes.
  void decode_tile_data(OpenJpegSamples& samples) {
    u32 tile = 0;
    u32 bytes = 0;
    u32 component_count = 0;
    i32 corners[4];
    OPJ_BOOL has_tile = OPJ_FALSE;
    require(opj_read_tile_header(codec_.get(), input_.get(), &tile, &bytes, &corners[0], &corners[1],
                                 &corners[2], &corners[3], &component_count, &has_tile) &&
            has_tile);
    std::vector<u8> data(bytes);
    require(opj_decode_tile_data(codec_.get(), tile, data.data(), bytes, input_.get()));

    const auto planes = std::make_shared<std::vector<std::vector<i32>>>();
    Bytes rest = data;
    for (std::size_t c = 0; c < samples.planes.size(); ++c) {
      const u32 word = std::bit_ceil(ceil_div(components()[c].prec, 8));
      const u32 sign_shift = components()[c].sgnd ? 32 - 8 * word : 0;
      std::vector<i32>& values = planes->emplace_back(samples.planes[c].area.count());
      require(values.size() * word <= rest.size());
      for (i32& value : values) {
        std::memcpy(&value, rest.data(), word);
        value = value << sign_shift >> sign_shift;
        rest = rest.subspan(word);
      }
      samples.planes[c].values = values.data();
    }
    require(rest.empty());
    samples.owner = planes;
  }

  std::string error_;
  StreamCursor cursor_;
  u32 reduce_;
  Input input_ = open_input(cursor_);
  Codec codec_{opj_create_decompress(OPJ_CODEC_J2K)};
  OpenJpegImage picture_;
};

}  // namespace

std::string openjpeg_description() { return concat("OpenJPEG ", opj_version()); }

OpenJpegSamples decode_with_openjpeg(const TidyCodestream& codestream, const Selection& selection,
                                     const Area& area, std::span<const u32> components, u32 threads) {
  return Call(codestream, selection, threads).decode(area, components);
}

}  // namespace jp2cuda
