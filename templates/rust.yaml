# c, with Rust. Debian keeps the "web" packages near the current release, which new crates soon require.
version: 1
from: c
apt:
  - cargo-web
  - rust-web-clippy
  - rustc-web
  - rustfmt-web
