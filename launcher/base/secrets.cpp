#include "base/secrets.hpp"

#include <algorithm>
#include <atomic>

#include "base/files.hpp"
#include "base/secret_signs.hpp"

namespace gpurun {
namespace {

/// A shorter value, such as `1` or `true`, would be found in innocent text.
constexpr std::size_t shortest_learnt = 6;
/// Of a long secret that a line's start or end cuts through.
constexpr std::size_t shortest_fragment = 8;

struct KnownSecret {
  std::string value;
  /// A short word or number, such as `postgres`, is not looked for inside longer ones.
  bool stands_alone;
  const KnownSecret* next;
};

/// It only grows, and has no lock that a forked helper could inherit while it is held.
std::atomic<const KnownSecret*> known_secrets{nullptr};

void learn_value(std::string_view secret) {
  // Output is read by the line, and a value from a file often ends in a line break.
  for (const auto& line : split(secret, '\n')) {
    const std::string value(trim(line));
    if (value.size() < shortest_learnt || contains(value, secret_mask)) continue;
    // Such as the file that holds the credentials.
    if (value.starts_with('/') && path_exists(value)) continue;
    const KnownSecret* known = known_secrets;
    while (known != nullptr && known->value != value) known = known->next;
    if (known != nullptr) continue;
    const bool stands_alone = value.size() < 2 * shortest_learnt && !looks_random(value);
    auto* const added = new KnownSecret{value, stands_alone, known_secrets};
    while (!known_secrets.compare_exchange_weak(added->next, added)) {
    }
  }
}

void find_known(std::string_view text, const KnownSecret& secret, TextParts& found) {
  const std::string_view value = secret.value;
  for (auto at = text.find(value); at != std::string_view::npos; at = text.find(value, at + value.size())) {
    const std::size_t end = at + value.size();
    const bool is_inside = (at > 0 && is_alnum(text[at - 1])) || (end < text.size() && is_alnum(text[end]));
    if (!is_inside || !secret.stands_alone) found.push_back(text.substr(at, value.size()));
  }
  if (value.size() < 2 * shortest_fragment || text.size() < shortest_fragment) return;
  const auto head_end = value.rfind(text.substr(text.size() - shortest_fragment));
  if (head_end != std::string_view::npos && text.ends_with(value.substr(0, head_end + shortest_fragment)))
    found.push_back(text.substr(text.size() - head_end - shortest_fragment));
  const auto tail_start = value.find(text.substr(0, shortest_fragment));
  if (tail_start != std::string_view::npos && text.starts_with(value.substr(tail_start)))
    found.push_back(text.substr(0, value.size() - tail_start));
}

/// Where the secret starts that fills the rest of a command's word; its size if none does.
std::size_t secret_start(std::string_view before, std::string_view word) {
  const bool is_flag = word.starts_with("--") || (word.starts_with('-') && !looks_random(word));
  if (before.starts_with('-') && !is_flag && is_named_secret(before, word)) return 0;
  const bool is_script = before.starts_with('-') && !before.starts_with("--") && before.ends_with('c');
  const std::size_t equals = is_script ? std::string_view::npos : word.find('=');
  const bool is_assigned =
      equals != std::string_view::npos && is_named_secret(word.substr(0, equals), word.substr(equals + 1));
  return is_assigned ? equals + 1 : word.size();
}

}  // namespace

void learn_secrets(const std::map<std::string, std::string>& env, const Strings& command) {
  const auto learn_from = [](std::string_view text) {
    for (const std::string_view secret : find_by_signs(text)) learn_value(secret);
  };
  for (const auto& [name, value] : env) {
    if (is_named_secret(name, value)) learn_value(value);
    if (!name.starts_with("BASH_FUNC_")) learn_from(value);
  }
  std::string_view before;
  for (const std::string_view word : command) {
    learn_value(word.substr(secret_start(before, word)));
    learn_from(word);
    before = word;
  }
}

std::string masked(std::string_view text) { return masked_part(text, text); }

std::string masked_part(std::string_view text, std::string_view part) {
  if (part.empty()) return {};
  TextParts secrets = find_by_signs(text);
  for (const KnownSecret* known = known_secrets; known != nullptr; known = known->next)
    find_known(text, *known, secrets);
  std::ranges::sort(secrets, {}, [](std::string_view secret) { return secret.begin(); });
  std::string out;
  const auto* done = part.begin();
  for (const std::string_view secret : secrets) {
    if (secret.end() <= done || secret.begin() >= part.end()) continue;
    if (secret.begin() > done) out.append(done, secret.begin());
    if (secret.begin() > done || out.empty()) out += secret_mask;
    done = std::min(secret.end(), part.end());
  }
  return out.append(done, part.end());
}

std::string masked_value(std::string_view name, std::string_view value) {
  return is_named_secret(name, value) ? std::string(secret_mask) : masked(value);
}

Strings masked_command(Strings words) {
  for (std::size_t i = words.size(); i-- > 0;) {
    const std::string& word = words[i];
    const std::size_t start = secret_start(i > 0 ? std::string_view(words[i - 1]) : "", word);
    words[i] = start == word.size() ? masked(word) : fmt::format("{}{}", word.substr(0, start), secret_mask);
  }
  return words;
}

}  // namespace gpurun
