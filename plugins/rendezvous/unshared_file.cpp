#include "unshared_file.hpp"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <fstream>
#include <gpurun/text.hpp>

#include "network.hpp"
#include "waits.hpp"

namespace gpurun::rendezvous {
namespace {

constexpr std::size_t most_evidence = 8;

/// Empty unless ranks wait on a store file that only this host sees.
std::string describe_local_store(const Meetings& meetings) {
  const Call* const call = longest_call(meetings);
  if (call == nullptr || call->record.field("method") != "file" || meetings.is_all_local(*call)) return {};
  const std::string path = call->endpoint();
  const auto type = local_file_system(path);
  struct stat folder {};
  if (!type || stat(path.substr(0, path.rfind('/') + 1).c_str(), &folder) != 0) return {};
  std::vector<int> ranks;
  for (const auto& [pid, other] : meetings.calls) {
    if (other.store() == call->store() && other.state == Call::State::waiting) ranks.push_back(other.rank());
  }
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return fmt::format(
      "topic=store-file\nfile={}\nworld={}\nranks={}\ntype={}\ncopy={} {} {}\nhost={}\nwhere={}", path,
      call->world(), fmt::join(ranks, ","), *type, boot, folder.st_dev, folder.st_ino, call->record.host,
      call->record.field("where"));
}

plugin::Finding proof_in(const plugin::Event& shared) {
  const std::string path = shared.field("file");
  plugin::Finding proof{
      .kind = GPURUN_FINDING_PROOF,
      .cause = "rendezvous.unshared-file",
      .summary =
          fmt::format("each host has its own copy of the store file {}, so the ranks can never meet", path),
      .host = shared.field("host"),
      .frame = shared.field("where"),
      .evidence = plugin::split_at(shared.field("evidence"), '\t'),
      .advice = {"put the file on a file system that all hosts share, or meet over tcp:// or env://"}};
  if (!shared.field("store").empty())
    proof.corrections = {
        {.id = "tcp-store", .risk = GPURUN_CLASS_SLOWER, .from = path, .to = shared.field("store")}};
  return proof;
}

}  // namespace

void UnsharedFile::on_tick(const Meetings& meetings) {
  if (const std::string store = describe_local_store(meetings); store != told_ && !store.empty())
    host_.request("share", told_ = store);
}

void UnsharedFile::on_shared(const plugin::Event& shared, const Meetings& meetings) {
  if (shared.field("topic") == "unshared-file" && meetings.anyone_waits()) host_.emit(proof_in(shared));
  if (shared.field("topic") != "store-file") return;
  waits_[shared.integer("member")] = shared;
  if (std::ssize(waits_) == shared.integer("members")) share_proof(shared);
}

void UnsharedFile::share_proof(const plugin::Event& last) const {
  const plugin::Event& own = waits_.begin()->second;
  const std::string path = own.field("file");
  const int world = own.integer("world");
  std::map<int, int> member_of_rank;
  std::set<std::string> copies;
  plugin::Strings evidence;
  for (const auto& [member, wait] : waits_) {
    if (wait.field("file") != path || wait.integer("world") != world) return;
    for (const auto& text : plugin::split_at(wait.field("ranks"), ',')) {
      const int rank = plugin::integer_in(text, -1);
      if (rank < 0 || rank >= world || !member_of_rank.emplace(rank, member).second) return;
    }
    copies.insert(wait.field("copy"));
    if (evidence.size() < most_evidence) {
      evidence.push_back(fmt::format("{}: rank {} waits on {}, which is on its own {}", wait.field("host"),
                                     wait.field("ranks"), path, wait.field("type")));
    }
  }
  if (std::ssize(member_of_rank) != world || copies.size() < 2) return;

  // Rank 0 would host a TCP store, and only the coordinator's address is known to be in reach of all.
  std::string store = member_of_rank[0] == 0 ? last.field("coordinator") : "";
  if (store.find(':') != std::string::npos) store = fmt::format("[{}]", store);
  if (!store.empty()) store += fmt::format(":{}", free_port());
  host_.request("share",
                fmt::format("topic=unshared-file\nfile={}\nhost={}\nwhere={}\nstore={}\nevidence={}", path,
                            own.field("host"), own.field("where"), store, fmt::join(evidence, "\t")));
}

}  // namespace gpurun::rendezvous
