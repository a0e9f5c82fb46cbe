# base, with compilers for C and C++ and the usual build tools. It can also build Python's and Node's native modules.
version: 1
from: base
apt:
  - autoconf
  - automake
  - build-essential
  - cmake
  - libtool
  - pkgconf
  - python3-dev
