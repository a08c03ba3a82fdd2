# The programs that read what tarmill writes for them, as judges in the tests.
dependencies:
  - python=3.12
  - tensorboard
  - docker-compose
