# shellcheck shell=bash
# Shared by the scripts in this folder, which run from the repository's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpurun

say() { echo "${0##*/}: $*" >&2; }

die() {
    say "$@"
    exit 1
}

# Installs those of the named Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        say "this is not Debian or Ubuntu; assuming that these are installed: $*"
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask an admin for these packages: ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Boost.Process v2 needs 1.81, which is not Debian 12's default.
boost_package() {
    if grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then echo libboost1.81-dev; else echo libboost-dev; fi
}

# Prints the path of an sshd. Its package is only unpacked, since installing it would open this machine to logins.
sshd_path() {
    [[ -x /usr/sbin/sshd ]] && echo /usr/sbin/sshd && return
    local folder=$cache/sshd
    if [[ ! -x $folder/usr/sbin/sshd ]]; then
        mkdir -p "$folder"
        (cd "$folder" && apt-get download -qq openssh-server && dpkg-deb --extract ./*.deb .) >&2 || die "could not get sshd"
    fi
    echo "$folder/usr/sbin/sshd"
}

has_torchrun() { [[ -x $1/torchrun ]] && "$1/python" -c 'import torch.distributed' 2>/dev/null; }

# install_torch NAME CONDA_PACKAGES PIP_PACKAGES; prints the new environment's bin folder.
install_torch() {
    local folder=$cache/$1 conda_packages pip_packages conda
    read -ra conda_packages <<<"$2"
    read -ra pip_packages <<<"$3"
    if ! has_torchrun "$folder/bin"; then
        say "installing PyTorch in $folder"
        rm -rf "$folder"
        mkdir -p "$cache"
        if conda=$(type -P micromamba || type -P mamba || type -P conda); then
            "$conda" create -y -q -p "$folder" -c conda-forge "${conda_packages[@]}" >&2
        else
            install_packages python3-venv
            python3 -m venv "$folder" && "$folder/bin/pip" install -q "${pip_packages[@]}" >&2
        fi
        has_torchrun "$folder/bin" || die "could not install PyTorch ($3); micromamba on PATH would help"
    fi
    echo "$folder/bin"
}

# Prints the bin folder of the PyTorch that is on PATH, or of one installed for the purpose.
torch_bin() {
    local torchrun
    if torchrun=$(command -v torchrun) && has_torchrun "${torchrun%/*}"; then
        echo "${torchrun%/*}"
    else
        install_torch torch-new 'python=3.12 pytorch-cpu numpy' 'torch numpy'
    fi
}

old_torch_bin() {
    install_torch torch-1.13 'python=3.10 pytorch-cpu=1.13 numpy<2 setuptools<70' 'torch==1.13.1 numpy<2'
    # Without conda it runs on Debian's Python 3.11, where a loop over a flag enum skips the zero flag,
    # which breaks this torchrun.
    local launcher=$cache/torch-1.13/lib/python3.11/site-packages/torch/distributed/elastic/multiprocessing/api.py
    [[ ! -f $launcher ]] || sed -i 's/ in Std:$/ in Std.__members__.values():/' "$launcher"
}

# Its NCCL records nothing by default, and its init_process_group already connects lazily.
middle_torch_bin() { install_torch torch-2.6 'python=3.11 pytorch-cpu=2.6 numpy' 'torch==2.6.0 numpy'; }

# Prints the bin folder of Accelerate, DeepSpeed, Lightning and Transformers, on top of the newest PyTorch.
frameworks_bin() {
    local folder=$cache/frameworks torch site='import sysconfig; print(sysconfig.get_path("purelib"))'
    if [[ ! -e $folder/complete-2 ]]; then
        say "installing Accelerate, DeepSpeed, Lightning and Transformers in $folder"
        torch=$(torch_bin)
        "$torch/python" -m venv --clear "$folder"
        "$torch/python" -c 'import os, torch; print(os.path.dirname(torch.__path__[0]))' \
            >"$("$folder/bin/python" -c "$site")/torch.pth"
        "$folder/bin/pip" install -q accelerate deepspeed lightning transformers >&2 || die "could not install the frameworks"
        touch "$folder/complete-2"
    fi
    echo "$folder/bin"
}

# fetch_nvidia NAME PIP_PACKAGE...; unpacks NVIDIA's own wheels, and prints the folder.
fetch_nvidia() {
    local folder=$cache/nvidia-$1
    shift
    if [[ ! -d $folder ]]; then
        say "fetching ${*: -1}"
        "$(tools_bin)/pip" install -q --target "$folder.partial" "$@" >&2 || die "could not fetch $*"
        mv "$folder.partial" "$folder"
    fi
    echo "$folder"
}

# Prints the path of promtool. Its package is only unpacked, since installing it would start a server.
promtool_path() {
    command -v promtool && return
    local folder=$cache/promtool
    if [[ ! -x $folder/usr/bin/promtool ]]; then
        mkdir -p "$folder"
        # Debian 12 has it in the server's package.
        (cd "$folder" && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; } &&
            dpkg-deb --extract ./*.deb .) >&2 || die "could not get promtool"
    fi
    echo "$folder/usr/bin/promtool"
}

# Prints the bin folder of the Python test runner and linters.
tools_bin() {
    local folder=$cache/tools
    if ! cmp -s scripts/requirements.txt "$folder/requirements.txt"; then
        install_packages python3-venv
        python3 -m venv --clear "$folder"
        "$folder/bin/pip" install -q -r scripts/requirements.txt >&2 || die "could not install the test tools"
        cp scripts/requirements.txt "$folder/"
    fi
    echo "$folder/bin"
}

# build [CMAKE_OPTION...]
build() {
    cmake --preset release "$@" >/dev/null
    cmake --build --preset release
}
