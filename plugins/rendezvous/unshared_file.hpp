#pragma once

#include "meetings.hpp"

namespace gpurun::rendezvous {

/// Proves, with its twins on the job's other hosts, that the ranks wait on different files of one name.
///
/// Each twin whose ranks wait on a file that only its host sees shares a description of that. The
/// coordinator's twin hears them all. If they cover the whole world, it shares the proof, and every twin
/// emits it.
class UnsharedFile {
 public:
  explicit UnsharedFile(plugin::Host& host) : host_(host) {}

  void on_tick(const Meetings& meetings);
  void on_shared(const plugin::Event& shared, const Meetings& meetings);

 private:
  void share_proof(const plugin::Event& last) const;

  plugin::Host& host_;
  std::string told_;
  /// By member.
  std::map<int, plugin::Event> waits_;
};

}  // namespace gpurun::rendezvous
