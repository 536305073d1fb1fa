#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace gpurun {
namespace {

int write_in_place(const std::string& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  return file ? write_all(file.get(), content) : errno;
}

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 8192> block{};
  while (content.size() < max_bytes) {
    const ssize_t count = read(file.get(), block.data(), std::min(block.size(), max_bytes - content.size()));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) content.append(block.data(), static_cast<std::size_t>(count));
  }
  return content;
}

int write_atomically(const std::string& path, std::string_view content, unsigned mode) {
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  const bool names_a_descriptor = path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
  if (names_a_descriptor || (exists && !S_ISREG(existing.st_mode))) return write_in_place(path, content);

  // Replace what a symbolic link points to, not the link.
  std::array<char, PATH_MAX> resolved{};
  const std::string target = realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
  const std::string partial = cat(target, ".", host_name(), ".", getpid(), ".partial");
  Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return errno;
  if (exists) fchmod(file.get(), existing.st_mode & ACCESSPERMS);
  int error = write_all(file.get(), content);
  if (close(file.release()) != 0 && error == 0) error = errno;
  if (error == 0 && rename(partial.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) unlink(partial.c_str());
  return error;
}

Strings list_folder(const std::string& folder, std::string_view suffix) {
  Strings paths;
  DIR* const listing = opendir(folder.c_str());
  if (listing == nullptr) return paths;
  while (const dirent* entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with('.') && name.ends_with(suffix)) paths.push_back(cat(folder, "/", name));
  }
  closedir(listing);
  std::ranges::sort(paths);
  return paths;
}

int make_private_folder(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (!path_exists(folder) && mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) return errno;
  }
  return 0;
}

std::string random_hex(std::size_t bytes) {
  const std::string random = read_file("/dev/urandom", bytes).value_or("");
  if (random.size() != bytes) throw_errno("cannot read /dev/urandom");
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : random) hex += {digits[byte / 16U], digits[byte % 16U]};
  return hex;
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string environment_value(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace gpurun
