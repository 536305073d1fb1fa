#include "base/secret_signs.hpp"

#include <algorithm>
#include <array>

#include "base/secrets.hpp"

namespace gpurun {
namespace {

using Text = std::string_view;

constexpr bool is_name_character(char c) { return is_alnum(c) || c == '_' || c == '-' || c == '.'; }

template <typename Test>
Text leading(Text text, Test belongs) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

Text after_any(Text text, Text skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

bool is_among(Text word, std::initializer_list<Text> words) { return std::ranges::count(words, word) > 0; }

Text without_numbering(Text name) {
  while (!name.empty() && !is_lower(name.back()) && !is_upper(name.back())) name.remove_suffix(1);
  return name;
}

/// Takes `key` off `api_key`, `api-key` or `apiKey`, and gives it in lower case.
std::string take_last_word(Text& name) {
  name = without_numbering(name);
  std::size_t start = name.size();
  while (start > 0 && is_lower(name[start - 1])) --start;
  if (start < name.size() && start > 0 && is_upper(name[start - 1])) {
    --start;
  } else {
    while (start > 0 && is_upper(name[start - 1])) --start;
  }
  std::string word = to_lower(name.substr(start));
  name.remove_suffix(word.size());
  return word;
}

enum class NameSays { nothing, perhaps_secret, secret };

constexpr auto strong_endings =
    std::to_array<Text>({"token", "secret", "password", "passwd", "passphrase", "credential", "credentials",
                         "apikey", "accesskey", "secretkey", "privatekey", "authorization"});
/// These count only as a word of their own: `monkey` is no key.
constexpr auto weak_endings = std::to_array<Text>(
    {"key", "pass", "pwd", "auth", "pat", "webhook", "dsn", "cookie", "sig", "signature", "url"});

/// `max_tokens`, `tokenizer` and `key_file` are no secrets, so the word must end the name.
NameSays judge_name(Text name) {
  const Text letters = without_numbering(name);
  const auto ends_it = [&](Text ending) {
    return letters.size() >= ending.size() &&
           std::equal(ending.rbegin(), ending.rend(), letters.rbegin(),
                      [](char lower, char c) { return (c | ' ') == lower; });
  };
  const bool is_strong = std::ranges::any_of(strong_endings, ends_it);
  if (!is_strong && std::ranges::none_of(weak_endings, ends_it)) return NameSays::nothing;
  Text rest = name;
  const std::string last = take_last_word(rest);
  const bool is_weak = std::ranges::count(weak_endings, last) > 0;
  if (!is_strong && !is_weak) return NameSays::nothing;
  if (last == "sig" || last == "signature") return NameSays::perhaps_secret;
  const std::string before = take_last_word(rest);
  if (last == "url") return before == "webhook" ? NameSays::secret : NameSays::nothing;
  // Training has tokens, keys and passes of its own.
  if (name == "PWD" ||
      (last == "token" && is_among(before, {"bos", "cls", "eod", "eos", "mask", "max", "pad", "per", "sep",
                                            "special", "start", "stop", "unk"})) ||
      (last == "key" &&
       is_among(before, {"full", "input", "json", "label", "metric", "output", "sort", "text"})) ||
      (last == "pass" && is_among(before, {"backward", "forward"})))
    return NameSays::nothing;
  const bool is_common_word = is_weak && name == last && last != "pwd";
  return is_common_word ? NameSays::perhaps_secret : NameSays::secret;
}

bool is_no_secret(Text name, Text value) {
  constexpr std::size_t short_value = 5;
  if (value.size() > short_value) return false;
  return value.empty() || is_among(to_lower(value), {"true", "false", "none", "null"}) ||
         (to_double(value) && !contains(to_lower(name), "pass"));
}

/// The value that `text` starts with, without its quotes, which may themselves be quoted or escaped.
Text value_at(Text text) {
  if (text.starts_with("b'")) text.remove_prefix(1);
  Text value = after_any(text, "'\"\\");
  const Text quotes = text.substr(0, text.size() - value.size());
  for (const Text scheme : {"Bearer ", "bearer ", "Basic ", "Token ", "token "}) {
    if (value.starts_with(scheme)) value.remove_prefix(scheme.size());
  }
  const bool is_reference = value.size() > 1 && value[0] == '$' && !is_lower(value[1]) && quotes != "'";
  const bool is_empty = value.empty() || contains(" \n,;)]}", value.substr(0, 1));
  if (is_empty || is_reference || value.starts_with(secret_mask)) return {};
  if (quotes.empty() || quotes.ends_with('\\')) {
    value = value.substr(0, value.find_first_of(" \t\r\n'\"`,;&|<>"));
    return value.substr(0, value.find_last_not_of(")]}\\") + 1);
  }
  std::size_t end = 0;
  while (end < value.size() && value[end] != quotes.back() && value[end] != '\n')
    end += value[end] == '\\' && quotes.size() == 1 ? 2 : 1;
  value = value.substr(0, end);
  return value.substr(0, value.find_last_not_of('\\') + 1);
}

/// For `name=X`, `name: X`, `'name': 'X'`, `--name X` and `'--name', 'X'`. `rest` follows the name.
Text named_value(Text name, Text rest) {
  const NameSays says = judge_name(name);
  if (says == NameSays::nothing) return {};
  const bool is_flag = name.starts_with('-');
  const Text unquoted = after_any(rest, "'\"\\]");
  const bool is_quoted = unquoted.size() < rest.size();
  const Text mark = after_any(unquoted, " \t");
  const bool assigns = mark.starts_with('=') && !mark.starts_with("==");
  const bool labels =
      unquoted.starts_with(':') && !unquoted.starts_with("::") && !unquoted.starts_with("://");
  const bool lists = is_flag && unquoted.starts_with(',');
  const bool follows = is_flag && !is_quoted && mark.size() < rest.size();
  if (!assigns && !labels && !lists && !follows) return {};

  const bool is_tight = assigns && rest.starts_with('=');
  Text start = mark.substr(assigns || labels || lists ? 1 : 0);
  if (!is_tight) start = after_any(start, " \t");
  if (follows && start.starts_with("\\\n")) start = after_any(start.substr(2), " \t");
  constexpr std::size_t enough_to_judge = 128;
  const Text sample = value_at(start.substr(0, enough_to_judge));
  if (is_no_secret(name, sample) || ((lists || follows) && !assigns && sample.starts_with('-'))) return {};
  const Text after{sample.end(), start.end()};
  if (lists && !is_quoted && after.starts_with(' ')) return {};  // A sentence, not a list.
  // As in "invalid password: try again", or "argument --token: expected one argument".
  const bool may_be_prose = labels && !is_quoted && sample.begin() == start.begin() &&
                            (is_flag || std::ranges::all_of(name.substr(1), is_lower));
  const bool ends_line = after.empty() || after.starts_with('\n');
  const bool is_sure =
      says == NameSays::secret && (!may_be_prose || (ends_line && to_lower(name) != "token"));
  const bool is_prose_key = labels && !is_quoted && name == "key";
  return is_sure || (looks_random(sample) && !is_prose_key) ? value_at(start) : Text();
}

/// `rest` follows the `://`. People leave `/` and `@` in a password unescaped.
Text url_password(Text rest) {
  rest = rest.substr(0, rest.find("://"));
  rest = rest.substr(0, rest.find_first_of(" \t\r\n'\"`<>"));
  const std::size_t user_end = rest.find_first_of(":/@[");
  if (user_end == Text::npos || rest[user_end] == '/' || rest[user_end] == '[') return {};
  // The user may be an e-mail address, or itself a token.
  const std::size_t colon = rest.find_first_of(":/", user_end);
  const Text tail = colon != Text::npos && rest[colon] == ':' ? rest.substr(colon + 1) : Text();
  const Text after_port = after_any(tail, "0123456789");
  const bool is_port = after_port.size() < tail.size() && contains("/,?", after_port.substr(0, 1));
  std::size_t end = is_port ? Text::npos : tail.find('@');
  if (end == Text::npos) {
    constexpr std::size_t shortest_token = 20;
    const Text user = rest.substr(0, user_end);
    return rest[user_end] == '@' && user.size() >= shortest_token && looks_random(user) ? user : Text();
  }
  for (std::size_t next = 0; (next = tail.find('@', end + 1)) != Text::npos; end = next) {
    const Text between = tail.substr(end, next - end);
    const std::size_t path = between.find_first_of("/?");
    if (path != Text::npos && between.find_first_of(".:") < path) break;  // A host, as in repo.git@main.
  }
  return tail.substr(0, end);
}

struct TokenForm {
  Text prefix;
  /// So many letters and digits in a row tell it from a name such as `hf_raise_for_status`.
  std::size_t unbroken;
};

constexpr std::size_t shortest_token_body = 16;
constexpr auto token_forms = std::to_array<TokenForm>({{"hf_", 16},
                                                       {"ghp_", 16},
                                                       {"gho_", 16},
                                                       {"ghu_", 16},
                                                       {"ghs_", 16},
                                                       {"ghr_", 16},
                                                       {"github_pat_", 0},
                                                       {"glpat-", 0},
                                                       {"sk-", 14},
                                                       {"xoxa-", 0},
                                                       {"xoxb-", 0},
                                                       {"xoxp-", 0},
                                                       {"AKIA", 16},
                                                       {"ASIA", 16},
                                                       {"AIza", 0},
                                                       {"eyJ", 16}});

Text token_in(Text word) {
  for (const auto& [prefix, unbroken] : token_forms) {
    std::size_t at = word.find(prefix);
    while (at != Text::npos && at > 0 && is_alnum(word[at - 1])) at = word.find(prefix, at + 1);
    if (at == Text::npos) continue;
    // Only a JSON web token has dots in it.
    const Text token = word.substr(at, prefix == "eyJ" ? Text::npos : word.find('.', at) - at);
    const Text body = token.substr(prefix.size());
    std::size_t run = 0;
    for (std::size_t i = 0; i < body.size() && run < unbroken; ++i) run = is_alnum(body[i]) ? run + 1 : 0;
    if (body.size() >= shortest_token_body && run >= unbroken) return token;
  }
  return {};
}

/// The secret that `word` announces in the `rest` of the text.
Text secret_after(Text word, Text rest) {
  if (rest.starts_with("://")) return url_password(rest.substr(3));
  if ((word == "Bearer" || word == "bearer") && rest.starts_with(' ')) {
    const Text token = leading(rest.substr(1), [](char c) {
      return is_name_character(c) || contains("~+/=", {&c, 1});
    });
    constexpr std::size_t shortest = 8;
    return token.size() >= shortest && (word == "Bearer" || looks_random(token)) ? token : Text();
  }
  if (word == "hooks.slack.com" && rest.starts_with("/services/"))
    return leading(rest.substr(Text("/services/").size()), [](char c) { return is_alnum(c) || c == '/'; });
  return named_value(word, rest);
}

}  // namespace

TextParts find_by_signs(std::string_view text) {
  TextParts found;
  while (!text.empty()) {
    const Text word = leading(text, [](char c) { return is_name_character(c); });
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
    if (word.size() < 2) continue;
    if (const Text token = word.size() > shortest_token_body ? token_in(word) : Text(); !token.empty())
      found.push_back(token);
    // Most words are followed by a space and another word.
    if (text.size() < 2 || (text[0] == ' ' && text[1] != '=' && word[0] != '-' && !word.ends_with("earer")))
      continue;
    if (const Text secret = secret_after(word, text); !secret.empty()) {
      found.push_back(secret);
      text = {secret.end(), text.end()};
    }
  }
  return found;
}

bool is_named_secret(std::string_view name, std::string_view value) {
  name = after_any(name, "+");  // As Hydra adds a setting.
  if (!std::ranges::all_of(name, is_name_character) || is_no_secret(name, trim(value))) return false;
  const NameSays says = judge_name(name);
  return says == NameSays::secret || (says == NameSays::perhaps_secret && looks_random(value));
}

bool looks_random(std::string_view value) {
  constexpr std::size_t shortest = 8;
  return value.size() >= shortest && std::ranges::any_of(value, is_digit) &&
         std::ranges::any_of(value, [](char c) { return is_lower(c) || is_upper(c); });
}

}  // namespace gpurun
