# Chart values for the local cluster. hack/install-chart sets the images.
gateway:
  # Short, so that tests of revoked access finish quickly.
  recheckInterval: 5s
archive:
  # Short, so that tests of deleted objects finish quickly.
  sweepInterval: 5s
