#include "core/cli/writers/y4m_file.h"

#include <utility>

#include "core/cli/errors.h"
#include "core/cli/frame_planes.h"
#include "core/cli/input.h"
#include "core/cli/writers/output_file.h"
#include "core/media/read_ahead.h"

namespace jp2cuda::cli {
namespace {

struct Y4mFormat {
  PixelFormat format;
  const char* name;
};

// The first that keeps a picture's bits and chroma is chosen.
constexpr Y4mFormat kY4mFormats[] = {{PixelFormat::gray8, "mono"},       {PixelFormat::gray16_le, "mono16"},
                                     {PixelFormat::i420, "420mpeg2"},    {PixelFormat::y42b, "422"},
                                     {PixelFormat::y444, "444"},         {PixelFormat::i420_10le, "420p10"},
                                     {PixelFormat::i422_10le, "422p10"}, {PixelFormat::y444_10le, "444p10"},
                                     {PixelFormat::i420_12le, "420p12"}, {PixelFormat::i422_12le, "422p12"},
                                     {PixelFormat::y444_12le, "444p12"}, {PixelFormat::y444_16le, "444p16"}};

Y4mFormat choose_y4m_format(const Header& header, const Appearance& appearance) {
  const Channel& last = header.channels[appearance.colors.back()];
  const Channel& first = header.channels[appearance.colors.front()];
  const ColorSpace space = appearance.shown_space();
  const bool subsampled = space == ColorSpace::ycbcr;
  for (const Y4mFormat& each : kY4mFormats) {
    const FormatInfo& info = format_info(each.format);
    const auto keeps = [&](std::uint32_t shift, std::uint32_t step) {
      return shift == 0 || (subsampled && step > 1);
    };
    if ((info.space == ColorSpace::gray) == (space == ColorSpace::gray) &&
        info.depth >= std::min(std::max(first.depth, last.depth), 16U) &&
        keeps(info.chroma_shift_x, last.step_x / first.step_x) &&
        keeps(info.chroma_shift_y, last.step_y / first.step_y)) {
      return each;
    }
  }
  return std::end(kY4mFormats)[-1];
}

// A frame that is ready for the decoder.
struct VideoFrame {
  VideoFrame(CodedFrame opened, const Options& options, const ColorManager& colors)
      : coded(std::move(opened)),
        color(coded.plan_colors(colors, options.color, ColorGoal::encoder)),
        format(choose_y4m_format(coded.image().header(), color.appearance)),
        planes(coded, options, PictureLayout{format.format, color.appearance, color.ycbcr}) {}

  // What the stream's header says of it, but for time.
  std::string description() const {
    const Size size = planes.extent().picture;
    return concat("W", size.width, " H", size.height, " C", format.name,
                  " XCOLORRANGE=", color.ycbcr.full_range ? "FULL" : "LIMITED");
  }

  // The format has no place for these.
  std::string color_codes() const {
    constexpr int kMatrices[] = {6, 1, 9, 0};
    return concat("primaries ", int(color.colorimetry.primaries), ", transfer ",
                  int(color.colorimetry.transfer), ", matrix ", kMatrices[int(color.ycbcr.matrix)]);
  }

  std::string kind() const { return description() + ", " + color_codes(); }

  CodedFrame coded;
  ColorPlan color;
  Y4mFormat format;
  FramePlanes planes;
};

// Whether the failure is the frame's own, and not the host's or the GPU's.
bool is_fault_of_frame(Code code) {
  return code == Code::invalid || code == Code::truncated || code == Code::unsupported || code == Code::limit;
}

class Y4mFile {
 public:
  Y4mFile(const Job& job, const Options& options, Decoder& decoder, Reporter& reporter, OptionUse& use)
      : job_(job),
        options_(options),
        decoder_(decoder),
        reporter_(reporter),
        use_(use),
        input_(job.input, options),
        in_flight_(decoder) {}

  void write() {
    count_frames();
    const VideoFrame model = find_model();
    OutputFile file(job_.output);
    write_header(model, file);

    const std::size_t depth = std::clamp<std::size_t>((96 << 20) / (model.coded.bytes.size() + 1), 2, 16);
    media::ReadAhead<CodedFrame> frames(count_, options_.config.max_memory ? 1 : depth,
                                          [&](u64 n) { return input_.open(first_index_ + n); });
    for (u64 n = 0; n < count_; ++n) {
      while (in_flight_.size() > 0 && decoder_.full()) write_oldest(file);
      submit(n, [&] { return frames.next(); });
    }
    while (in_flight_.size() > 0) write_oldest(file);
    fill_until(count_, file);
    file.finish();
    file.publish();
  }

 private:
  std::string name_of(u64 n) const { return concat("frame ", first_index_ + n, ": "); }

  void count_frames() {
    use_.see(input_);
    if (options_.index) return;
    count_ = input_.cut_into_pictures();
    const media::Composition* composition = input_.composition();
    if (composition && !composition->lost_frames.empty() && !options_.salvage)
      fail_on_damage(composition->lost_frames);
  }

  // The frame whose format the file gets. Damage can change a header and leave it valid, so in salvage that
  // is the first that the next one agrees with.
  VideoFrame find_model() const {
    constexpr u64 kMaxTries = 100;
    std::optional<VideoFrame> first;
    std::string last_kind;
    for (u64 n = 0; options_.salvage && n < std::min(count_, kMaxTries); ++n) {
      try {
        VideoFrame frame(input_.open(first_index_ + n), options_, colors_);
        if (frame.kind() == std::exchange(last_kind, frame.kind())) return frame;
        if (!first) first = std::move(frame);
      } catch (const std::runtime_error&) {
        continue;  // it is reported in its turn
      }
    }
    return first ? std::move(*first) : VideoFrame(input_.open(first_index_), options_, colors_);
  }

  // Pictures that come with no rate are given cinema's.
  void write_header(const VideoFrame& frame, OutputFile& file) {
    use_.see(frame.color);
    for (const std::string& warning : input_.warnings(frame.coded)) reporter_.warn(job_.input, warning);
    for (const std::string& warning : frame.color.warnings) reporter_.warn(job_.input, warning);
    kind_ = frame.kind();
    reporter_.say(job_.input, "the encoder must be told these H.273 code points: " + frame.color_codes());
    const media::Ratio rate =
        input_.composition() ? input_.composition()->picture.rate : media::Ratio{24, 1};
    const media::PictureFormat format = frame.coded.format.value_or(media::PictureFormat{});
    const char fields = !format.interlaced ? 'p' : format.bottom_field_first ? 'b' : 't';
    file.write(concat("YUV4MPEG2 ", frame.description(), " F", rate.numerator, ":", rate.denominator, " I",
                      fields, " A", format.pixel_aspect.numerator, ":", format.pixel_aspect.denominator,
                      "\n"));
  }

  // A format that two frames in a row have is the stream's, and no damage.
  void submit(u64 n, const std::function<CodedFrame()>& open) {
    std::optional<VideoFrame> frame;
    try {
      frame.emplace(open(), options_, colors_);
    } catch (const std::runtime_error& error) {
      return lose(n, error.what());
    }
    const std::string kind = frame->kind();
    if (kind != kind_) {
      const std::string cause =
          concat("a Y4M file has one format, and this frame is ", kind, ", after ", kind_);
      if (kind == std::exchange(last_kind_, kind)) throw std::runtime_error(name_of(n) + cause);
      return lose(n, cause);
    }
    last_kind_ = kind;
    const ColorPlan& color = frame->color;
    in_flight_.submit(std::move(frame->planes),
                      value_of(colors_.transform(frame->coded.image(), color.appearance, color.request)));
    numbers_.push_back(n);
  }

  // A frame that gives no picture keeps its place in time.
  void lose(u64 n, const std::string& cause) {
    if (options_.salvage)
      return reporter_.warn(job_.input, name_of(n) + cause + "; a neighbour takes its place");
    const bool says_how = cause.find("--salvage") != cause.npos;
    throw std::runtime_error(name_of(n) + cause + (says_how ? "" : "; --salvage goes on past such a frame"));
  }

  void write_oldest(OutputFile& file) {
    auto [planes, outcome] = in_flight_.receive();
    const u64 n = numbers_.front();
    numbers_.pop_front();
    if (is_fault_of_frame(outcome.status.code)) return lose(n, outcome.status.message);
    reporter_.check_frame(job_.input, outcome, options_.salvage, name_of(n));
    if (shown_) fill_until(n, file);
    shown_ = std::move(planes);
    fill_until(n + 1, file);
    if (!options_.salvage) shown_.reset();
  }

  void fill_until(u64 end, OutputFile& file) {
    while (written_ < end) {
      if (!shown_) throw std::runtime_error("no frame could be decoded");
      const FormatInfo& info = format_info(std::get<PictureLayout>(shown_->layout()).format);
      file.write("FRAME\n");
      for (std::size_t i = 0; i < shown_->plane_count(); ++i) {
        const u32 rows = ceil_div(shown_->extent().picture.height, i > 0 ? 1U << info.chroma_shift_y : 1U);
        file.write(shown_->row(i, 0), rows * shown_->row_bytes(i));
      }
      reporter_.show_progress(++written_, count_, "frames");
    }
  }

  const Job& job_;
  const Options& options_;
  Decoder& decoder_;
  Reporter& reporter_;
  OptionUse& use_;
  Input input_;
  ColorManager colors_;
  const u64 first_index_ = options_.index.value_or(0);
  u64 count_ = 1;
  u64 written_ = 0;
  std::string kind_;       // of the file's frames
  std::string last_kind_;  // of the last that was opened
  FramesInFlight in_flight_;
  std::deque<u64> numbers_;           // of those in flight
  std::optional<FramePlanes> shown_;  // the last that was written, if a lost frame may need it
};

}  // namespace

VideoWriter::VideoWriter(const Options& options, Reporter& reporter, OptionUse& use)
    : options_(options),
      reporter_(reporter),
      use_(use),
      decoder_(value_of(Decoder::create(options.config))) {}

void VideoWriter::write(const Job& job) { Y4mFile(job, options_, decoder_, reporter_, use_).write(); }

}  // namespace jp2cuda::cli
