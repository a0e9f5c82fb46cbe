# Builds and tests on a project that you mount:
#   --policy coding-agent --mount .:/workspace:rw
# Usual credential files are hidden in every mount. There is no egress, since a code host
# that takes pushes is a way out for the source. Packages come through install_package,
# or through the same cache by `npm ci` and `pip install -r` in execute.
version: 1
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
