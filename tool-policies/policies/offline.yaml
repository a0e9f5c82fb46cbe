# No tool can cause any network traffic: the installer is off too.
version: 1
tools:
  install_package: {enabled: false}
