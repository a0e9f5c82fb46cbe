# The policy of the run that makes the class archive. Its template does not exist, so no call builds or starts anything.
version: 1
defaults:
  template: no-such-template
  limits: {memory: 512MiB, timeout: 5m}
  mounts:
    - {host: ., at: /src, access: read-only, hide: [.env, "*.pem"]}
lifecycle: {pause-after: 5m}
secrets:
  TOKEN: {from-env: PATH, hosts: [api.example.org]}
packages:
  pip: {deny: [left-pad]}
tools:
  execute:
    secrets: [TOKEN]
    egress:
      allow: [api.example.org, "*.example.org:443"]
