# What ./dev needs, and how it gets it. This file is sourced, with $root and $build set.
# shellcheck shell=bash disable=SC2034,SC2154

build_packages=(g++ meson ninja-build pkg-config ccache libopenjp2-7-dev libpng-dev libgl-dev libgstreamer1.0-dev
  libgstreamer-plugins-base1.0-dev libgstreamer-plugins-bad1.0-dev gstreamer1.0-tools gstreamer1.0-plugins-base
  gstreamer1.0-plugins-good gstreamer1.0-plugins-bad)
test_packages=(libgtest-dev libboost-context-dev libopenjph-dev liblzma-dev)
media_packages=(ffmpeg python3-gi python3-numpy gir1.2-gst-plugins-base-1.0)
bench_packages=(libjxl-testdata libopenjp2-tools openjph-tools python3-numpy python3-pil)

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

need_packages() {
  local package missing=() as_root=()
  command -v dpkg-query >/dev/null || return 0 # on other systems, Meson names what is missing
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# FOLDER REQUIREMENT...: installs Python packages into an environment of their own.
need_wheels() {
  local folder=$1
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) != "$*" ]] || return 0
  need_packages python3-venv
  say "fetching $*"
  /usr/bin/python3 -m venv "$folder"
  "$folder/bin/pip" install -q --upgrade "$@" && echo "$*" >"$folder/installed"
}

# Sets $nvcc, to nothing if there is none to be had.
find_nvcc() {
  local driver
  nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc || true)
  [[ -z $nvcc ]] || return 0
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | head -n 1 || true)
  if [[ ! $driver =~ ^[0-9]+\. ]]; then
    say "there is no nvcc and no NVIDIA driver, so the GPU kernels are not built"
  elif ((${driver%%.*} < 580)); then
    say "there is no nvcc, and NVIDIA's compiler wheels are for CUDA 13, which driver $driver cannot run."
    say "The GPU kernels are not built: install a CUDA 12 toolkit, and run this again."
  else
    need_wheels "$build/cuda" nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,cuda-cccl,nvvm,nvtx}==13.0.*
    nvcc=$(find "$build/cuda" -path '*/cu13/bin/nvcc' -print -quit)
  fi
}

# The benchmark's peer: the newest nvJPEG2000, unless NVJPEG2K_LIBRARY names one.
find_peer() {
  local major
  [[ -z ${NVJPEG2K_LIBRARY:-} && -n $nvcc ]] || return 0
  major=$("$nvcc" --version | sed -n 's/.*release \([0-9]*\)\..*/\1/p')
  need_wheels "$build/peer" "nvidia-nvjpeg2k-cu$major"
  NVJPEG2K_LIBRARY=$(find "$build/peer" -name 'libnvjpeg2k.so*' -print -quit)
  export NVJPEG2K_LIBRARY
}

# FOLDER OPTION...: Meson runs again only when the options have changed.
configure() {
  local folder=$1 again=()
  shift
  [[ ! -f $folder/build.ninja ]] || again=(--reconfigure)
  [[ -f $folder/build.ninja && $(cat "$folder/options" 2>/dev/null) == "$*" ]] && return 0
  mkdir -p "$folder"
  meson setup "${again[@]}" "$folder" "$root" "$@" >"$folder/setup.log" || {
    cat "$folder/setup.log"
    return 1
  }
  echo "$*" >"$folder/options"
}

# FOLDER TARGET...: off a terminal, progress is left out.
compile() {
  if [[ -t 1 ]]; then
    ninja -C "$@"
  else
    ninja -C "$@" | { grep -Ev '^(\[[0-9]+/[0-9]+\]|ninja: (Entering|no work))' || true; }
  fi
}
