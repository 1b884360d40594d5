# Lets bubblewrap make user namespaces where AppArmor restricts them. It confines nothing itself.
abi <abi/4.0>,
include <tunables/global>

profile driftless-bwrap /usr/bin/bwrap flags=(unconfined) {
  userns,
}
