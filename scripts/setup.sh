# What ./dev needs, and how it gets it. This file is sourced, with $root set.
# shellcheck shell=bash disable=SC2034,SC2154

# Downloads, and the files that the tests play, serve every build.
fetched=${JP2CUDA_FETCHED:-$root/build}

build_packages=(g++ meson ninja-build pkg-config ccache libopenjp2-7-dev liblcms2-dev libpng-dev libgl-dev libgstreamer1.0-dev
  libgstreamer-plugins-base1.0-dev libgstreamer-plugins-bad1.0-dev gstreamer1.0-tools gstreamer1.0-plugins-base
  gstreamer1.0-plugins-good gstreamer1.0-plugins-bad)
build_packages+=(libxml2-dev libssl-dev libutf8proc-dev) # for DCP and IMF
build_packages+=(libavformat-dev) # for other containers
build_packages+=(libisal-dev zlib1g-dev libtiff-dev nlohmann-json3-dev libcli11-dev libgeotiff-dev libproj-dev) # for the tool
test_packages=(libgtest-dev libboost-context-dev libopenjph-dev liblzma-dev libgdal-dev gdal-bin python3-gdal time)
media_packages=(ffmpeg gstreamer1.0-libav gstreamer1.0-plugins-base-apps python3-gi python3-numpy gir1.2-gst-plugins-base-1.0
  gir1.2-gst-rtsp-server-1.0)
bench_packages=(libjxl-testdata libopenjp2-tools openjph-tools)
# The Python package's tests and the benchmark compare it with the others.
pytest_wheels=('pytest==9.*' pytest-xdist numpy pillow 'pydicom==3.*' pylibjpeg pylibjpeg-openjpeg imagecodecs tifffile openslide-python
  openslide-bin 'zarr==3.*' rasterio fsspec 'dask[array,distributed]')
nanobind='nanobind==3.1.*'
rattler=py-rattler==0.30.0

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# Runs apt-get once no other program holds its locks, as the updates of a newly booted machine do. Its own option
# DPkg::Lock::Timeout would wait for dpkg's, but not for those of the package lists and the downloads.
apt_get() {
  local as_root=() errors waiting='' deadline=$((SECONDS + ${JP2CUDA_APT_WAIT:-900}))
  ((EUID == 0)) || as_root=(sudo)
  # Builds that run side by side take turns.
  until errors=$("${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive flock /etc/apt apt-get -qq "$@" 2>&1 >/dev/null); do
    if [[ $errors != *"Could not get lock"* ]] || ((SECONDS >= deadline)); then die "apt-get $1 failed: $errors"; fi
    [[ -n $waiting ]] || say "waiting for apt: $(grep -m 1 -o 'Could not get lock.*' <<<"$errors")"
    waiting=1
    sleep 1
  done
  [[ -z $errors ]] || echo "$errors" >&2
}

need_packages() {
  local package missing=()
  command -v dpkg-query >/dev/null || return 0 # on other systems, Meson names what is missing
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# FOLDER REQUIREMENT...: installs Python packages into an environment of their own, made by $interpreter.
need_wheels() {
  local folder=$1
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) != "$*" ]] || return 0
  need_packages python3-venv
  say "fetching $*"
  "${interpreter:-/usr/bin/python3}" -m venv "$folder"
  "$folder/bin/pip" install -q --upgrade "$@"
  echo "$*" >"$folder/installed"
}

# NAME SPEC...: installs conda-forge packages into $fetched/conda/NAME.
need_conda() {
  local prefix=$fetched/conda/$1
  shift
  [[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]] || return 0
  need_wheels "$fetched/rattler" "$rattler"
  say "fetching $* from conda-forge"
  "$fetched/rattler/bin/python" "$root/scripts/conda_install.py" "$prefix" "$@"
  echo "$*" >"$prefix/installed"
}

# The benchmark's peers, unless the environment names others. nvJPEG2000 is the newest that the driver runs, whatever
# CUDA it is for. Without a driver it is for another host, which may run any.
find_peers() {
  local major driver
  if [[ -z ${NVJPEG2K_LIBRARY:-} ]]; then
    driver=$(cuda_of_driver)
    for major in 12 13; do
      ((major > ${driver:-13})) || need_wheels "$fetched/peer-cu$major" "nvidia-nvjpeg2k-cu$major"
    done
    # Each wheel's version is in the name of its dist-info folder.
    NVJPEG2K_LIBRARY=$(find "$(find -H "$fetched"/peer-cu* -name 'nvidia_nvjpeg2k_cu*.dist-info' |
      sed -E 's|(.*)/.*-([0-9.]+)\.dist-info|\2 \1|' | sort -V | tail -n 1 | cut -d ' ' -f 2-)" \
      -name 'libnvjpeg2k.so*' -print -quit)
  fi
  if [[ -z ${OPENJPH_PREFIX:-} ]]; then
    need_conda openjph openjph
    OPENJPH_PREFIX=$fetched/conda/openjph
  fi
  export NVJPEG2K_LIBRARY OPENJPH_PREFIX
}

# FOLDER OPTION... [-- OPTION...]: Meson runs again only when the first options have changed, or there are others.
# Those others are the user's, and Meson remembers them.
configure() {
  local folder=$1 again=() standing=()
  shift
  while (($# > 0)) && [[ $1 != -- ]]; do
    standing+=("$1")
    shift
  done
  if [[ -f $folder/build.ninja ]]; then
    (($# > 1)) || [[ $(cat "$folder/options" 2>/dev/null) != "${standing[*]}" ]] || return 0
    again=(--reconfigure)
  fi
  mkdir -p "$folder"
  meson setup "${again[@]}" "$folder" "$root" "${standing[@]}" "${@:2}" >"$folder/setup.log" || {
    cat "$folder/setup.log"
    return 1
  }
  echo "${standing[*]}" >"$folder/options"
}

# FOLDER TARGET...: off a terminal, progress is left out.
compile() {
  if [[ -t 1 ]]; then
    ninja -C "$@"
  else
    ninja -C "$@" | { grep -Ev '^(\[[0-9]+/[0-9]+\]|ninja: (Entering|no work))' || true; }
  fi
}
