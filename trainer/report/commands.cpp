#include "trainer/report/commands.h"

namespace tarmill {

void define_report_commands(Program& program) { program.reserve_commands({"report", "status"}); }

}  // namespace tarmill
