#include "trainer/sweep/commands.h"

namespace tarmill {

void define_sweep_commands(Program& program) { program.reserve_commands({"sweep"}); }

}  // namespace tarmill
