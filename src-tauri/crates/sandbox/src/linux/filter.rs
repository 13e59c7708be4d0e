//! The seccomp filter: a list of rules, of which the first that fits a call decides. Other calls are allowed, and
//! the kernel remembers that by their number, so they cost nothing.

use libc::*;

use super::{WITH_SIGNALS, WITH_TRUNCATION};

/// As the kernel's audit names it. 0 where the rules have not been checked against the system's calls.
pub(super) const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xC000_003E
} else if cfg!(target_arch = "aarch64") {
    0xC000_00B7
} else {
    0
};

/// Calls from this number on are newer than these rules. Programs fall back on older ones.
const FIRST_UNKNOWN: u32 = 463;
const SYS_FCHMODAT2: c_long = 452;
const F_SETOWN_EX: c_int = 15;
const FIOSETOWN: c_int = 0x8901;
const SIOCSPGRP: c_int = 0x8902;
const FS_IOC_FSSETXATTR: c_int = 0x401C_5820;

const ALLOW: u32 = SECCOMP_RET_ALLOW;
const MONITOR: u32 = SECCOMP_RET_USER_NOTIF;

const fn fail(error: c_int) -> u32 {
    SECCOMP_RET_ERRNO | error as u32
}

/// The low half of an argument, masked, has this value. The kernel reads no more of any that is tested here.
#[derive(Clone, Copy)]
struct Test {
    argument: u32,
    mask: c_int,
    value: c_int,
}

const fn is(argument: u32, value: c_int) -> Test {
    Test { argument, mask: -1, value }
}

const fn has(argument: u32, flag: c_int) -> Test {
    Test { argument, mask: flag, value: flag }
}

struct Filter(Vec<sock_filter>);

pub(super) fn program(version: u32) -> Vec<sock_filter> {
    let mut filter = Filter::new();
    filter.sockets();
    filter.attributes();
    filter.other_processes();
    if version < WITH_TRUNCATION {
        filter.truncation();
    }
    if version < WITH_SIGNALS {
        filter.signals();
    }
    filter.push(BPF_RET, ALLOW, 0, 0);
    filter.0
}

impl Filter {
    fn sockets(&mut self) {
        let of_type = |value| Test { argument: 1, mask: 0xF, value };
        // A datagram can name its own destination, out of the filter's sight.
        for call in [SYS_socket, SYS_socketpair] {
            self.rule(call, &[is(0, AF_UNIX), of_type(SOCK_STREAM)], ALLOW);
            self.rule(call, &[is(0, AF_UNIX), of_type(SOCK_SEQPACKET)], ALLOW);
        }
        for family in [AF_INET, AF_INET6] {
            self.rule(SYS_socket, &[is(0, family), of_type(SOCK_STREAM), is(2, 0)], ALLOW);
            self.rule(SYS_socket, &[is(0, family), of_type(SOCK_STREAM), is(2, IPPROTO_TCP)], ALLOW);
        }
        // For the list of the machine's own addresses.
        self.rule(SYS_socket, &[is(0, AF_NETLINK), is(2, NETLINK_ROUTE)], ALLOW);
        self.all(&[SYS_socket, SYS_socketpair], fail(EACCES));
        self.all(&[SYS_connect, SYS_listen], MONITOR);
        // These connect as they send.
        for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
            self.rule(call, &[has(flags, MSG_FASTOPEN)], fail(EOPNOTSUPP));
        }
        self.rule(SYS_setsockopt, &[is(1, IPPROTO_TCP), is(2, TCP_FASTOPEN_CONNECT)], fail(EOPNOTSUPP));
        // These route a packet by way of another host.
        for (level, option) in [
            (IPPROTO_IP, IP_OPTIONS),
            (IPPROTO_IPV6, IPV6_RTHDR),
            (IPPROTO_IPV6, IPV6_2292RTHDR),
            (IPPROTO_IPV6, IPV6_2292PKTOPTIONS),
        ] {
            self.rule(SYS_setsockopt, &[is(1, level), is(2, option)], fail(EPERM));
        }
        // What goes through a ring passes no filter.
        self.all(&[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register], fail(ENOSYS));
        // Once the monitor is gone, a listener of the server's own could let calls through.
        self.rule(SYS_seccomp, &[has(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int)], fail(EPERM));
    }

    /// Landlock lets a process change the mode, owner and access lists of any file that it can name.
    fn attributes(&mut self) {
        self.all(&[SYS_fchmod, SYS_fchmodat], MONITOR);
        self.all(&[SYS_FCHMODAT2], fail(ENOSYS));
        self.all(&[SYS_fchown, SYS_fchownat], fail(EPERM));
        #[cfg(target_arch = "x86_64")]
        {
            self.all(&[SYS_chmod], MONITOR);
            self.all(&[SYS_chown, SYS_lchown], fail(EPERM));
        }
        self.all(&[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr], fail(EOPNOTSUPP));
        self.all(&[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr], fail(EOPNOTSUPP));
        for request in [FS_IOC_SETFLAGS as c_int, FS_IOC_FSSETXATTR, TIOCSTI as c_int] {
            self.rule(SYS_ioctl, &[is(1, request)], fail(EPERM));
        }
    }

    /// The kernel's keyring, what processes share by a number, and another process's limits.
    fn other_processes(&mut self) {
        self.all(&[SYS_add_key, SYS_keyctl, SYS_request_key], fail(ENOSYS));
        self.all(
            &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl],
            fail(ENOSYS),
        );
        self.all(&[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink], fail(ENOSYS));
        self.all(&[SYS_bpf, SYS_perf_event_open, SYS_setns, SYS_syslog], fail(EPERM));
        self.rule(SYS_prlimit64, &[is(0, 0)], ALLOW);
        self.all(&[SYS_prlimit64], fail(EPERM));
    }

    /// An older Landlock lets a process empty a file that it may not write.
    fn truncation(&mut self) {
        self.all(&[SYS_truncate], fail(EACCES));
        self.all(&[SYS_openat2], fail(ENOSYS));
        // The fourth mode opens a file for neither reading nor writing.
        for mode in [O_RDONLY, O_WRONLY | O_RDWR] {
            let empties =
                |argument| [Test { argument, mask: O_WRONLY | O_RDWR | O_TRUNC, value: mode | O_TRUNC }];
            self.rule(SYS_openat, &empties(2), fail(EACCES));
            #[cfg(target_arch = "x86_64")]
            self.rule(SYS_open, &empties(1), fail(EACCES));
        }
    }

    fn signals(&mut self) {
        self.all(
            &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_setpgid],
            MONITOR,
        );
        self.all(&[SYS_pidfd_send_signal], fail(ENOSYS));
        // These have a file signal any process when it is ready.
        for (call, command) in
            [(SYS_fcntl, F_SETOWN), (SYS_fcntl, F_SETOWN_EX), (SYS_ioctl, FIOSETOWN), (SYS_ioctl, SIOCSPGRP)]
        {
            self.rule(call, &[is(1, command)], fail(EPERM));
        }
    }
}

/// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const CALLING_CONVENTION: u32 = 4;
const ARGUMENTS: u32 = 16;

const LOAD: u32 = BPF_LD | BPF_W | BPF_ABS;

impl Filter {
    /// A 32-bit call has other numbers, so it is not let through.
    fn new() -> Self {
        let mut filter = Self(Vec::new());
        filter.push(LOAD, CALLING_CONVENTION, 0, 0);
        filter.push(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0);
        filter.push(BPF_RET, SECCOMP_RET_KILL_PROCESS, 0, 0);
        filter.push(LOAD, NUMBER, 0, 0);
        filter.push(BPF_JMP | BPF_JGE, FIRST_UNKNOWN, 0, 1);
        filter.push(BPF_RET, fail(ENOSYS), 0, 0);
        filter
    }

    fn all(&mut self, calls: &[c_long], action: u32) {
        calls.iter().for_each(|call| self.rule(*call, &[], action));
    }

    /// Each rule finds the call's number loaded, and leaves it so.
    fn rule(&mut self, call: c_long, tests: &[Test], action: u32) {
        let mut left = 3 * tests.len() as u8 + 1;
        self.push(BPF_JMP | BPF_JEQ, call as u32, 0, left);
        for test in tests {
            left -= 3;
            self.push(LOAD, ARGUMENTS + 8 * test.argument, 0, 0);
            self.push(BPF_ALU | BPF_AND, test.mask.cast_unsigned(), 0, 0);
            self.push(BPF_JMP | BPF_JEQ, test.value.cast_unsigned(), 0, left);
        }
        self.push(BPF_RET, action, 0, 0);
        if !tests.is_empty() {
            self.push(LOAD, NUMBER, 0, 0);
        }
    }

    fn push(&mut self, code: u32, k: u32, if_true: u8, if_false: u8) {
        self.0.push(sock_filter { code: code as u16, jt: if_true, jf: if_false, k });
    }
}
