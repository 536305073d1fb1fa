// Which GPUs a binary has code for. Only the fatbins' headers are read, which are never compressed.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace gpurun::plugin {

struct GpuTarget {
  int sm = 0;
  /// "a" for exactly this architecture, "f" for its family, or empty.
  std::string suffix;
  /// For PTX: its ISA version, as 804 for 8.4.
  int isa = 0;

  bool operator<(const GpuTarget& other) const {
    return std::tie(sm, suffix, isa) < std::tie(other.sm, other.suffix, other.isa);
  }
};

/// Over all of a file's fatbins: libraries leave architectures out of single ones on purpose.
struct GpuCode {
  std::set<GpuTarget> sass;
  std::set<GpuTarget> ptx;

  [[nodiscard]] bool empty() const { return sass.empty() && ptx.empty(); }
};

inline std::vector<std::string> target_names(const std::set<GpuTarget>& targets, const std::string& prefix) {
  std::vector<std::string> names;
  for (const auto& target : targets) {
    const std::string name = prefix + std::to_string(target.sm) + target.suffix;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

/// "sm_80 sm_90a compute_90"
inline std::string spell_targets(const GpuCode& code) {
  std::string text;
  for (const auto& names : {target_names(code.sass, "sm_"), target_names(code.ptx, "compute_")}) {
    for (const auto& name : names) text += (text.empty() ? "" : " ") + name;
  }
  return text;
}

namespace detail {

constexpr std::uint32_t fatbin_magic = 0xBA55ED50;

inline std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw std::runtime_error("is cut short or malformed");
  return bytes.substr(offset, size);
}

template <typename Value>
Value value_at(std::string_view bytes, std::uint64_t offset) {
  Value value{};
  std::memcpy(&value, part_of(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

inline void read_entries(std::string_view body, GpuCode& code) {
  constexpr std::uint16_t ptx_kind = 1;
  constexpr std::uint16_t sass_kind = 2;
  while (!body.empty()) {
    const std::string_view header = part_of(body, 0, value_at<std::uint32_t>(body, 4));
    const auto flags = value_at<std::uint64_t>(header, 40);
    GpuTarget target{static_cast<int>(value_at<std::uint32_t>(header, 28) & 0xFFFFU),
                     (flags & 0x100000U) != 0   ? "a"
                     : (flags & 0x200000U) != 0 ? "f"
                                                : ""};
    const auto kind = value_at<std::uint16_t>(header, 0);
    if (kind == ptx_kind)
      target.isa = value_at<std::uint16_t>(header, 26) * 100 + value_at<std::uint16_t>(header, 24);
    if (kind == ptx_kind || kind == sass_kind) (kind == ptx_kind ? code.ptx : code.sass).insert(target);
    body.remove_prefix(header.size() +
                       part_of(body, header.size(), value_at<std::uint64_t>(header, 8)).size());
  }
}

inline void read_containers(std::string_view section, GpuCode& code) {
  // Linkers pad between containers with zeros.
  for (auto start = section.find_first_not_of('\0'); start != std::string_view::npos;
       start = section.find_first_not_of('\0')) {
    section.remove_prefix(start);
    const auto header_size = value_at<std::uint16_t>(section, 6);
    if (value_at<std::uint32_t>(section, 0) != fatbin_magic || header_size < 16)
      throw std::runtime_error("has a malformed fatbin");
    const std::string_view body = part_of(section, header_size, value_at<std::uint64_t>(section, 8));
    read_entries(body, code);
    section.remove_prefix(header_size + body.size());
  }
}

/// Calls `read` for each section of that name.
template <typename Read>
void read_sections(std::string_view file, const std::string& name, const Read& read) {
  const auto header = value_at<Elf64_Ehdr>(file, 0);
  if (header.e_shoff == 0) return;
  // Past 65,279 sections, the first one holds these two numbers.
  const auto first = value_at<Elf64_Shdr>(file, header.e_shoff);
  const std::uint64_t count = header.e_shnum == 0 ? first.sh_size : header.e_shnum;
  const std::string_view table =
      part_of(file, header.e_shoff, std::min<std::uint64_t>(count, file.size()) * sizeof first);
  const auto name_section = value_at<Elf64_Shdr>(
      table, (header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx) * sizeof first);
  const std::string_view names = part_of(file, name_section.sh_offset, name_section.sh_size);
  const std::string wanted = name + '\0';
  for (std::uint64_t offset = 0; offset < table.size(); offset += sizeof first) {
    const auto section = value_at<Elf64_Shdr>(table, offset);
    if (section.sh_type != SHT_NOBITS && section.sh_name < names.size() &&
        names.substr(section.sh_name, wanted.size()) == wanted)
      read(part_of(file, section.sh_offset, section.sh_size));
  }
}

inline GpuTarget target_of_cubin(std::string_view file, const Elf64_Ehdr& header) {
  // ABI 8 moved the architecture up one byte, and the flag for `a` down. CUDA 13 has an attribute in its
  // place.
  const bool is_new = header.e_ident[EI_ABIVERSION] >= 8;
  bool is_exact = (header.e_flags & (is_new ? 0x8U : 0x800U)) != 0;
  read_sections(file, ".nv.compat", [&](std::string_view attributes) {
    is_exact = is_exact || attributes.substr(0, 3) == "\x02\x09\x01";
  });
  return {static_cast<int>(header.e_flags >> (is_new ? 8U : 0U) & 0xFFU), is_exact ? "a" : ""};
}

inline void read_elf(std::string_view file, GpuCode& code) {
  const auto header = value_at<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    throw std::runtime_error("is not a 64-bit little-endian binary");
  constexpr int cuda_machine = 190;  // EM_CUDA, which an old elf.h lacks.
  if (header.e_machine == cuda_machine) {
    code.sass.insert(target_of_cubin(file, header));
  } else {
    read_sections(file, ".nv_fatbin", [&](std::string_view section) { read_containers(section, code); });
  }
}

}  // namespace detail

/// Takes an ELF file, a fatbin or a cubin. Throws a std::runtime_error that completes "the file …".
inline GpuCode parse_gpu_code(std::string_view file) {
  GpuCode code;
  if (file.substr(0, SELFMAG) == ELFMAG) {
    detail::read_elf(file, code);
  } else if (file.size() >= 4 && detail::value_at<std::uint32_t>(file, 0) == detail::fatbin_magic) {
    detail::read_containers(file, code);
  } else {
    throw std::runtime_error(file.empty() ? "is empty" : "is not an ELF binary or a fatbin");
  }
  return code;
}

inline GpuCode read_gpu_code(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0)
    throw std::runtime_error("can't be read: " + std::generic_category().message(errno));
  const auto size = static_cast<std::size_t>(status.st_size);
  void* const mapped =
      S_ISREG(status.st_mode) && size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  close(file);
  if (mapped == MAP_FAILED)
    throw std::runtime_error(S_ISREG(status.st_mode) && size == 0 ? "is empty" : "is not a regular file");
  const std::shared_ptr<void> unmap(mapped, [size](void* start) { munmap(start, size); });
  madvise(mapped, size, MADV_RANDOM);
  return parse_gpu_code({static_cast<const char*>(mapped), size});
}

enum class Fit {
  native,
  /// The driver compiles its PTX at the first launch.
  through_ptx,
  /// It has PTX for this GPU, in a version newer than the driver reads.
  ptx_too_new,
  none,
};

/// `driver_cuda` is 12040 for 12.4, or 0 to assume a driver that is new enough.
inline Fit fit_of(const GpuCode& code, int sm, int driver_cuda = 0) {
  const auto is_tegra = [](int arch) {
    return arch == 32 || arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 101 || arch == 110;
  };
  const auto in_family = [&](const GpuTarget& target) {
    // CUDA 13 renamed Thor from sm_101 to sm_110.
    return target.sm == sm || (target.sm == 101 && sm == 110) ||
           (target.suffix != "a" && target.sm / 10 == sm / 10 && target.sm < sm && !is_tegra(sm) &&
            !is_tegra(target.sm));
  };
  if (std::any_of(code.sass.begin(), code.sass.end(), in_family)) return Fit::native;
  // PTX 7.x came with CUDA 11.x, 8.x with 12.x, and so on; from 12.6 the minor number lags by one.
  const int minor = driver_cuda % 1000 / 10;
  const int newest_isa =
      (driver_cuda / 1000 - 4) * 100 + (driver_cuda / 1000 == 12 && minor >= 6 ? minor - 1 : minor);
  Fit fit = Fit::none;
  for (const auto& target : code.ptx) {
    if (target.suffix.empty() ? target.sm > sm : !in_family(target)) continue;
    if (driver_cuda == 0 || target.isa <= newest_isa) return Fit::through_ptx;
    fit = Fit::ptx_too_new;
  }
  return fit;
}

inline bool runs(Fit fit) { return fit == Fit::native || fit == Fit::through_ptx; }

}  // namespace gpurun::plugin
