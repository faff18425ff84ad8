#include "short_name.hpp"

#include <gtest/gtest.h>

namespace stack_tests {
namespace {

using millrace::detail::short_function_name;

TEST(ShortFunctionName, DropsTypesAndQualifiers) {
  EXPECT_EQ(short_function_name("main"), "main");
  EXPECT_EQ(short_function_name("std::vector<int, std::allocator<int> >::at(unsigned long) const &"),
            "std::vector::at");
  EXPECT_EQ(short_function_name("unsigned int const* app::first<void (*)(int)>(void (*)(int))"),
            "app::first");
  EXPECT_EQ(short_function_name("decltype ({parm#1}->size()) app::count<a*>(a*)"), "app::count");
  EXPECT_EQ(short_function_name("(anonymous namespace)::load[abi:cxx11](int) [clone .actor]"), "load");
  EXPECT_EQ(short_function_name("void (anonymous namespace)::save<int>(int)"), "save");
}

TEST(ShortFunctionName, KeepsLambdasAndOperators) {
  EXPECT_EQ(
      short_function_name("app::run(int) const::{lambda(char const*)#2}::operator()(char const*) const"),
      "app::run::{lambda#2}::operator()");
  EXPECT_EQ(short_function_name("bool app::operator< <int>(app::box<int>, app::box<int>)"), "app::operator<");
  EXPECT_EQ(short_function_name("app::box<int>::operator->() const"), "app::box::operator->");
  EXPECT_EQ(short_function_name("app::box<int>::operator bool() const"), "app::box::operator bool");
  EXPECT_EQ(short_function_name("app::cooperator<int>::~cooperator()"), "app::cooperator::~cooperator");
}

TEST(ShortFunctionName, AcceptsTextThatIsCutShort) {
  EXPECT_EQ(short_function_name(""), "");
  EXPECT_EQ(short_function_name("app::run<std::pair<int"), "app::run");
  EXPECT_EQ(short_function_name("app::operator"), "app::operator");
}

}  // namespace
}  // namespace stack_tests
