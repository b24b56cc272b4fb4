#include "core/fallback/openjpeg.h"

#include <openjpeg.h>

#include <cstring>

#include "core/codestream/error.h"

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
using Picture = std::unique_ptr<opj_image_t, Deleter<opj_image_destroy>>;

struct Cursor {
  Bytes bytes;
  std::size_t at = 0;

  static OPJ_SIZE_T read(void* to, OPJ_SIZE_T wanted, void* user) {
    auto& self = *static_cast<Cursor*>(user);
    const std::size_t count = std::min(wanted, self.bytes.size() - self.at);
    if (count == 0) return OPJ_SIZE_T(-1);
    std::memcpy(to, &self.bytes[self.at], count);
    self.at += count;
    return count;
  }

  static OPJ_BOOL seek(OPJ_OFF_T to, void* user) {
    auto& self = *static_cast<Cursor*>(user);
    if (to < 0 || u64(to) > self.bytes.size()) return OPJ_FALSE;
    self.at = to;
    return OPJ_TRUE;
  }

  static OPJ_OFF_T skip(OPJ_OFF_T count, void* user) {
    return seek(OPJ_OFF_T(static_cast<Cursor*>(user)->at) + count, user) ? count : -1;
  }
};

Input open_input(Cursor& cursor) {
  Input input(opj_stream_create(1 << 16, OPJ_TRUE));
  if (!input) throw std::bad_alloc();
  opj_stream_set_user_data(input.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(input.get(), cursor.bytes.size());
  opj_stream_set_read_function(input.get(), Cursor::read);
  opj_stream_set_seek_function(input.get(), Cursor::seek);
  opj_stream_set_skip_function(input.get(), Cursor::skip);
  return input;
}

// OpenJPEG serialises these calls.
void keep_first_error(const char* message, void* user) {
  auto& first = *static_cast<std::string*>(user);
  if (!first.empty()) return;
  for (; *message && *message != '\n'; ++message) {
    first += *message >= ' ' && *message <= '~' ? *message : '?';
  }
}

}  // namespace

std::string openjpeg_description() { return concat("OpenJPEG ", opj_version()); }

void decode_with_openjpeg(Bytes codestream, const Selection& selection, const Area& area, u32 threads,
                          const std::function<void(const OpenJpegSamples&)>& take) {
  std::string error;
  const auto require = [&error](bool success) {
    if (!success) {
      fail(Code::unsupported, "OpenJPEG cannot decode this stream, and no GPU is in use",
           error.empty() ? "" : ": ", error);
    }
  };
  Cursor cursor{codestream};
  const Input input = open_input(cursor);
  const Codec codec(opj_create_decompress(OPJ_CODEC_J2K));
  require(codec != nullptr);
  opj_set_error_handler(codec.get(), keep_first_error, &error);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  parameters.cp_reduce = selection.reduce;
  parameters.cp_layer = selection.layers;
  require(opj_setup_decoder(codec.get(), &parameters) && opj_decoder_set_strict_mode(codec.get(), OPJ_TRUE));
  if (threads > 1) opj_codec_set_threads(codec.get(), int(threads));

  opj_image_t* header = nullptr;
  const bool has_header = opj_read_header(input.get(), codec.get(), &header);
  const Picture picture(header);
  require(has_header);
  // All zeros mean the whole picture. Even that must be said, or its reduced size can come out wrong.
  const Area wanted =
      area.count() == Area{picture->x0, picture->y0, picture->x1, picture->y1}.count() ? Area{} : area;
  require(opj_set_decode_area(codec.get(), picture.get(), i32(wanted.x0), i32(wanted.y0), i32(wanted.x1),
                              i32(wanted.y1)));
  require(opj_decode(codec.get(), input.get(), picture.get()));

  for (u32 c = 0; c < picture->numcomps; ++c) {
    const opj_image_comp_t& component = picture->comps[c];
    const Area samples = area.sampled(component.dx, component.dy).reduced(selection.reduce);
    if (samples.empty()) continue;
    require(component.data && Size{component.w, component.h} == samples.size());
    take({c, samples, component.data});
  }
}

}  // namespace jp2cuda
