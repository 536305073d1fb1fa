#include <gtest/gtest.h>

#include <gpurun/fatbin.hpp>
#include <random>

#include "backend/backend_detector.hpp"
#include "devices/devices_detector.hpp"
#include "fake_host.hpp"

namespace gpurun {
namespace {

template <typename Value>
void put(std::string& bytes, std::size_t offset, Value value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

/// An ELF file whose one fatbin has SASS for sm_90a and PTX 8.4 for compute_80.
std::string small_binary() {
  constexpr std::size_t names = 64;
  constexpr std::size_t fatbin = 96;
  constexpr std::size_t entry_bytes = 64 + 8;
  constexpr std::size_t table = fatbin + 16 + 2 * entry_bytes;
  std::string file(table + 2 * sizeof(Elf64_Shdr), '\0');
  put(file, 0,
      Elf64_Ehdr{.e_ident = {0x7F, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                 .e_shoff = table,
                 .e_shnum = 2,
                 .e_shstrndx = 0});
  file.replace(names + 1, 10, ".nv_fatbin");
  put(file, table, Elf64_Shdr{.sh_offset = names, .sh_size = 32});
  put(file, table + sizeof(Elf64_Shdr),
      Elf64_Shdr{.sh_name = 1, .sh_offset = fatbin, .sh_size = table - fatbin});
  put(file, fatbin, std::array<std::uint32_t, 4>{0xBA55ED50, 0x100001, 2 * entry_bytes, 0});
  put(file, fatbin + 16, std::array<std::uint32_t, 11>{2, 64, 8, 0, 0, 0, 0, 90, 0, 0, 0x100000});
  put(file, fatbin + 16 + entry_bytes, std::array<std::uint32_t, 8>{1, 64, 8, 0, 0, 0, 0x80004, 80});
  return file;
}

}  // namespace

TEST(Fatbin, ReadsTargetsAndSurvivesAnyDamage) {
  const std::string file = small_binary();
  EXPECT_EQ(spell_targets(plugin::parse_gpu_code(file)), "sm_90a compute_80");
  for (std::size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(plugin::parse_gpu_code(file.substr(0, size)), std::runtime_error) << size;
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string damaged = file;
    for (auto changes = 1 + random() % 4; changes > 0; --changes)
      damaged[random() % damaged.size()] = static_cast<char>(random() % 2 == 0 ? 0xFF : random());
    try {
      plugin::parse_gpu_code(damaged);
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Fatbin, WhatRunsWhere) {
  using plugin::Fit;
  const struct {
    plugin::GpuCode code;
    int sm;
    int driver;
    Fit fit;
  } cases[] = {
      {{{{80}}, {}}, 86, 0, Fit::native},
      {{{{86}}, {}}, 80, 0, Fit::none},
      {{{{80}}, {}}, 90, 0, Fit::none},
      {{{{80}}, {}}, 87, 0, Fit::none},
      {{{{101}}, {}}, 110, 0, Fit::native},
      {{{{87}}, {}}, 89, 0, Fit::none},
      {{{{100, "a"}}, {}}, 103, 0, Fit::none},
      {{{{100, "f"}}, {}}, 103, 0, Fit::native},
      {{{}, {{100, "f", 808}}}, 120, 0, Fit::none},
      {{{}, {{90, "a", 800}}}, 100, 0, Fit::none},
      {{{}, {{80, "", 804}}}, 120, 12080, Fit::through_ptx},
      {{{}, {{80, "", 804}}}, 87, 12020, Fit::ptx_too_new},
      {{{}, {{80, "", 807}}}, 90, 12080, Fit::through_ptx},
  };
  for (const auto& c : cases)
    EXPECT_EQ(fit_of(c.code, c.sm, c.driver), c.fit) << spell_targets(c.code) << " on " << c.sm;
}

TEST(DeviceList, AGrantOfWhatIsNoDeviceNumberProvesNoConfinement) {
  const auto gpus = plugin::Inventory::parse("gpu=GPU-a\n").gpus;
  const auto confined_by = [&](const char* grant) {
    return plugin::confinement(gpus, [&](const char*) { return std::string(grant); });
  };
  EXPECT_EQ(confined_by("5"), plugin::Devices{5});
  for (const char* grant : {"111111111111111111111111", "inf", "nan"})
    EXPECT_TRUE(confined_by(grant).empty());
}

TEST(DevicesDetector, NoRemapEverLeavesTheGrant) {
  std::mt19937 random(11);
  const plugin::Strings noise{"", "", "", " ", "\"", "[", "]", "cuda:"};
  const plugin::Strings causes{"devices.none-visible", "devices.invalid-ordinal", "devices.busy",
                               "hardware.gpu"};
  int remaps = 0;
  for (int round = 0; round < 5000; ++round) {
    const int count = 1 + static_cast<int>(random() % 4);
    const int first_on_host = random() % 3 == 0 ? 4 : 0;
    std::string inventory;
    for (int gpu = 0; gpu < count; ++gpu) {
      inventory += "gpu=GPU-" + std::to_string(gpu) +
                   "\nordinal=0\nminor=" + std::to_string(first_on_host + gpu) + "\n";
      inventory += std::array{"", "", "fault=ECC\n", "mode=prohibited\n"}[random() % 4];
    }
    // The grant is known from how the list was made, not from the parser under test.
    std::string list;
    std::set<int> grant;
    bool ended = false;
    for (auto entries = random() % 5; entries > 0; --entries) {
      const int number = static_cast<int>(random() % 9) - 1;
      list += (list.empty() ? "" : ",") + noise[random() % noise.size()] + std::to_string(number) +
              noise[random() % 7];
      ended = ended || number < 0;
      if (!ended) grant.insert(number >= 4 ? (first_on_host == 4 ? number - 4 : -1) : number);
    }
    using Job = Simulation<devices::DevicesDetector>;
    Job job(Job::Fields{{"host", "node0"},
                        {"gpu.inventory", inventory},
                        {"gpu.list-is-set", "1"},
                        {"env.CUDA_VISIBLE_DEVICES", list}});
    job.cause("", {{"cause", causes[random() % causes.size()]}});
    for (const auto& correction :
         job.findings.empty() ? std::vector<plugin::Correction>() : job.findings[0].corrections) {
      ++remaps;
      const std::string to = correction.env.at("CUDA_VISIBLE_DEVICES").value_or("");
      ASSERT_FALSE(to.empty()) << list;
      for (const auto& entry : plugin::split_at(to, ','))
        ASSERT_TRUE(grant.contains(std::stoi(entry)) && std::stoi(entry) < count) << list << " to " << to;
    }
  }
  EXPECT_GT(remaps, 300);
}

TEST(BackendDetector, ACpuTensorOnNcclGetsGlooBesideItWherePyTorchHasThatForm) {
  for (const auto& [version, offers] : {std::pair{"2.4.0", 1U}, std::pair{"1.13.1", 0U}}) {
    Simulation<backend::BackendDetector> job;
    job.record("init", 0, 0, {{"backend", "nccl"}, {"backends", "gloo,nccl"}, {"torch", version}});
    job.cause("RuntimeError: No backend type associated with device type cpu",
              {{"cause", "backend.device-mismatch"}});
    ASSERT_EQ(job.findings.size(), offers);
    for (const auto& finding : job.findings) EXPECT_EQ(finding.corrections.at(0).to, "cpu:gloo,cuda:nccl");
  }
}

}  // namespace gpurun
