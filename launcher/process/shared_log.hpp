#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace gpurun {

/// Keeps apart the output of gpuruns on one host that write to the same file.
///
/// Nothing in a file says who wrote it. So only the first gpurun, the owner, hands the file to its job.
/// The others relay, and list what they write in a ledger, which tells the owner what to skip.
class SharedLog {
 public:
  struct Range {
    off_t start;
    off_t end;
  };

  /// Only gpuruns with the same `circle` are kept apart.
  SharedLog(int stream, int circle);
  /// Becomes the owner if there is none. Returns false if there is one.
  bool claim();
  ~SharedLog();
  SharedLog(const SharedLog&) = delete;
  SharedLog& operator=(const SharedLog&) = delete;

  /// The file, open for reading; negative if it can't be read.
  [[nodiscard]] int reader() const { return reader_.get(); }
  /// Asks the server on a network file system, where fstat may answer from a cache.
  [[nodiscard]] off_t size() const { return lseek(reader(), 0, SEEK_END); }

  /// For the owner: the file's size now. Adds what the others have written up to there to `foreign`.
  off_t look(std::vector<Range>& foreign);
  /// For what the owner is to skip. Returns 0 or errno.
  int write(std::string_view bytes);

 private:
  [[nodiscard]] Descriptor open_ledger(int flags) const;

  int stream_;
  Descriptor reader_;
  std::string ledger_path_;
  Descriptor ledger_;
};

}  // namespace gpurun
