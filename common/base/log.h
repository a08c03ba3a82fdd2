#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>
#include <utility>

/// Messages for people, on standard error. Safe to call from any thread.
namespace tarmill::log {

enum class Level : std::uint8_t { info, warning, error };

void write(Level level, std::string_view message);

/// Whether standard error is a terminal.
[[nodiscard]] bool is_live();

/// Draws `line` over the previous live line; an empty one clears it. Does nothing off a terminal.
void show_live(std::string_view line);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tarmill::log
