#include "common/base/child_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace tarmill {
namespace {

File input_file(const Command& command) {
  Descriptor descriptor(memfd_create("input", MFD_CLOEXEC));
  if (descriptor.get() < 0) throw_io_error(command.program, "start");
  File file(command.program, std::move(descriptor));
  file.write(bytes_of(command.input));
  lseek(file.descriptor(), 0, SEEK_SET);
  return file;
}

// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(const Command& command, char* const* argv, int input, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // It died before the line above.
  if (command.stop_signals == Command::StopSignals::ignored) {
    (void)std::signal(SIGINT, SIG_IGN);
    (void)std::signal(SIGTERM, SIG_IGN);
  }
  dup2(input, STDIN_FILENO);
  fcntl(STDIN_FILENO, F_SETFD, 0);
  closefrom(STDERR_FILENO + 1);
  execv(argv[0], argv);
  _exit(127);
}

pid_t start(const Command& command) {
  if (access(command.program.c_str(), X_OK) != 0) throw_io_error(command.program, "start");
  std::vector<std::string> words{command.program};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  const File input = input_file(command);

  sigset_t held;
  sigset_t before;
  sigemptyset(&held);
  sigaddset(&held, SIGINT);
  sigaddset(&held, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) become(command, argv.data(), input.descriptor(), parent);
  const int code = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) throw_io_error(command.program, "start", code);
  return pid;
}

}  // namespace

ChildProcess::ChildProcess(const Command& command) : pid_(start(command)) {}

ChildProcess::~ChildProcess() {
  if (ending_) return;
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<Ending> ChildProcess::ending() {
  int how = 0;
  if (!ending_ && waitpid(pid_, &how, WNOHANG) == pid_) {
    ending_ = WIFEXITED(how) ? Ending{.status = WEXITSTATUS(how)} : Ending{.signal = WTERMSIG(how)};
  }
  return ending_;
}

void ChildProcess::signal(int signal) {
  if (!ending()) kill(pid_, signal);
}

}  // namespace tarmill
