//! System calls that no server needs, and that widen the kernel's surface or hide memory from the meter.

use std::collections::BTreeMap;
use std::io;

use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, sock_filter};

const REFUSED_CALLS: [libc::c_long; 35] = [
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_chroot,
    // Its flags are out of a filter's sight. The C library falls back to `clone`.
    libc::SYS_clone3,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_init_module,
    libc::SYS_io_uring_setup,
    libc::SYS_kexec_load,
    libc::SYS_keyctl,
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_msgget,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_perf_event_open,
    libc::SYS_pidfd_getfd,
    libc::SYS_pivot_root,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_shmget,
    libc::SYS_syslog,
    libc::SYS_umount2,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];

/// Others, such as vsock, reach past the network namespace.
const ALLOWED_SOCKET_FAMILIES: [libc::c_int; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

pub(super) fn apply() -> io::Result<()> {
    let program = program().map_err(io::Error::other)?;
    seccompiler::apply_filter(&program).map_err(io::Error::other)
}

/// Refusals read as "not implemented", which runtimes know how to work around.
fn program() -> Result<BpfProgram, BackendError> {
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = REFUSED_CALLS.iter().map(|call| (*call, Vec::new())).collect();
    let new_user = libc::CLONE_NEWUSER as u64;
    let other_family = ALLOWED_SOCKET_FAMILIES.map(|family| SeccompCondition::new(0, Dword, Ne, family as u64));
    let shared_memory = (libc::MAP_SHARED | libc::MAP_ANONYMOUS) as u64;
    for (call, conditions) in [
        // Such pages stay allocated after a process lets go of them, where the meter cannot see them.
        (libc::SYS_mmap, vec![SeccompCondition::new(3, Dword, MaskedEq(shared_memory), shared_memory)?]),
        (libc::SYS_clone, vec![SeccompCondition::new(0, Dword, MaskedEq(new_user), new_user)?]),
        (libc::SYS_socket, other_family.into_iter().collect::<Result<_, _>>()?),
        // Lowering the limits of the warden would stop it from measuring.
        (libc::SYS_prlimit64, vec![SeccompCondition::new(0, Dword, Eq, 1)?]),
    ] {
        rules.insert(call, vec![SeccompRule::new(conditions)?]);
    }
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(refuse_x32().into_iter().chain(BpfProgram::try_from(filter)?).collect())
}

/// x32 numbers the same calls differently under the same architecture, which would slip past a list.
fn refuse_x32() -> [sock_filter; 3] {
    const X32_BIT: u32 = 0x4000_0000;
    let instruction = |code: u32, jf: u8, k: u32| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        instruction(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ]
}
