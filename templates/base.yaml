# The root image that every tool's VM starts from.
version: 1
debian: trixie
kernel: linux-image-cloud-amd64
apt:
  - bash
  - ca-certificates
  - curl
  - git
  - less
  - nano
  - nodejs
  - npm
  - procps
  - python-is-python3
  - python3
  - python3-pip
  - python3-venv
  - unzip
  - vim-tiny
pip:
  - uv
