#include "core/cli/options.h"

#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <string_view>

namespace jp2cuda::cli {

const char* const kUsage = R"(usage: jp2cuda-decode [OPTION...] IN OUT
       jp2cuda-decode [OPTION...] IN... FOLDER/
       jp2cuda-decode --info IN...

Decodes JPEG 2000 and HTJ2K on an NVIDIA GPU, or with OpenJPEG if there is none.
OUT.png and OUT.pnm are pictures to look at. OUT.pgx writes OUT_0.pgx, OUT_1.pgx
and so on: each channel at its own size, with its values unchanged.

  --backend B        auto (the default), cuda or cpu
  --device N         the GPU to use
  --reduce N         drop N resolution levels, each of which halves the size
  --layers N         decode only the first N quality layers
  --region X,Y,W,H   decode only this rectangle, in full-size pixels
  --format F         png (the default), pnm or pgx, for the files in FOLDER
  --max-memory N     bytes of working memory; K, M or G may follow
  --strict           fail on a damaged file, instead of warning
  --stats            print counters and the time of each stage
  --info             describe the files, and decode nothing
  --help, --version

Exit status: 0 decoded, 1 some file was not decoded, 2 bad usage.
)";

namespace {

template <class T>
T parse_number(std::string_view text, const char* option) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || text.starts_with('-')) {
    throw UsageError(std::string(option) + " takes a whole number, not '" + std::string(text) + "'");
  }
  return value;
}

std::uint64_t parse_bytes(std::string_view text) {
  const std::size_t unit = text.empty() ? std::string_view::npos : std::string_view("KMG").find(text.back());
  if (unit == std::string_view::npos) return parse_number<std::uint64_t>(text, "--max-memory");
  text.remove_suffix(1);
  return std::uint64_t(parse_number<std::uint32_t>(text, "--max-memory")) << (10 * (unit + 1));
}

Rect parse_region(std::string_view text) {
  if (std::count(text.begin(), text.end(), ',') != 3) throw UsageError("--region takes X,Y,WIDTH,HEIGHT");
  Rect region;
  for (std::uint32_t* field : {&region.x, &region.y, &region.width, &region.height}) {
    const std::string_view number = text.substr(0, text.find(','));
    *field = parse_number<std::uint32_t>(number, "--region");
    text.remove_prefix(std::min(number.size() + 1, text.size()));
  }
  if (region.width == 0 || region.height == 0) {
    throw UsageError("--region needs a width and a height above 0");
  }
  return region;
}

Backend parse_backend(std::string_view text) {
  for (const Backend backend : {Backend::automatic, Backend::cuda, Backend::cpu, Backend::emulated}) {
    if (text == name(backend)) return backend;
  }
  throw UsageError("--backend takes auto, cuda or cpu, not '" + std::string(text) + "'");
}

FileFormat parse_format(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::tolower(c); });
  if (text == "pgx") return FileFormat::pgx;
  if (text == "png") return FileFormat::png;
  if (text == "pnm" || text == "pgm" || text == "ppm") return FileFormat::pnm;
  throw UsageError("the output must be png, pnm or pgx, or a folder ending in '/'; not '" + text + "'");
}

void assign_outputs(std::vector<std::filesystem::path> paths, const std::string& format, Options& options) {
  if (paths.size() < 2) throw UsageError("an input and an output are needed");
  const std::filesystem::path last = paths.back();
  paths.pop_back();
  std::error_code ignored;
  if (last.has_filename() && !std::filesystem::is_directory(last, ignored)) {
    if (paths.size() > 1) {
      throw UsageError("with several inputs, the output must be a folder; end a new one's name in '/'");
    }
    options.format = parse_format(!format.empty()        ? format
                                  : last.has_extension() ? last.extension().string().substr(1)
                                                         : "");
    options.jobs.push_back({paths[0], last});
    return;
  }
  const std::string extension = format.empty() ? "png" : format;
  options.format = parse_format(extension);
  options.folder = last;
  for (const auto& path : paths) {
    options.jobs.push_back({path, last / path.filename().replace_extension(extension)});
  }
}

}  // namespace

Options parse_options(int argc, char** argv) {
  static const option kOptions[] = {{"backend", required_argument, nullptr, 'b'},
                                    {"device", required_argument, nullptr, 'd'},
                                    {"reduce", required_argument, nullptr, 'r'},
                                    {"layers", required_argument, nullptr, 'l'},
                                    {"region", required_argument, nullptr, 'g'},
                                    {"format", required_argument, nullptr, 'f'},
                                    {"max-memory", required_argument, nullptr, 'm'},
                                    {"strict", no_argument, nullptr, 's'},
                                    {"stats", no_argument, nullptr, 't'},
                                    {"info", no_argument, nullptr, 'i'},
                                    {"help", no_argument, nullptr, 'h'},
                                    {"version", no_argument, nullptr, 'v'},
                                    {}};
  Options options;
  std::string format;
  opterr = 0;
  for (int key; (key = getopt_long(argc, argv, ":h", kOptions, nullptr)) != -1;) {
    switch (key) {
      case 'b': options.config.backend = parse_backend(optarg); break;
      case 'd': options.config.device = parse_number<int>(optarg, "--device"); break;
      case 'r': options.selection.reduce = parse_number<std::uint32_t>(optarg, "--reduce"); break;
      case 'l': options.selection.layers = parse_number<std::uint32_t>(optarg, "--layers"); break;
      case 'g': options.selection.region = parse_region(optarg); break;
      case 'f': format = optarg; break;
      case 'm': options.config.max_memory = parse_bytes(optarg); break;
      case 's': options.strict = true; break;
      case 't': options.stats = true; break;
      case 'i': options.action = Options::Action::info; break;
      case 'h': options.action = Options::Action::help; return options;
      case 'v': options.action = Options::Action::version; return options;
      case ':': throw UsageError(std::string(argv[optind - 1]) + " needs a value");
      default: throw UsageError(std::string("unknown option ") + argv[optind - 1]);
    }
  }
  const std::vector<std::filesystem::path> paths(argv + optind, argv + argc);
  if (options.action == Options::Action::decode) {
    assign_outputs(paths, format, options);
    return options;
  }
  if (paths.empty()) throw UsageError("--info needs a file");
  for (const auto& path : paths) options.jobs.push_back({path, {}});
  return options;
}

}  // namespace jp2cuda::cli
