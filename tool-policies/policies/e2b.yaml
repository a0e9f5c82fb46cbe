# For programs that are written for E2B's SDKs:
#   bulkhead serve --policy e2b --e2b-port 7412
# It grants root inside each microVM, packages from pip, npm and apt through the host's cache, and the ports below to
# whoever has a sandbox's traffic token. It grants no host folder, no secret and no other network.
#
# For more, save a copy with `bulkhead policy show e2b`, and take the # from a setting.
version: 1
tools:
  execute:
    templates: {code-interpreter-v1: data-science}
    packages: cache
    sudo: true
    ports: [3000, 3001, 4000, 5000, 5173, 7860, 8000, 8080, 8501, 8888]
    limits: {cpus: 2, memory: 2GiB, processes: 1024, timeout: 1h}
    # Every public host on ports 80 and 443, as at E2B. Code can then send whatever it has to anyone.
    # egress: {allow: ["*"]}
