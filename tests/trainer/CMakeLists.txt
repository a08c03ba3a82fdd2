tarmill_tests(trainer_tests
  SOURCES
    engine/engine_test.cpp
    group/communicator_test.cpp
    group/membership_test.cpp
    group/simulation.cpp
    launch/placement_test.cpp
    launch/restarts_test.cpp
    optim/schedule_test.cpp
    run/agenda_test.cpp
    run/checkpoint_test.cpp
    run/events_test.cpp
    run/lease_test.cpp
    settings/classic_flags_test.cpp
  PRIVATE tarmill_launch)
