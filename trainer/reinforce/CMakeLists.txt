tarmill_library(tarmill_reinforce
  SOURCES reinforce_settings.cpp set_folder.cpp side_cars.cpp
  PUBLIC tarmill_common)
