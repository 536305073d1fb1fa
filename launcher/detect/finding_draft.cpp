#include "detect/finding_draft.hpp"

#include "base/secrets.hpp"
#include "model/marks.hpp"

namespace gpurun {
namespace {

/// "a rank ran out of memory" does, and "a rank 2 tensor" or "a rank {n} tensor" does not.
bool starts_with_some_rank(std::string_view summary) {
  const std::size_t verb = some_rank.size() + 1;
  return summary.size() > verb && summary.starts_with(cat(some_rank, ' ')) && is_lower(summary[verb]);
}

}  // namespace

std::string_view quote_from(std::string_view line, std::size_t prefix_length, Span matched) {
  constexpr std::size_t lead = 200;
  if (matched.length == 0) return trim(line.substr(prefix_length));
  const std::string_view quote = trim(line.substr(matched.offset < prefix_length ? 0 : prefix_length));
  const std::size_t start = Span::of(quote, line).offset;
  if (matched.offset <= start + lead) return quote;
  return quote.substr(std::min(matched.offset - start - lead / 2, quote.size()));
}

void FindingDraft::write_into(Finding& finding, const Fields& env) const {
  if (rule != nullptr) finding = rule->to_finding(subject.in(line), env, std::move(finding));
  if (finding.summary.empty() && (rule == nullptr || finding.role == Role::exception))
    finding.summary =
        printable(masked_part(line, trim(std::string_view(line).substr(prefix_length))), summary_bytes);
  if (rule != nullptr && starts_with_some_rank(rule->summary)) finding.captures[mark::unnamed_rank] = "1";
  if (rule != nullptr && rule->from_bystander) finding.captures[mark::bystander] = "1";
  if (!finding.captures.contains(mark::bystander)) {
    const bool is_local = contains(std::string_view(line).substr(0, prefix_length), "[default");
    if (label) finding.captures[is_local ? mark::local_rank : mark::label] = cat(*label);
    if (local_rank) finding.captures[mark::local_rank] = cat(*local_rank);
  }
  const auto host = finding.captures.find("host");
  const bool is_secret = host != finding.captures.end() && contains(host->second, secret_mask);
  finding.host = is_secret ? host->second : printable(finding.host);
  finding.stamp = stamp;
  finding.time = time;
  finding.evidence = {
      {source, line_number,
       printable(masked_part(line, quote_from(line, prefix_length, matched)), evidence_bytes)}};
}

}  // namespace gpurun
