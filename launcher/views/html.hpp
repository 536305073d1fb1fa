#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gpurun {

/// Markup. Text becomes markup only by way of `text`, which escapes it, so a job's output stays text.
class Html {
 public:
  Html() = default;

  static Html text(std::string_view plain) {
    constexpr std::size_t longest = 20'000;
    std::string escaped = replace_all(printable(plain, longest), "&", "&amp;");
    for (const auto& [mark, entity] :
         {std::pair{"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})
      escaped = replace_all(escaped, mark, entity);
    return Html(std::move(escaped));
  }

  /// `name` is one of our own, as in `div` or `div.card`. `style` and `title` are escaped.
  static Html element(std::string_view name, const Html& content = {}, std::string_view style = {},
                      std::string_view title = {}) {
    const std::string_view tag = name.substr(0, name.find('.'));
    const auto attribute = [](const char* key, std::string_view value) {
      return value.empty() ? "" : fmt::format(" {}=\"{}\"", key, text(value).markup_);
    };
    const std::string classes(trim(replace_all(name.substr(tag.size()), ".", " ")));
    return Html(fmt::format("<{}{}{}{}>{}</{}>", tag, attribute("class", classes), attribute("style", style),
                            attribute("title", title), content.markup_, tag));
  }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  explicit Html(std::string markup) : markup_(std::move(markup)) {}

  std::string markup_;
};

inline Html labelled(std::string_view name, std::string_view plain) {
  return Html::element(name, Html::text(plain));
}

}  // namespace gpurun
