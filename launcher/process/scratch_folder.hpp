#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace gpurun {

/// A private folder for one attempt's socket, changes and NCCL's warnings, removed with its files at the end.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  /// Empty if no folder could be made; the job runs all the same.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  /// systemd's cleaner passes a locked folder by.
  Descriptor lock_;
};

void remove_scratch_folder(const std::string& path);

/// The scratch folders of this user's gpuruns.
Strings find_scratch_folders();
/// The pid of the gpurun that made the folder.
int owner_of_scratch_folder(const std::string& path);

}  // namespace gpurun
