# dev/scripts/package sets the variables, and lays out the tree.
name: cofre
version: ${VERSION}
version_schema: none
arch: ${ARCH}
maintainer: ${MAINTAINER}
section: net
priority: optional
description: |
  SSH and APIs for coding agents, with credentials that they never see
  A local daemon finds an entry in your KeePass vault, opens SSH or HTTPS in its
  own process and hands the agent only the output, with secrets masked. Locking
  the vault cuts all access.
suggests:
  - bubblewrap
  - keepassxc
  - pinentry
contents:
  - src: ${TREE}
    dst: /usr
    type: tree
    expand: true
scripts:
  postremove: dev/packaging/postrm
