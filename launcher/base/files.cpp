#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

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

std::optional<std::string> replaceable_file(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  std::error_code missing;
  fs::path file = path;
  for (int links = 0; links < most_links; ++links) {
    const std::string folder = fs::canonical(fs::absolute(file, missing).parent_path(), missing);
    if (folder.starts_with("/proc/")) break;
    const fs::file_status status = fs::symlink_status(file, missing);
    if (!fs::exists(status) || fs::is_regular_file(status)) return file;
    if (!fs::is_symlink(status)) break;
    file = file.parent_path() / fs::read_symlink(file, missing);
  }
  return std::nullopt;
}

int write_atomically(const std::string& path, std::string_view content, unsigned mode) {
  const auto replaced = replaceable_file(path);
  if (!replaced) return write_in_place(path, content);
  const std::string& target = *replaced;
  const std::string partial = fmt::format("{}.{}.{}.partial", target, host_name(), getpid());
  Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return errno;
  int error = write_all(file.get(), content);
  if (close(file.release()) != 0 && error == 0) error = errno;
  if (error == 0 && rename(partial.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) unlink(partial.c_str());
  return error;
}

std::string why_cannot_run(const std::string& program, int error) {
  const std::string path = contains(program, "/") ? program : program_on_path(program);
  const bool is_missing = error == ENOENT || error == ENOTDIR;
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return is_missing ? "command not found" : errno_text(error);
  if (S_ISDIR(file.st_mode)) return "it is a folder";
  if (!S_ISREG(file.st_mode)) return errno_text(error);
  if (error == EACCES && (file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0)
    return fmt::format("{}; run `chmod +x {}`", errno_text(error), shell_quoted(path));

  const std::string start = read_file(path, 256).value_or("");
  const std::string line = start.substr(0, start.find('\n'));
  if (line.starts_with("\xEF\xBB\xBF#!"))
    return "a byte-order mark stands before its `#!`; save it without one";
  if (!line.starts_with("#!"))
    return is_missing ? "the loader that it was built for is not on this machine" : errno_text(error);
  if (line.ends_with('\r')) return "it has Windows (CRLF) line ends; convert it with `dos2unix`";
  const std::string_view words = trim(std::string_view(line).substr(2));
  return is_missing
             ? fmt::format("its interpreter {} is missing", words.substr(0, words.find_first_of(" \t")))
             : errno_text(error);
}

Strings list_folder(const std::string& folder, std::string_view suffix) {
  Strings paths;
  DIR* const listing = opendir(folder.c_str());
  if (listing == nullptr) return paths;
  while (const dirent* entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with('.') && name.ends_with(suffix)) paths.push_back(fmt::format("{}/{}", folder, name));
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

std::string expand_home(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::size_t slash = std::min(path.find('/'), path.size());
  const std::string user = path.substr(1, slash - 1);
  std::string home = user.empty() ? environment_value("HOME") : "";
  if (home.empty()) {
    const passwd* const account = user.empty() ? getpwuid(geteuid()) : getpwnam(user.c_str());
    if (account == nullptr) return path;
    home = account->pw_dir;
  }
  return home + path.substr(slash);
}

std::string program_on_path(const std::string& name) {
  for (const auto& folder : split(environment_value("PATH"), ':')) {
    std::error_code missing;
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, missing)) return path;
  }
  return {};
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
