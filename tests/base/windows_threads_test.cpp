// What Windows sees of a pool's threads.

#include <windows.h>  // First, so that its macros meet the library's headers.

#include "support/load.hpp"

#include <bit>

namespace millrace::test {
namespace {

std::wstring own_name() {
  const FARPROC found = GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription");
  PWSTR text = nullptr;
  if (FAILED(std::bit_cast<HRESULT(WINAPI*)(HANDLE, PWSTR*)>(found)(GetCurrentThread(), &text))) return {};
  std::wstring name = text;
  LocalFree(text);
  return name;
}

std::size_t own_stack_size() {
  ULONG_PTR lowest = 0;
  ULONG_PTR highest = 0;
  GetCurrentThreadStackLimits(&lowest, &highest);
  return highest - lowest;
}

DWORD_PTR process_mask() {
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  EXPECT_TRUE(GetProcessAffinityMask(GetCurrentProcess(), &process, &system));
  return process;
}

DWORD_PTR first_of(DWORD_PTR mask) { return DWORD_PTR{1} << std::countr_zero(mask); }

TEST(ThreadNames, AreThePoolsWithANumber) {
  EXPECT_EQ(test_pool({.name = "hash"}).submit(own_name).get(), L"hash-1");
}

TEST(ThreadNames, AreWholeAndReadAsUtf8) {
  EXPECT_EQ(test_pool({.name = "обработчики-запросов"}).submit(own_name).get(), L"обработчики-запросов-1");
}

TEST(NativeThreads, GetTheStackSize) {
  constexpr std::size_t size = 24 << 20;
  EXPECT_GE(test_pool({.threads = native_threads({.stack_size = size})}).submit(own_stack_size).get(), size);
}

TEST(AvailableCpus, FollowTheProcessMask) {
  if (GetActiveProcessorGroupCount() > 1) GTEST_SKIP() << "one mask does not cover this machine";
  const DWORD_PTR all = process_mask();
  EXPECT_EQ(available_cpus(), static_cast<std::size_t>(std::popcount(all)));
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), first_of(all)));
  EXPECT_EQ(available_cpus(), 1U);
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), all));
}

TEST(AvailableCpus, FollowANarrowedMask) {
  std::thread([] {
    ASSERT_NE(SetThreadAffinityMask(GetCurrentThread(), first_of(process_mask())), 0U);
    EXPECT_EQ(available_cpus(), 1U);
  }).join();
}

}  // namespace
}  // namespace millrace::test
