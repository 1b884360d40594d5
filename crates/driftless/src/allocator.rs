//! glibc gives each thread an arena, and each arena keeps what the largest tool list in it once took.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "mallopt has no safe form")]
pub fn limit_arenas() {
    const CORES_PER_ARENA: usize = 4;
    const MIN_ARENAS: usize = 2;
    /// Larger blocks go back to the system when they are freed. Left alone, glibc raises this to 32 MiB.
    const MAPPED_BYTES: libc::c_int = 256 << 10;
    if std::env::var_os("MALLOC_ARENA_MAX").is_some() {
        return;
    }
    let arenas = (driftless_capture::Engine::cores() / CORES_PER_ARENA).max(MIN_ARENAS);
    let settings = [
        (libc::M_ARENA_MAX, arenas as libc::c_int),
        (libc::M_MMAP_THRESHOLD, MAPPED_BYTES),
        (libc::M_TRIM_THRESHOLD, 2 * MAPPED_BYTES),
    ];
    for (setting, value) in settings {
        // SAFETY: it takes two numbers, and no other thread has been started.
        unsafe { libc::mallopt(setting, value) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn limit_arenas() {}
