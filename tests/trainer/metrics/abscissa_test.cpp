#include "trainer/metrics/abscissa.h"

#include "common/base/atomic_file.h"
#include "tests/support/support.h"

namespace tarmill::trainer::metrics {

TEST(Abscissa, GivesEpochsAndTheTimeOfTrainingWithoutItsBreaks) {
  const TempFolder folder;
  write_atomically(events_in(folder.path()),
                   bytes_of(R"({"event": "start", "time": 1000, "samples": 0}
{"event": "report", "time": 1120, "samples": 50, "epoch": 0.5}
{"event": "report", "time": 1300, "samples": 70, "epoch": 0.7}
{"event": "start", "time": 9000, "samples": 50}
{"event": "report", "time": 9240, "samples": 200, "epoch": 2}
)"));
  const std::array runs{read_history(folder.path())};
  const Abscissa epochs(Abscissa::Kind::epochs, runs);
  EXPECT_EQ(epochs.describe(epochs.of(runs[0], 150)), "1.5 epochs");
  const Abscissa time(Abscissa::Kind::time, runs);
  EXPECT_EQ(time.describe(time.of(runs[0], 50)), "2 minutes");
  EXPECT_EQ(time.end(), 6);
}

}  // namespace tarmill::trainer::metrics
