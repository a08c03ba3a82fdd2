tarmill_tests(report_tests
  SOURCES chart_test.cpp event_reader_test.cpp live_test.cpp views_test.cpp
  PRIVATE tarmill_views)
