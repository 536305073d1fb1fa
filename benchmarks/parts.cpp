// The parts that a job's output passes through, and those of gpurun's start.

#include <benchmark/benchmark.h>

#include "cluster/message.hpp"
#include "config/layers.hpp"
#include "detect/log_reader.hpp"
#include "shipped_rules.hpp"
#include "text/plain_text.hpp"

namespace gpurun {
namespace {

constexpr std::string_view progress_line =
    "[rank3]: 2025-03-01 10:20:30 INFO step 120 | loss: 1.7398 | lr: 3.0e-04\n";
constexpr std::string_view error_line =
    "[rank3]: RuntimeError: CUDA error: an illegal memory access was encountered\n";

std::string chunk_of(std::string_view line) {
  std::string chunk;
  while (chunk.size() < 65536) chunk += line;
  return chunk;
}

void count_bytes(benchmark::State& state, std::string_view each) {
  state.SetBytesProcessed(state.iterations() * std::ssize(each));
}

void filter_literals(benchmark::State& state) {
  const TextAnalysis analysis = shipped_analysis();
  const std::string chunk = chunk_of(progress_line);
  std::vector<LiteralFilter::Hit> hits;
  while (state.KeepRunning()) analysis.matcher.find_candidates(chunk, hits);
  count_bytes(state, chunk);
}

void read_lines(benchmark::State& state, std::string_view line) {
  TextAnalysis analysis = shipped_analysis();
  LogReader reader(analysis, {.name = "log"});
  const std::string chunk = chunk_of(line);
  while (state.KeepRunning()) reader.feed(chunk);
  count_bytes(state, chunk);
}

void read_prefix(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(parse_prefix(progress_line));
}

void strip_colour(benchmark::State& state) {
  std::string scratch;
  const std::string line = replace_all(progress_line, "INFO", "\x1b[32mINFO\x1b[0m");
  while (state.KeepRunning()) benchmark::DoNotOptimize(plain_text(line, scratch));
}

void load_default_policy(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(load_policy({}));
}

void index_shipped_rules(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(shipped_analysis().rules.size());
}

void pass_a_report(benchmark::State& state) {
  const Message report{
      .kind = Message::Kind::report,
      .cause = Finding{.cause = "unknown", .evidence = {{"stderr", 1, fmt::to_string(error_line)}}}};
  while (state.KeepRunning()) benchmark::DoNotOptimize(decode_message(encode(report)));
}

BENCHMARK(filter_literals);
BENCHMARK_CAPTURE(read_lines, healthy, progress_line);
BENCHMARK_CAPTURE(read_lines, errors, error_line);
BENCHMARK(read_prefix);
BENCHMARK(strip_colour);
BENCHMARK(load_default_policy);
BENCHMARK(index_shipped_rules);
BENCHMARK(pass_a_report);

}  // namespace
}  // namespace gpurun
