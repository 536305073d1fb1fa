#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/finding.hpp"

namespace gpurun {

/// What the members of a job say to each other. docs/architecture.md has the order.
struct Message {
  enum class Kind {
    // To the coordinator.
    hello,    ///< `fields` tell the job; `text` is the sender's token, and `age` its time so far.
    failed,   ///< The launcher has exited in failure.
    staying,  ///< The job goes on here although another member's has failed.
    report,   ///< The attempt is over and gone. `yes`: it needs the others. `age`: of its `cause`.
    done,     ///< The job has succeeded here.
    vote,     ///< `yes`, with the corrections' ids in `text`; or why not.
    // From the coordinator.
    welcome,  ///< `text` is the coordinator's token.
    refused,
    end,      ///< `text` names the member whose launcher failed.
    verdict,  ///< The `cause`, as `member` reported it; none if each has its own. `text`: why not all can
              ///< retry.
    go,
    abort,  ///< `text` says why.
    bye,
    // Either way.
    share,  ///< `fields` from the plugin that `text` names, for its twins.
  };

  Kind kind = Kind::hello;
  /// Counts the attempts that the members made together, from 1.
  int attempt = 0;
  /// -1 for none.
  int member = -1;
  bool yes = false;
  double age = 0;
  std::string host;
  std::string text;
  Fields fields;
  std::optional<Finding> cause;
};

/// One line, cut to fit the channel.
std::string encode(const Message& message);

/// Nothing unless the line is a whole and well-formed message.
std::optional<Message> decode_message(std::string_view line);

}  // namespace gpurun
