#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace tarmill {

enum class ExitStatus : std::uint8_t {
  done = 0,
  failed = 1,
  usage = 2,
  diverged = 3,
  run_again = 75,
  interrupted = 130,
  terminated = 143,
};

/// A failure with a message for the user: what is at fault, why, and what cures it.
/// Any other exception that reaches `main` is a bug of ours.
class Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& message) : runtime_error(message), status_(status) {}
  [[nodiscard]] ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

/// The base of one kind of error, built from a format string.
template <ExitStatus kStatus>
class ErrorKind : public Error {
 public:
  template <class... Args>
  explicit ErrorKind(fmt::format_string<Args...> format, Args&&... args)
      : Error(kStatus, fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The command line or the recipe is wrong.
class UsageError : public ErrorKind<ExitStatus::usage> {
  using ErrorKind::ErrorKind;
};

/// The system refused an operation. The same call may succeed later.
class IoError : public ErrorKind<ExitStatus::failed> {
  using ErrorKind::ErrorKind;
};

/// Bytes were read, and they are wrong. Trying again will not help.
class DataError : public ErrorKind<ExitStatus::failed> {
  using ErrorKind::ErrorKind;
};

/// A wait was given up because its `std::stop_token` asked for that.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : runtime_error("cancelled") {}
};

}  // namespace tarmill
