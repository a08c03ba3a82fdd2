#include "common/base/child_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/stop_signals.h"

namespace tarmill {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

// Runs between fork and exec, where only async-signal-safe calls are allowed.
void prepare_child(const Command& command, int input, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // The parent died before the line above.
  if (command.stop_signals == Command::StopSignals::ignored) {
    for (const int signal : stop_signals::kAll) (void)std::signal(signal, SIG_IGN);
  }
  if (command.stop_signals == Command::StopSignals::own_group) {
    setpgid(0, 0);
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGXFSZ})
      (void)std::signal(signal, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
  }
  dup2(input, STDIN_FILENO);
  if (command.output != nullptr) dup2(command.output->descriptor(), STDOUT_FILENO);
  if (command.errors != nullptr) dup2(command.errors->descriptor(), STDERR_FILENO);
  if (command.shared != nullptr) dup2(command.shared->descriptor(), kSharedDescriptor);
  closefrom(kSharedDescriptor + (command.shared != nullptr ? 1 : 0));
}

pid_t start(const Command& command) {
  if (access(command.program.c_str(), X_OK) != 0) throw_io_error(command.program, "start");
  std::vector<std::string> words{command.program};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  // The command's variables go first, because the first of two equal names counts.
  std::vector<std::string> variables = command.environment;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  const auto argv = pointers_to(words);
  const auto envp = pointers_to(variables);
  const File input = anonymous_file();
  input.write(bytes_of(command.input));
  lseek(input.descriptor(), 0, SEEK_SET);

  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  for (const int signal : stop_signals::kAll) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) {
    prepare_child(command, input.descriptor(), parent);
    execve(argv[0], argv.data(), envp.data());
    _exit(127);
  }
  const int code = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) throw_io_error(command.program, "start", code);
  return pid;
}

}  // namespace

File anonymous_file() {
  const Descriptor made(memfd_create("tarmill", MFD_CLOEXEC));
  if (made.get() < 0) throw_io_error("a file in memory", "create");
  // Move it above every descriptor that a child is given, so that their dup2 cannot replace it.
  Descriptor moved(fcntl(made.get(), F_DUPFD_CLOEXEC, kSharedDescriptor + 1));
  if (moved.get() < 0) throw_io_error("a file in memory", "create");
  return {"a file in memory", std::move(moved)};
}

ChildProcess::ChildProcess(const Command& command)
    : pid_(start(command)), leads_group_(command.stop_signals == Command::StopSignals::own_group) {}

ChildProcess::~ChildProcess() {
  if (exit_) return;
  if (leads_group_) kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<ProcessExit> ChildProcess::poll_exit() {
  int wait_status = 0;
  if (!exit_ && waitpid(pid_, &wait_status, WNOHANG) == pid_) {
    exit_ = WIFEXITED(wait_status) ? ProcessExit{.status = WEXITSTATUS(wait_status)}
                                   : ProcessExit{.signal = WTERMSIG(wait_status)};
  }
  return exit_;
}

void ChildProcess::signal(int signal) {
  if (!poll_exit()) kill(pid_, signal);
}

}  // namespace tarmill
