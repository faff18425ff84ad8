#include "short_name.hpp"

#include <algorithm>
#include <cstddef>

namespace millrace::detail {
namespace {

constexpr std::string_view word_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";

/// A word, an operator's name, or one character.
std::string_view first_token(std::string_view text) {
  const auto span_of = [text](std::string_view letters, std::size_t from) {
    return text.substr(0, text.find_first_not_of(letters, from));
  };
  for (const std::string_view whole : {"(anonymous namespace)::", "operator()", "operator[]", "->"}) {
    if (text.starts_with(whole)) return whole;
  }
  const std::string_view word = span_of(word_letters, 0);
  if (word.empty()) return text.substr(0, 1);
  if (word != "operator") return word;
  const bool is_named = text.substr(word.size()).starts_with(' ');  // As `operator new` is.
  return is_named ? span_of(word_letters, word.size() + 1) : span_of("<>=!+-*/%&|^~,", word.size());
}

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

}  // namespace

std::string short_function_name(std::string_view demangled) {
  std::string name;
  int depth = 0;
  bool after_space = false;
  for (std::string_view rest = demangled; !rest.empty();) {
    const std::string_view token = first_token(rest);
    rest.remove_prefix(token.size());
    if (is_one_of(token, {"<", "(", "["})) {
      ++depth;
    } else if (is_one_of(token, {">", ")", "]"})) {
      depth = std::max(depth - 1, 0);
    } else if (depth > 0 || is_one_of(token, {"const", "volatile", "&", "*"})) {
      continue;
    } else if (token == " ") {
      after_space = true;
    } else {
      if (after_space && token != ":") name.clear();  // That was the return type.
      after_space = false;
      if (!token.starts_with("(anonymous")) name += token;
    }
  }
  return name;
}

}  // namespace millrace::detail
