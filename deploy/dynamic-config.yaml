# Temporal's dynamic settings.

# A worker that stops lets the server end its polls. Without this it drops them, and with them any call that the
# server has just handed to one. If that is a `once` call, its run blocks until someone says whether it ran.
frontend.enableCancelWorkerPollsOnShutdown:
  - value: true
