#include "history/secrets.hpp"

#include <re2/re2.h>

#include "base/text.hpp"

namespace gpurun {
namespace {

constexpr std::string_view mask = "***";
/// A shorter value, such as `1` or `true`, would be found in innocent text.
constexpr std::size_t shortest_repeated = 6;

/// `max_tokens`, `tokenizer` and `key_file` are no secrets, so the word must end the name.
constexpr std::string_view secret_name =
    R"((?i:[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credentials?|api_?key|authorization)|)"
    R"((?:[\w.-]*[_.-])?(?:key|pass|pwd|auth|pat|webhook|webhook[_-]url|dsn|cookie)))";

class Masker {
 public:
  explicit Masker(const Fields& env) {
    for (const auto& [name, value] : env) {
      if (name != "PWD" && is_secret(name)) learn(value);
    }
  }

  [[nodiscard]] bool is_secret(const std::string& name) const { return RE2::FullMatch(name, name_); }

  void learn(const std::string& value) {
    if (value.size() < shortest_repeated) return;
    // The longest first, since one may hold another.
    values_.insert(
        std::ranges::find_if(values_, [&](const auto& known) { return known.size() < value.size(); }), value);
  }

  void learn_from(const std::string& text) {
    for (const RE2* pattern : {&assignment_, &flag_, &url_}) {
      re2::StringPiece rest(text);
      for (std::string before, value; RE2::FindAndConsume(&rest, *pattern, &before, &value);)
        learn(replace_all(replace_all(value, "'", ""), "\"", ""));
    }
  }

  void apply(std::string& text) const {
    for (const auto& value : values_) text = replace_all(text, value, mask);
    for (const RE2* pattern : {&bearer_, &assignment_, &flag_})
      RE2::GlobalReplace(&text, *pattern, cat("\\1", mask));
    RE2::GlobalReplace(&text, url_, cat("\\1", mask, "@"));
    RE2::GlobalReplace(&text, token_, std::string(mask));
  }

  void apply(Strings& lines) const {
    for (auto& line : lines) apply(line);
  }

  void apply(std::vector<Correction>& corrections) const {
    for (Correction& correction : corrections) {
      for (auto& [name, value] : correction.env) {
        if (value && is_secret(name)) value = correction.from = correction.to = mask;
        if (value) apply(*value);
      }
      for (std::string* text : {&correction.from, &correction.to, &correction.description}) apply(*text);
    }
  }

  void apply(Finding& finding) const {
    apply(finding.summary);
    for (auto& evidence : finding.evidence) apply(evidence.text);
    for (Strings* lines : {&finding.notes, &finding.details, &finding.advice}) apply(*lines);
    apply(finding.corrections);
  }

 private:
  static constexpr std::string_view value_pattern = R"(('[^']*'|"[^"]*"|[^\s'",;&]+))";

  RE2 name_{std::string(secret_name)};
  RE2 assignment_{cat(R"(((?:^|[^\w.-]))", secret_name, R"((?:=|['"]: ?)))", value_pattern)};
  RE2 flag_{cat(R"(((?:^|\s)--)", secret_name, R"( +)([^-\s]\S*))")};
  RE2 url_{R"((://[^/\s:@]*:)([^/\s@]+)@)"};
  RE2 bearer_{R"(\b(Bearer )[\w.~+/=-]{8,})"};
  RE2 token_{R"(\b(?:hf_|gh[pousr]_|github_pat_|sk-|xox[abp]-|glpat-)[\w-]{16,}|\bAKIA[0-9A-Z]{16}\b)"};
  Strings values_;
};

}  // namespace

RunRecord without_secrets(RunRecord run, const Fields& env) {
  Masker masker(env);
  Strings& words = run.command;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const bool follows_flag = i > 0 && words[i - 1].starts_with("--") && !words[i].starts_with('-') &&
                              masker.is_secret(words[i - 1]);
    const bool is_assigned = equals != std::string::npos && masker.is_secret(words[i].substr(0, equals));
    masker.learn_from(words[i]);
    if (!follows_flag && !is_assigned) continue;
    const std::size_t start = follows_flag ? 0 : equals + 1;
    masker.learn(words[i].substr(start));
    words[i] = cat(words[i].substr(0, start), mask);
  }
  for (const AttemptRecord& attempt : run.attempts) {
    for (const Correction& correction : attempt.corrections) {
      for (const auto& [name, value] : correction.env)
        masker.learn(masker.is_secret(name) ? value.value_or("") : "");
    }
  }
  masker.apply(words);
  masker.apply(run.next_time);
  for (AttemptRecord& attempt : run.attempts) {
    masker.apply(attempt.action);
    masker.apply(attempt.corrections);
    if (attempt.diagnosis.cause) masker.apply(*attempt.diagnosis.cause);
    for (Finding& finding : attempt.diagnosis.findings) masker.apply(finding);
  }
  return run;
}

}  // namespace gpurun
