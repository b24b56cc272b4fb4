#include "core/cli/options.h"

#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/cli/color_options.h"
#include "core/cli/numbers.h"

namespace jp2cuda::cli {

const char* const kUsage = R"(usage: jp2cuda-decode [OPTION...] IN OUT
       jp2cuda-decode [OPTION...] IN... FOLDER/
       jp2cuda-decode --info IN...

Decodes JPEG 2000 and HTJ2K on an NVIDIA GPU, or with OpenJPEG if there is none.
OUT.png and OUT.pnm are pictures to look at. OUT.pgx writes OUT_0.pgx, OUT_1.pgx
and so on: each channel at its own size, with its values unchanged.
OUT.tif and OUT.npy have all the bands with their true values, and may be larger
than memory. OUT.y4m has all the frames, for an encoder.
IN may be a DCP or IMF folder, a playlist or an MXF track file.
IN may be - for standard input, and OUT may be - for standard output.

  --backend B        auto (the default), cuda or cpu
  --device N         the GPU to use
  --index N          which picture or frame, counted from 0
  --reduce N         drop N resolution levels, each of which halves the size
  --layers N         decode only the first N quality layers
  --region X,Y,W,H   decode only this rectangle, in full-size pixels
  --components A,... the bands to show, counted from 0 after colours are converted:
                     one is gray and three are RGB; a second or fourth is alpha
  --color-space S    auto (the default), gray, rgb, ycbcr or xyz
  --range R          of the samples: auto (the default), full or limited
  --matrix M         of YCbCr samples: auto (the default), bt601, bt709 or bt2020
  --color-management B
                     true (the default) converts colours to sRGB; false keeps
                     the code values, and a PNG file gets the ICC profile
  --adapt-cinema-white
                     show the greenish white of a DCI projector as white
  --format F         png (the default), pnm, pgx, tif, npy or y4m, whatever
                     OUT's suffix
  --playlist P       which of a package's playlists, by id or file name
  --keys FILE        lines of KEY-ID HEX-KEY, for an encrypted package
  --eye E            left (the default) or right
  --max-memory N     the most bytes of memory; K, M or G may follow
  --max-pixels N     refuse a picture of more pixels; 0, the default, is no limit
  --salvage          write what can be decoded of a damaged file, with a warning
  --strict           fail on a damaged file (the default)
  --stats            print counters and the time of each stage
  --info             describe the files, and decode nothing
  --json             the same, as a line of JSON for each
  --help, --version

Exit status: 0 decoded, 1 some file was not decoded, 2 bad usage.
)";

namespace {

constexpr option kOptions[] = {{"backend", required_argument, nullptr, 'b'},
                               {"device", required_argument, nullptr, 'd'},
                               {"index", required_argument, nullptr, 'n'},
                               {"reduce", required_argument, nullptr, 'r'},
                               {"layers", required_argument, nullptr, 'l'},
                               {"region", required_argument, nullptr, 'g'},
                               {"components", required_argument, nullptr, kComponents},
                               {"color-space", required_argument, nullptr, kColorSpace},
                               {"range", required_argument, nullptr, kRange},
                               {"matrix", required_argument, nullptr, kMatrix},
                               {"color-management", required_argument, nullptr, kColorManagement},
                               {"adapt-cinema-white", no_argument, nullptr, kAdaptCinemaWhite},
                               {"format", required_argument, nullptr, 'f'},
                               {"max-memory", required_argument, nullptr, 'm'},
                               {"max-pixels", required_argument, nullptr, 'p'},
                               {"salvage", no_argument, nullptr, 'a'},
                               {"strict", no_argument, nullptr, 's'},
                               {"stats", no_argument, nullptr, 't'},
                               {"info", no_argument, nullptr, 'i'},
                               {"json", no_argument, nullptr, 'j'},
                               {"playlist", required_argument, nullptr, 'y'},
                               {"keys", required_argument, nullptr, 'k'},
                               {"eye", required_argument, nullptr, 'e'},
                               {"help", no_argument, nullptr, 'h'},
                               {"version", no_argument, nullptr, 'v'},
                               {}};

// `word` is the last argument that getopt has finished with, or empty if it stopped within one.
[[noreturn]] void reject_option(const std::string& word) {
  if (!word.starts_with("--")) throw UsageError(std::string("unknown option -") + char(optopt));
  const std::string name = word.substr(0, word.find('='));
  if (optopt != 0) throw UsageError(name + " takes no value");
  std::string meanings;
  for (const option& known : std::span(kOptions, std::size(kOptions) - 1)) {
    const std::string whole = std::string("--") + known.name;
    if (whole.starts_with(name)) meanings.append(meanings.empty() ? "" : " or ").append(whole);
  }
  throw UsageError(meanings.empty() ? "unknown option " + name : name + " could be " + meanings);
}

std::uint64_t parse_bytes(const std::string& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::size_t unit =
      digits + 1 == text.size() ? std::string_view("KkMmGg").find(text.back()) : text.npos;
  if (digits == 0 || (digits < text.size() && unit == text.npos)) {
    throw UsageError("--max-memory takes a whole number, which K, M or G may follow; not '" + text + "'");
  }
  const std::size_t shift = unit == text.npos ? 0 : 10 * (unit / 2 + 1);
  const auto count = parse_number<std::uint64_t>(text.substr(0, digits), "--max-memory");
  if (count << shift >> shift != count) throw UsageError("--max-memory " + text + " is 2^64 bytes or more");
  return count << shift;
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

media::Eye parse_eye(const std::string& text) {
  if (strcasecmp(text.c_str(), "left") == 0) return media::Eye::left;
  if (strcasecmp(text.c_str(), "right") == 0) return media::Eye::right;
  throw UsageError("--eye takes left or right, not '" + text + "'");
}

std::optional<FileFormat> format_of(const Path& file) {
  const std::string suffix = suffix_of(file);
  if (suffix == "pgx") return FileFormat::pgx;
  if (suffix == "png") return FileFormat::png;
  if (suffix == "pnm" || suffix == "pgm" || suffix == "ppm") return FileFormat::pnm;
  if (suffix == "tif" || suffix == "tiff") return FileFormat::tiff;
  if (suffix == "npy") return FileFormat::npy;
  if (suffix == "y4m") return FileFormat::y4m;
  return std::nullopt;
}

FileFormat parse_format(const std::string& text) {
  const std::optional<FileFormat> format = format_of("name." + text);
  if (!format || text.find('.') != text.npos) {
    throw UsageError("--format takes png, pnm, pgx, tif, npy or y4m, not '" + text + "'");
  }
  return *format;
}

bool is_named_as_picture(const Path& file) {
  static const std::set<std::string> kOtherSuffixes = {"avif", "bmp", "dpx",  "exr", "gif", "heic",
                                                       "jpeg", "jpg", "jxl",  "pam", "pbm", "pdf",
                                                       "raw",  "tga", "webp", "yuv"};
  return format_of(file) || has_jpeg2000_suffix(file) || kOtherSuffixes.contains(suffix_of(file));
}

// `format` is the value of --format, or empty.
void choose_format(const Path& output, const std::string& format, Options& options) {
  const std::optional<FileFormat> by_suffix = format_of(output);
  if (!format.empty()) {
    if (by_suffix != options.format && is_named_as_picture(output)) {
      options.warning = "--format " + format + " overrules the suffix of " + output.string();
    }
  } else if (by_suffix) {
    options.format = *by_suffix;
  } else if (is_named_as_picture(output) || plain_file_of(output)) {
    throw UsageError(
        "the output must end in .png, .pnm, .pgx, .tif, .npy or .y4m, or in '/' for a folder; not '" +
        output.string() + "'");
  }
}

void assign_outputs(std::vector<Path> paths, const std::string& format, Options& options) {
  if (paths.size() < 2) throw UsageError("an input and an output are needed");
  const Path last = paths.back();
  paths.pop_back();
  if (last.empty()) throw UsageError("the output's name is empty");
  if (!format.empty()) options.format = parse_format(format);
  std::error_code ignored;
  if (!is_standard_stream(last) && (!last.has_filename() || std::filesystem::is_directory(last, ignored))) {
    options.folder = last;
    for (const Path& path : paths) {
      Path name =
          is_standard_stream(path) ? "stdin" : (path.has_filename() ? path : path.parent_path()).filename();
      options.jobs.push_back({path, last / name.replace_extension(format.empty() ? "png" : format)});
    }
    return;
  }
  if (paths.size() > 1) {
    throw UsageError("with several inputs, the output must be a folder; end a new one's name in '/'");
  }
  if (is_standard_stream(last) && isatty(STDOUT_FILENO)) {
    throw UsageError("standard output is a terminal; send the picture to a file or a pipe");
  }
  choose_format(last, format, options);
  options.jobs.push_back({paths[0], last});
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  std::string format;
  if (const char* keys = std::getenv("JP2CUDA_KEYS")) options.keys = keys;
  opterr = 0;
  for (int key, before = optind; (key = getopt_long(argc, argv, ":h", kOptions, nullptr)) != -1;
       before = optind) {
    if (const option* known = std::ranges::find(kOptions, key, &option::val); known != std::end(kOptions)) {
      options.given.insert(known->name);
    }
    switch (key) {
      case 'b': options.config.backend = parse_backend(optarg); break;
      case 'd': options.config.device = parse_number<int>(optarg, "--device"); break;
      case 'n': options.index = parse_number<std::uint32_t>(optarg, "--index"); break;
      case 'r': options.selection.reduce = parse_number<std::uint32_t>(optarg, "--reduce"); break;
      case 'l': options.selection.layers = parse_number<std::uint32_t>(optarg, "--layers"); break;
      case 'g': options.selection.region = parse_region(optarg); break;
      case 'f': format = optarg; break;
      case 'm': options.config.max_memory = parse_bytes(optarg); break;
      case 'p': options.max_pixels = parse_number<std::uint64_t>(optarg, "--max-pixels"); break;
      case 'a': options.salvage = true; break;
      case 's': break;
      case 't': options.stats = true; break;
      case 'y': options.playlist = optarg; break;
      case 'k': options.keys = optarg; break;
      case 'e': options.eye = parse_eye(optarg); break;
      case 'j': options.json = true; [[fallthrough]];
      case 'i': options.action = Options::Action::info; break;
      case 'h': options.action = Options::Action::help; return options;
      case 'v': options.action = Options::Action::version; return options;
      case ':': throw UsageError(std::string(argv[optind - 1]) + " needs a value");
      case '?': reject_option(optind > before ? argv[optind - 1] : "");
      default: set_color_option(ColorOption(key), optarg ? optarg : "", options);
    }
  }
  if (options.salvage && options.given.contains("strict"))
    throw UsageError("--salvage and --strict contradict each other");
  const std::vector<Path> paths(argv + optind, argv + argc);
  if (options.action == Options::Action::decode) {
    assign_outputs(paths, format, options);
    if (options.format == FileFormat::pgx && changes_colors(options)) {
      throw UsageError(
          "PGX has every channel unchanged, and takes no --components, --color-space, --range, --matrix or "
          "--adapt-cinema-white");
    }
  } else {
    if (paths.empty()) throw UsageError("--info needs a file");
    for (const Path& path : paths) options.jobs.push_back({path, {}});
  }
  if (std::ranges::count_if(options.jobs, is_standard_stream, &Job::input) > 1) {
    throw UsageError("standard input can be read only once");
  }
  return options;
}

}  // namespace jp2cuda::cli
