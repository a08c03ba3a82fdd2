#include "trainer/metrics/event_sinks.h"

#include <fcntl.h>

#include "common/base/atomic_file.h"
#include "common/base/log.h"
#include "trainer/metrics/metrics_csv.h"

namespace tarmill::trainer::metrics {

void EventSinks::take(const Json& event) {
  show_event(event);
  const auto parsed = Event::from(event);
  if (!parsed || (failed_ && !parsed->is("eval"))) return;
  update([&] {
    if (!tensorboard_ || parsed->is("start") || (parsed->is("eval") && !path_exists(csv_path()))) {
      rebuild();
    } else {
      extend(*parsed);
    }
  });
}

void EventSinks::refresh() {
  update([&] { rebuild(); });
}

void EventSinks::update(const std::function<void()>& write) {
  try {
    write();
    failed_ = false;
  } catch (const IoError& error) {
    tensorboard_.reset();
    if (!std::exchange(failed_, true)) log::warning("{} Training goes on.", error.what());
  }
}

void EventSinks::rebuild() {
  // List the old files first: reading takes a while, and a successor's file must not be among them.
  const auto outdated = TensorBoardFile::all_in(run_);
  TensorBoardFile& tensorboard = tensorboard_.emplace(run_);
  std::string table = metrics_header();
  read_standing_events(run_, [&](const Event& event) {
    tensorboard.add(event);
    table += metrics_row(event);
  });
  tensorboard.flush();
  // Old files are emptied, since a TensorBoard whose file is removed never goes on to the next.
  std::error_code ignored;
  for (const Path& file : outdated) std::filesystem::resize_file(file, 0, ignored);
  remove_partial_files(run_, csv_path().filename().native());
  write_atomically(csv_path(), bytes_of(table));
}

void EventSinks::extend(const Event& event) {
  if (tensorboard_) {
    tensorboard_->add(event);
    tensorboard_->flush();
  }
  // The file is opened each time, since a spreadsheet may have replaced it.
  if (event.is("eval")) File(csv_path(), O_WRONLY | O_APPEND).write(bytes_of(metrics_row(event)));
}

}  // namespace tarmill::trainer::metrics
