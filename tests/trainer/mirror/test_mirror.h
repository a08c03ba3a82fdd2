#pragma once

#include <thread>

#include "tests/support/support.h"
#include "trainer/mirror/mirror.h"

namespace tarmill::trainer::mirror {

inline constexpr double kEndlessWatch = 1e5;

/// A real folder, in which one chosen operation of the test's thread is preceded by an
/// interruption. If that throws, a write is left torn.
class InterruptedFolder final : public storage::WritableFolder {
 public:
  explicit InterruptedFolder(const Path& path) : real_(storage::open_writable_folder(path, 1)) {}

  [[nodiscard]] const std::string& name() const override { return real_->name(); }

  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder,
                                              const std::stop_token& stop) const override {
    count();
    return real_->list(subfolder, stop);
  }

  [[nodiscard]] std::span<std::uint8_t> read(const std::string& path, std::uint64_t offset,
                                             std::span<std::uint8_t> into,
                                             const std::stop_token& stop) const override {
    count();
    return real_->read(path, offset, into, stop);
  }

  void write(const std::string& path, const storage::FileContent& content,
             const std::stop_token& stop) const override {
    try {
      count();
    } catch (const IoError&) {
      real_->write(path, {.size = content.size / 2, .read = content.read}, stop);
      throw;
    }
    real_->write(path, content, stop);
  }

  void remove(const std::string& path, const std::stop_token& stop) const override {
    count();
    real_->remove(path, stop);
  }

  void interrupt_at(int operation, std::function<void()> interrupt) {
    operations_left_ = operation;
    interrupt_ = std::move(interrupt);
  }

  /// Calls off an interruption that is still to come, and returns whether there was one.
  bool call_off() { return std::exchange(operations_left_, -1) >= 0; }

 private:
  void count() const {
    if (std::this_thread::get_id() == thread_ && operations_left_-- == 0) interrupt_();
  }

  const std::unique_ptr<storage::WritableFolder> real_;
  const std::thread::id thread_ = std::this_thread::get_id();
  mutable int operations_left_ = -1;
  std::function<void()> interrupt_;
};

}  // namespace tarmill::trainer::mirror
