find_package(LibTorch 2.10 REQUIRED)

add_subdirectory(models)
add_subdirectory(report)
add_subdirectory(sweep)

# LibTorch's headers take half a minute to compile and longer to lint, so few libraries see them.
tarmill_library(tarmill_engine
  SOURCES
    engine/buffers.cpp
    engine/device_batch.cpp
    engine/eager_learner.cpp
    engine/engine.cpp
    engine/named_tensors.cpp
    engine/sums.cpp
    objectives/erm.cpp
    objectives/registry.cpp
    optim/registry.cpp
    optim/sgd.cpp
  PUBLIC tarmill_models tarmill_weights
  PRIVATE LibTorch::LibTorch)

tarmill_library(tarmill_c10d
  SOURCES
    group/c10d/gloo.cpp
    group/c10d/gloo_link.cpp
    group/c10d/nccl.cpp
    group/c10d/rendezvous.cpp
    group/c10d/tcp_store.cpp
  PUBLIC tarmill_membership
  PRIVATE LibTorch::LibTorch)
if(NOT LibTorch_HAS_GLOO_HEADERS)
  target_include_directories(tarmill_c10d SYSTEM PRIVATE group/gloo_stand_ins)
endif()

tarmill_library(tarmill_membership
  SOURCES
    group/exchange.cpp
    group/heartbeat.cpp
    group/membership.cpp
    group/network.cpp
    group/peers.cpp
    group/ring.cpp
  PUBLIC tarmill_base)

tarmill_library(tarmill_run
  SOURCES
    group/group.cpp
    optim/schedule.cpp
    optim/steps.cpp
    run/agenda.cpp
    run/checkpoint.cpp
    run/checkpoint_shelf.cpp
    run/events.cpp
    run/handover.cpp
    run/leadership.cpp
    run/lease.cpp
    run/opening.cpp
    run/process_identity.cpp
    run/progress.cpp
    run/replica.cpp
    run/rounds.cpp
    run/run_writer.cpp
    run/scoring.cpp
    run/step_loop.cpp
    run/training.cpp
    settings/classic_flags.cpp
    settings/contract.cpp
    settings/train_settings.cpp
  PUBLIC tarmill_c10d tarmill_common tarmill_engine tarmill_report)

tarmill_library(tarmill_launch
  SOURCES
    launch/assignment.cpp
    launch/commands.cpp
    launch/launch.cpp
    launch/placement.cpp
    launch/rank_process.cpp
    launch/supervisor.cpp
  PUBLIC tarmill_run)

tarmill_program(tarmill SOURCES main.cpp PRIVATE tarmill_launch tarmill_program tarmill_sweep)
add_dependencies(tarmill tarmill-loader)
