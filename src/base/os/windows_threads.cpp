// Threads on Windows, with names and a stack size. Their niceness and affinity are not set.

#include "base/os/os.hpp"

#include <process.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>

namespace millrace::detail::os {
namespace {

struct thread_start {
  std::wstring name;
  task body;
};

std::wstring widen(const std::string& utf8) {
  std::wstring wide(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  wide.resize(
      static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, wide.data(), size)));
  return wide;
}

void set_own_name(const std::wstring& name) noexcept {
  // Looked up, since Windows has it only from 10, version 1607.
  const FARPROC found = GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription");
  if (found == nullptr) return;
  std::bit_cast<HRESULT(WINAPI*)(HANDLE, PCWSTR)>(found)(GetCurrentThread(), name.c_str());
}

unsigned __stdcall run_thread(void* argument) noexcept {
  const std::unique_ptr<thread_start> start(static_cast<thread_start*>(argument));
  set_own_name(start->name);
  start->body();
  return 0;
}

struct windows_thread {
  void join() const {
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
  }
  void detach() const { CloseHandle(handle); }
  HANDLE handle;
};

windows_thread create(std::unique_ptr<thread_start> start, std::size_t stack_size) {
  if (stack_size > std::numeric_limits<unsigned>::max()) {
    throw std::system_error(std::make_error_code(std::errc::invalid_argument), "stack_size");
  }
  const std::uintptr_t handle = _beginthreadex(nullptr, static_cast<unsigned>(stack_size), run_thread,
                                               start.get(), STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  if (handle == 0) throw std::system_error(errno, std::generic_category(), "_beginthreadex");
  [[maybe_unused]] const auto* now_owned_by_thread = start.release();
  return {std::bit_cast<HANDLE>(handle)};
}

/// An affinity mask covers one group of at most 64 processors.
std::size_t cpus_by_affinity() noexcept {
  GROUP_AFFINITY own{};
  if (!GetThreadGroupAffinity(GetCurrentThread(), &own)) return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  const auto allowed = static_cast<std::size_t>(std::popcount(own.Mask));
  if (allowed < GetActiveProcessorCount(own.Group)) return allowed;

  // From Windows 11, a thread that has not been narrowed runs in all of its process's groups.
  std::array<USHORT, cpu_limit / 64> groups{};
  auto count = static_cast<USHORT>(groups.size());
  if (!GetProcessGroupAffinity(GetCurrentProcess(), &count, groups.data())) return allowed;
  std::size_t all = 0;
  for (std::size_t index = 0; index < count; ++index) all += GetActiveProcessorCount(groups[index]);
  return std::max(all, allowed);
}

/// The hard cap of this process's job, which is how a container limits it, in processors rounded up.
std::optional<std::size_t> job_cpu_quota() noexcept {
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate{};
  constexpr DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &rate, sizeof rate, nullptr) ||
      (rate.ControlFlags & capped) != capped) {
    return std::nullopt;
  }
  constexpr std::size_t whole_machine = 10'000;
  const std::size_t cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return ((rate.CpuRate * cpus) + whole_machine - 1) / whole_machine;
}

}  // namespace

thread_handle start_thread(const std::string& name, task body, const native_thread_options& options,
                           const inherited_attributes* /*attributes*/) {
  auto start = std::make_unique<thread_start>();
  start->name = widen(name);
  start->body = std::move(body);
  return thread_handle([&] { return create(std::move(start), options.stack_size); });
}

std::size_t usable_cpus() {
  const std::size_t allowed = cpus_by_affinity();
  return std::min(allowed, job_cpu_quota().value_or(allowed));
}

stack_space own_stack() noexcept {
  ULONG_PTR lowest = 0;
  ULONG_PTR highest = 0;
  GetCurrentThreadStackLimits(&lowest, &highest);
  const std::size_t size = highest - lowest;
  const std::size_t left = reinterpret_cast<std::uintptr_t>(&lowest) - lowest;
  return left < size ? stack_space{size, left} : stack_space{};
}

bool is_on_own_stack(const void* object) noexcept {
  ULONG_PTR lowest = 0;
  ULONG_PTR highest = 0;
  GetCurrentThreadStackLimits(&lowest, &highest);
  return reinterpret_cast<std::uintptr_t>(object) - lowest < highest - lowest;
}

}  // namespace millrace::detail::os
