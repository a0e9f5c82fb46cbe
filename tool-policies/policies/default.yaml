# The built-in policy, written out. Every policy file is laid over it.
# No tool has a host folder, a secret or a network. Packages come through the host's cache.
version: 1
defaults:
  template: base
  isolation: microvm
  accelerator: auto
  user: sandbox
  limits:
    cpus: 1
    memory: 1GiB
    disk: 4GiB
    files: 200000
    processes: 512
    timeout: 10m
    background-timeout: 24h
    output: 16KiB
tools:
  execute: {workspace: read-write}
  read_file: {workspace: read-only}
  write_file: {workspace: read-write}
  install_package: {enabled: true}
