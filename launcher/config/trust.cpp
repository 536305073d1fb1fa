#include "config/trust.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpurun {
namespace {

/// Many systems give each user a group of their own, and a umask that lets it write.
bool is_private_group(gid_t id) {
  const passwd* const user = geteuid() == 0 ? nullptr : getpwuid(geteuid());
  const group* const owners = user == nullptr || user->pw_gid != id ? nullptr : getgrgid(id);
  if (owners == nullptr || std::string_view(owners->gr_name) != user->pw_name) return false;
  return owners->gr_mem[0] == nullptr ||
         (owners->gr_mem[1] == nullptr && std::string_view(owners->gr_mem[0]) == user->pw_name);
}

}  // namespace

bool is_in_safe_hands(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  if (missing) return false;
  for (const fs::path& whole : {real, fs::absolute(path, missing)}) {
    fs::path part;
    for (const auto& name : whole) {
      struct stat file {};
      if (lstat((part /= name).c_str(), &file) != 0 || (file.st_uid != 0 && file.st_uid != geteuid()))
        return false;
      const bool is_shared =
          !S_ISLNK(file.st_mode) && (file.st_mode & (file.st_gid == 0 ? S_IWOTH : S_IWOTH | S_IWGRP)) != 0;
      // In a sticky folder such as /tmp, nobody can replace what is another's.
      if (is_shared && (part == real || (file.st_mode & S_ISVTX) == 0)) return false;
    }
  }
  return true;
}

void require_trusted(const std::string& path, const std::string& extended_by) {
  const auto refuse = [&](const std::string& why, const std::string& way_out) {
    throw UserError(fmt::format("refusing {}: {}", path, why), way_out);
  };
  struct stat link {};
  struct stat file {};
  struct stat extender {};
  if (lstat(path.c_str(), &link) != 0 || stat(path.c_str(), &file) != 0) return;
  const bool is_extended = stat(extended_by.c_str(), &extender) == 0 && S_ISREG(extender.st_mode);
  const std::string naming = fmt::format("read it, and name it with `--policy {}`", shell_quoted(path));
  for (const uid_t owner : {link.st_uid, file.st_uid}) {
    if (owner != geteuid() && owner != 0 && !(is_extended && owner == extender.st_uid))
      refuse("another user owns it", extended_by.empty() ? naming : "read it, and make a copy of your own");
  }
  if (!S_ISREG(file.st_mode)) refuse("it is not a regular file", "remove it");
  mode_t others = file.st_mode & (S_IWOTH | S_IWGRP);
  if (is_extended)
    others &= ~(extender.st_mode & (extender.st_gid == file.st_gid ? S_IWOTH | S_IWGRP : S_IWOTH));
  if ((others & S_IWOTH) != 0 || (others != 0 && !is_private_group(file.st_gid))) {
    refuse("other users may write to it", fmt::format("run `chmod go-w {}`{}", shell_quoted(path),
                                                      extended_by.empty() ? ", or " + naming : ""));
  }
}

}  // namespace gpurun
