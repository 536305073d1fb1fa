#pragma once

#include <mutex>

#include <string>
#include <vector>

#include "detect/rule_pack.hpp"

namespace gpurun {

/// The rule packs and plugin files of one run: those named, those on the search paths, those shipped.
/// A plugin hides one of the same file name that comes later in that order.
class DetectorCatalog {
 public:
  struct Pack {
    std::string path;
    bool shipped = false;
    std::size_t rule_count = 0;
  };

  /// Reads and checks every pack that is not shipped, so that a mistake stops gpurun before the job.
  /// Throws a UserError.
  DetectorCatalog(const Strings& named_packs, const Strings& named_plugins);

  /// Reads the shipped packs on the first call. Returns a warning for each that can't be used.
  Strings load_shipped_packs();

  /// Those that are not shipped come first.
  [[nodiscard]] const std::vector<Rule>& rules() const { return rules_; }
  [[nodiscard]] std::size_t site_rule_count() const { return site_rule_count_; }
  [[nodiscard]] const std::vector<Pack>& packs() const { return packs_; }
  [[nodiscard]] Strings plugins() const;
  /// Whether the user or the site added any detector.
  [[nodiscard]] bool is_extended() const { return extended_; }
  /// Takes the corrections out of these packs' rules. Returns whether they had any.
  bool drop_corrections(const Strings& packs);

  /// Leaves a faulty plugin out of later attempts. Returns false if it had been left out already.
  bool drop_plugin(const std::string& path);

 private:
  void load(Pack& pack);

  std::vector<Pack> packs_;
  std::vector<Rule> rules_;
  Strings plugins_;
  /// Detections on several threads may load the packs, and list or drop plugins.
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  std::size_t site_rule_count_ = 0;
  bool extended_ = false;
  bool shipped_loaded_ = false;
};

}  // namespace gpurun
