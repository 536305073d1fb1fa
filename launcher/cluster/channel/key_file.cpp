#include "cluster/channel/key_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace gpurun::channel {
namespace {

constexpr std::size_t shortest_key = 16;
constexpr std::size_t made_key_bytes = 32;

void create(const std::string& path) {
  make_private_folder(path.substr(0, path.rfind('/')));
  const std::string draft = fmt::format("{}.{}", path, random_hex(8));
  // Unlike rename, link never replaces a key that another member already uses.
  const int error = write_atomically(draft, random_hex(made_key_bytes) + "\n", S_IRUSR | S_IWUSR);
  const int failure = error != 0 ? error : link(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  unlink(draft.c_str());
  if (failure != 0 && failure != EEXIST)
    throw UserError(fmt::format("the key file {} can't be made: {}", path, errno_text(failure)));
}

}  // namespace

std::string read_key_file(const std::string& path, bool may_create) {
  if (may_create && !path_exists(path)) create(path);
  const auto refuse = [&](const std::string& why) {
    throw UserError(fmt::format("the key file {} {}", path, why));
  };
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) refuse("can't be read: " + errno_text());
  if (!S_ISREG(file.st_mode)) refuse("is not a regular file");
  if (file.st_uid != geteuid() && file.st_uid != 0) refuse("belongs to another user");
  if ((file.st_mode & (S_IRWXG | S_IRWXO)) != 0) refuse("is not private; run `chmod 600` on it");
  const auto secret = read_file(path);
  if (!secret) refuse("can't be read: " + errno_text());
  if (secret.value_or("").size() < shortest_key) refuse("has fewer than 16 bytes");
  return secret.value_or("");
}

}  // namespace gpurun::channel
