version: 1
unsafe: {no-jail: true, broad-mounts: false}
lifecycle: {warm-pool: 2, pause-after: 1m, expire-after: 2h, max-age: 7d, max-sandboxes: 5, max-snapshots: 2, max-memory: 8GiB}
defaults:
  template: base
  isolation: microvm
  vmm: qemu
  accelerator: emulation
  user: sandbox
  ephemeral: false
  workspace: read-write
  hide: [.env]
  mounts:
    - {host: /srv/app, at: /src, access: read-write, hide: ["*.pem"], unprotect: [git]}
  limits:
    cpus: 2
    memory: 512MiB
    disk: 1GiB
    files: 1000
    processes: 64
    timeout: 90s
    background-timeout: 1h
    output: 32KiB
network:
  hosts: {api.corp.test: 10.0.0.5}
  proxy: {url: "http://proxy.corp.test:3128", bypass: ["*.corp.test"], credentials: PROXY}
  extra-ca: /srv/ca.pem
secrets:
  API_TOKEN:
    from-command: [mint, --quiet]
    lifetime: 10m
    inject: placeholder
    hosts: ["api.corp.test:8443"]
    headers: [X-Token]
    query: [key]
  STRANDED: {from-env: STRANDED, hosts: [elsewhere.test]}
  PROXY: {from-file: /srv/proxy-login}
packages:
  mode: online
  cache-size: 1GiB
  pip:
    registry: "https://me:hunter2@pip.corp.test/simple"
    indexes: [{registry: "https://me:hunter2@team.corp.test/simple", packages: ["corp-*"], aliases: ["https://files.corp.test"]}]
  npm:
    registry: "https://npm.corp.test"
    credentials: API_TOKEN
    mode: cache-only
    deny: ["a@1"]
    min-age: 7d
    scopes: {"@corp": {registry: "https://scope.corp.test", credentials: API_TOKEN}}
  apt: {registry: "http://apt.corp.test/debian", allow: [jq], scripts: false, max-size: 1GiB}
  maven:
    deny: ["org.example:old<2"]
    repositories: [{registry: "https://maven.corp.test/releases", packages: ["com.corp*:*"]}]
  go: {mode: cache-only, allow: ["example.org/*"]}
  cargo: {min-age: 7d}
tools:
  sandbox: {enabled: true, approve: true, actions: [list, delete_snapshot]}
  execute:
    packages: none
    enabled: true
    env: {TZ: Europe/Paris}
    sudo: false
    ports: [5173]
    templates: {code-interpreter-v1: data-science}
    secrets: [API_TOKEN, STRANDED]
    egress:
      allow:
        - "api.corp.test:8443"
        - "*:22"
        - {host: docs.example.org, methods: [GET], paths: ["/v1/**"]}
      deny:
        - {host: admin.example.org}
      max-connections: 16
      max-upload: 1MiB
      max-download: 1GiB
  read_file:
    mounts:
      - {host: /srv/app/out, at: /out, access: read-only}
  write_file:
    workspace: none
    mounts: []
  install_package:
    limits: {memory: 2GiB}
custom-tools:
  report:
    description: Writes a report.
    arguments:
      title: {description: Its title., max-length: 80}
      pages: {default: 1, type: integer, flag: --pages}
      labels: {required: false, max-items: 5, type: array}
    stdin: json
    run: [python3, /tools/report.py, "--title={title}", "{pages}", "{labels}"]
    packages: {pip: [jinja2]}
    env: {STYLE: plain}
    approve: true
    workspace: read-only
    mounts: [{host: /srv/tools, at: /tools}]
servers:
  tracker:
    run: [tracker-mcp]
    packages: {npm: [tracker-mcp]}
    env: {TRACKER_TOKEN: {secret: API_TOKEN}}
    egress: {allow: ["api.corp.test:8443"]}
    allow: ["*_issue"]
    deny: [delete_issue]
    approve: [close_issue]
    start-timeout: 30s
    stop-after: 1h
quotas: {sandboxes: 10, memory: 8GiB, disk: 20GiB, calls-per-minute: 600}
tenants:
  research: {policy: offline, quotas: {sandboxes: 50}}
audit: {enabled: true, include: [code], rotate-at: 16MiB, retention: 90d}
prices: {currency: EUR, vcpu-hour: 0.05, memory-gib-hour: 0.016, storage-gib-month: 0.1, egress-gib: 0.09}
