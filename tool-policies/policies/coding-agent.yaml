# Builds and tests a project, whose changes you review before they reach your files:
#   bulkhead client-config claude-code --project .
# That mounts the project with `access: review`, and adds the toolchain that it needs.
# Packages come through the host's cache, and usual credential files are hidden in every mount.
#
# For more, save a copy with `bulkhead policy show coding-agent`, and take the # from a setting.
version: 1
# Registries besides those of pip, npm and apt. --toolchain turns on its own.
# packages: {maven: {}, go: {}, cargo: {}}
defaults:
  hide:
    - .env
    - .env.local
    - .env.*.local
    - .env.production
    - .envrc
    - .netrc
    - .npmrc
    - .pypirc
    - .git-credentials
    - .ssh
    - .aws
    - .gnupg
    - .kube
    - id_rsa
    - id_ecdsa
    - id_ed25519
    - "*.tfstate"
    - "*.tfstate.backup"
  limits: {disk: 16GiB, files: 1000000}
tools:
  execute:
    packages: cache
    limits: {cpus: 2, memory: 2GiB, processes: 1024, timeout: 30m, output: 32KiB}
    # Root in the guest, for apt and the like. The host still enforces every rule.
    # sudo: true
    # Your git host, for clone and fetch but not push. Even a fetch can carry your source to that host.
    # egress: {allow: [{host: git.example.org, methods: [GET, POST], paths: ["/**/info/refs", "/**/git-upload-pack"]}]}
