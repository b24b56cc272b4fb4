"""The names that the release's manual shows are still there. `check` runs this, with JP2CUDA_SOURCE at that manual."""

import inspect
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import gi
import jp2cuda

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASE = Path(os.environ["JP2CUDA_SOURCE"])
PICTURE = Path(os.environ["JP2CUDA_MEDIA"], "frame0.jp2")


def page(name):
    return (RELEASE / "docs" / name).read_text()


def quoted(text):
    return re.findall(r"`([^`\n]+)`", text)


def rows(name, heading):
    """The cells of each row of a page's tables whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page(name), re.MULTILINE)
    assert tables, f"{name} has no table of {heading}"
    return [[cell.strip() for cell in line.split("|")[1:-1]] for table in tables for line in table.splitlines()]


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *command, statuses=(0,), **environment):
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True, timeout=100
        )
        self.assertIn(done.returncode, statuses, done.stderr)
        return done.stdout


class Elements(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        Gst.init(None)

    def test_properties_keep_their_defaults_and_named_values(self):
        for factory, name in (("jp2cudadec", "element.md"), ("jp2cudasrc", "packages.md")):
            element = Gst.ElementFactory.make(factory)
            specs = {spec.name: spec for spec in element.list_properties()}
            for first, *others in rows(name, "Property"):
                with self.subTest(first):
                    spec = specs[first.strip("`")]
                    self.assertTrue(spec.flags & GObject.ParamFlags.WRITABLE)
                    default = others[0].strip("`") if len(others) == 2 else ""
                    if spec.value_type.is_a(GObject.TYPE_ENUM):
                        value = element.get_property(spec.name)
                        shown = {word for word in quoted(" ".join(others)) if word.isalnum()} - specs.keys()
                        self.assertLessEqual(shown, {each.value_nick for each in value.__enum_values__.values()})
                        self.assertIn(default, ("", value.value_nick))
                    elif re.fullmatch(r"-?\d+|true|false", default):
                        self.assertEqual(element.get_property(spec.name), json.loads(default))

    def test_stats_keep_their_fields(self):
        shown = set()
        for first, meaning in rows("element.md", "Field"):
            for field in quoted(first):
                shown |= {field[:-1] + end for end in quoted(meaning)} if field.endswith("…") else {field}
        self.assertLessEqual({"parse-ns", "pinned-evicted"}, shown)
        pipeline = Gst.parse_launch(f'filesrc location="{PICTURE}" ! jp2cudadec name=it stage-timing=true ! fakesink')
        pipeline.set_state(Gst.State.PLAYING)
        pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR)
        pipeline.set_state(Gst.State.NULL)
        stats = pipeline.get_by_name("it").get_property("stats")
        self.assertEqual({field for field in shown if not stats.has_field(field)}, set())

    def test_pads_keep_their_names_media_types_and_formats(self):
        def pads_of(factory):
            templates = Gst.ElementFactory.find(factory).get_static_pad_templates()
            return {pad.name_template: set(re.findall(r"[\w/-]+", pad.get_caps().to_string())) for pad in templates}

        types = set(re.findall(r"`(image/[\w-]+)`", page("element.md")))
        self.assertIn("image/jph", types)
        self.assertLessEqual(types, pads_of("jp2cudadec")["sink"])
        self.assertLessEqual(types - {"image/x-jpc-striped"}, pads_of("jp2cudaparse")["sink"])
        formats = {word for row in rows("element.md", "Content") for word in quoted(" ".join(row))}
        if Gst.version()[1] < 24:
            formats.remove("GBR_16LE")
        self.assertLessEqual(formats, pads_of("jp2cudadec")["src"])
        for pad, content in rows("packages.md", "Pad"):
            self.assertIn(quoted(content)[0], pads_of("jp2cudasrc")[pad.strip("`")])
        self.assertIsNotNone(Gst.ElementFactory.find("jp2cudademux"))


class Tool(InFolder):
    # Each option, with the values that the man page names, or else with one of their kind.
    OPTIONS = """
        --backend=auto/cuda/cpu --device=0 --index=0 --reduce=1 --layers=1 --region=1,2,30,40 --components=2,1,0
        --color-space=auto/gray/rgb/ycbcr/xyz --range=auto/full/limited --matrix=auto/bt601/bt709/bt2020
        --color-management=true/false --adapt-cinema-white --format=png/pnm/pgx/tif/npy/y4m --playlist=cpl.xml
        --keys=/dev/null --eye=left/right --max-memory=90000K/90m/1G --max-pixels=0 --strict --stats --info --json
        --help --version
    """

    def test_every_option_takes_its_values(self):
        options = {name: values for name, _, values in (word.partition("=") for word in self.OPTIONS.split())}
        manual = (RELEASE / "core/cli/jp2cuda-decode.1").read_text().replace("\\-", "-")
        self.assertEqual(options.keys(), set(re.findall(r"--[a-z-]+", manual)))
        for name, values in options.items():
            for value in [values] if values.startswith("/") else values.split("/"):
                with self.subTest(f"{name} {value}"):
                    outputs = [] if name in ("--info", "--json") else ["out/"]
                    statuses = (0, 1) if value == "cuda" else (0,)  # 2 is bad usage
                    self.output_of("jp2cuda-decode", *f"{name} {value}".split(), PICTURE, *outputs, statuses=statuses)

    def test_descriptions_keep_their_keys(self):
        scene = Path(os.environ["JP2CUDA_DATA"], "real/geo/gdal_byte.jp2")
        lines = re.findall(r"^([\w-]+): ", self.output_of("jp2cuda-decode", "--info", scene), re.MULTILINE)
        for keys in (lines, json.loads(self.output_of("jp2cuda-decode", "--json", scene))):
            self.assertLessEqual({"pictures", "crs", "geotransform"}, set(keys))


class C(InFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "jp2cuda.pc").write_text(
            f"Name: jp2cuda\nDescription: Not installed\nVersion: 0\nCflags: -I{ROOT}/core/include\n"
            f"Libs: -L{ROOT}/build/core -Wl,-rpath,{ROOT}/build/core -ljp2cuda\n"
        )

    def build(self, command):
        self.output_of("bash", "-c", command, PKG_CONFIG_PATH=str(self.folder))

    def test_the_example_builds_as_the_manual_says_and_decodes(self):
        (self.folder / "docs").symlink_to(RELEASE / "docs")
        self.build(re.search(r"^cc .*", page("c-api.md"), re.MULTILINE)[0])
        means = " ".join(f"{mean:.3f}" for mean in jp2cuda.imread(PICTURE).mean(axis=(0, 1)) / 255)
        self.assertEqual(self.output_of("./decode_to_array", PICTURE), f"160x120, means {means}\n")

    def test_every_name_of_the_header_is_there(self):
        header = (RELEASE / "core/include/jp2cuda/jp2cuda_c.h").read_text()
        header = re.sub(r"/\*.*?\*/|^#(ifndef|define) JP2CUDA_C_H", "", header, flags=re.DOTALL | re.MULTILINE)
        # Declared again, a function must have the same type.
        functions = re.findall(r"^(\w[\w *]* (jp2cuda_\w+)\([^;]*\);)", header, re.MULTILINE)
        lines = [f"{declared} void (*kept_{name})(void) = (void (*)(void)){name};" for declared, name in functions]
        lines += [f"long kept_{name} = (long){name};" for name in set(re.findall(r"\bJP2CUDA_\w+", header))]
        for body, name in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", header, re.DOTALL):
            members = re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)
            lines += [f"size_t kept_{name}_{member} = offsetof({name}, {member});" for member in members]
        self.assertGreater(len(lines), 150)
        source = "\n".join(["#include <jp2cuda/jp2cuda_c.h>", *lines, "int main(void) { return 0; }"])
        (self.folder / "names.c").write_text(source)
        self.build("cc -std=c99 names.c $(pkg-config --cflags --libs jp2cuda)")


class Python(unittest.TestCase):
    def test_every_name_is_there_and_takes_its_arguments(self):
        listed = re.findall(r"^(?:(\w+)\.)?(\w+)(\(.*\))?$", (HERE / "python_names.txt").read_text(), re.MULTILINE)
        self.assertGreater(len(listed), 20)
        for owner_name, name, call in listed:
            with self.subTest(f"{owner_name} {name}"):
                owner = getattr(jp2cuda, owner_name) if owner_name else jp2cuda
                annotated = {each for base in getattr(owner, "__mro__", ()) for each in inspect.get_annotations(base)}
                self.assertIn(name, {*dir(owner), *annotated})
                if call:
                    arguments = ["_"] * bool(owner_name) + re.findall(r"\w+", call)
                    named = {each: None for each in arguments if each != "_"}
                    inspect.signature(getattr(owner, name)).bind(*[None] * arguments.count("_"), **named)


class Options(InFolder):
    def test_meson_keeps_its_options(self):
        today = re.findall(r"^option\('(\w+)'", (ROOT / "meson_options.txt").read_text(), re.MULTILINE)
        self.assertLessEqual({row[0].strip("`") for row in rows("install.md", "Option")}, set(today))

    def test_the_gdal_driver_keeps_its_options(self):
        today = re.findall(r'<Option name="(\w+)"', self.output_of("gdalinfo", "--format", "JP2CUDA"))
        shown = re.findall(r"-oo (\w+)=", page("scenes.md"))
        self.assertTrue(shown)
        self.assertLessEqual(set(shown), set(today))
