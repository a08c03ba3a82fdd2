# These two need no LibTorch, so that the sanitizers can cover them.
tarmill_library(trainer/weights PRIVATE tarmill::zip)
tarmill_library(trainer/reinforcement)
if(NOT TARMILL_TRAINER)
  return()
endif()

# LibTorch's headers are slow to compile and slower to lint, so few libraries see them.
find_package(LibTorch 2.10 REQUIRED)
foreach(folder tensor models distributed optim runners objectives engine)
  tarmill_library(trainer/${folder} PRIVATE LibTorch::LibTorch)
endforeach()
if(NOT LibTorch_HAS_GLOO_HEADERS)
  target_include_directories(trainer_distributed SYSTEM PRIVATE distributed/gloo_stand_ins)
endif()

foreach(folder lease config checkpoint metrics mirror loop launch sweep commands)
  tarmill_library(trainer/${folder})
endforeach()
tarmill_optimize_lightly(
  trainer_tensor trainer_models trainer_optim trainer_objectives trainer_lease trainer_config
  trainer_checkpoint trainer_mirror trainer_loop trainer_launch trainer_sweep trainer_commands)

tarmill_program(tarmill trainer)
add_dependencies(tarmill tarmill-loader)
