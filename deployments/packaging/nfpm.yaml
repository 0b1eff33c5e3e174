# dist.sh runs nfpm in a folder that holds these files.
name: orchd
arch: ${GOARCH}
version: ${VERSION}
section: admin
priority: optional
maintainer: The orchd authors
license: Apache-2.0
description: |
  Agentless orchestrator for bare-metal fleets
  Keeps the right daemons running on Linux machines, spread over racks, by SSH.
  Holds the server, orchd, and its command line, orchctl.
depends: [systemd]
umask: 0o022
contents:
  - {src: bin/*, dst: /usr/bin/}
  - {src: lib/systemd/system/orchd.service, dst: /usr/lib/systemd/system/orchd.service}
  - {src: lib/sysusers.d/orchd.conf, dst: /usr/lib/sysusers.d/orchd.conf}
  - {dst: /etc/orchd, type: dir}
  - {src: etc/orchd/orchd.yaml, dst: /etc/orchd/orchd.yaml, type: config|noreplace}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/man/man8/*, dst: /usr/share/man/man8/}
  - {src: share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/orchd/copyright, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/orchd/LICENSE, type: license, packager: rpm}
scripts:
  postinstall: scripts/postinstall.sh
  preremove: scripts/preremove.sh
  postremove: scripts/postremove.sh
rpm:
  buildhost: orchd
