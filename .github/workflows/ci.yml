name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Privileged, so that the tests can mount the small disks that they fill and cut the power to.
    container:
      image: debian:bookworm
      options: --privileged --init --volume /dev:/dev
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
