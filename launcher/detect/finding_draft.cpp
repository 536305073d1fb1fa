#include "detect/finding_draft.hpp"

namespace gpurun {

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
    finding.summary = printable(trim(std::string_view(line).substr(prefix_length)), summary_bytes);
  if (rule != nullptr && rule->from_bystander) finding.captures["bystander"] = "1";
  if (!finding.captures.contains("bystander")) {
    const bool is_local = contains(std::string_view(line).substr(0, prefix_length), "[default");
    if (label) finding.captures[is_local ? "local_rank" : "label"] = cat(*label);
    if (local_rank) finding.captures["local_rank"] = cat(*local_rank);
  }
  finding.host = printable(finding.host);
  finding.stamp = stamp;
  finding.time = time;
  finding.evidence = {
      {source, line_number, printable(quote_from(line, prefix_length, matched), evidence_bytes)}};
}

}  // namespace gpurun
