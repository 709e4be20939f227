/* The seccomp profiles, as lists of names. A name that this architecture lacks is skipped. */
#pragma once

/* `strict` allows these, and those that mkfilter.c allows by their arguments. Nothing else. */
static const char strict_allows[] =
    /* descriptors and files */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek open openat "
    "openat2 creat close close_range dup dup2 dup3 fcntl flock pipe pipe2 splice tee sendfile "
    "copy_file_range stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 "
    "getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir mknod mknodat link linkat symlink "
    "symlinkat readlink readlinkat unlink unlinkat chmod fchmod fchmodat "
    "fchmodat2 chown fchown lchown fchownat umask utime utimes utimensat futimesat truncate "
    "ftruncate fallocate fadvise64 readahead fsync fdatasync sync syncfs sync_file_range "
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr "
    "removexattr lremovexattr fremovexattr memfd_create "
    /* waiting */
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime "
    "timerfd_gettime inotify_init inotify_init1 inotify_add_watch inotify_rm_watch futex "
    "futex_waitv futex_wait futex_wake futex_requeue io_setup io_destroy io_submit io_cancel "
    "io_getevents io_pgetevents "
    /* memory */
    "brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall "
    "munlockall membarrier get_mempolicy set_mempolicy mbind pkey_alloc pkey_free pkey_mprotect "
    "map_shadow_stack mseal "
    /* processes */
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp "
    "setpgid getsid setsid pidfd_open pidfd_send_signal set_tid_address set_robust_list "
    "get_robust_list rseq arch_prctl prctl restart_syscall getrlimit setrlimit getrusage "
    "getpriority setpriority ioprio_get ioprio_set getcpu sched_yield sched_getaffinity "
    "sched_setaffinity sched_getparam sched_setparam sched_getscheduler sched_setscheduler "
    "sched_getattr sched_setattr sched_get_priority_min sched_get_priority_max "
    "sched_rr_get_interval "
    /* identity, which there is no privilege to change, and further confinement */
    "getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid setgid "
    "setregid setresgid setgroups setfsuid setfsgid capget capset seccomp landlock_create_ruleset "
    "landlock_add_rule landlock_restrict_self "
    /* signals and time */
    "kill tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack pause alarm getitimer setitimer "
    "timer_create timer_delete timer_settime timer_gettime timer_getoverrun nanosleep "
    "clock_nanosleep clock_gettime clock_getres gettimeofday time times "
    /* sockets, and IPC within the cell's namespace */
    "bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
    "sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg shmget shmat shmdt shmctl semget semop "
    "semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink mq_timedsend mq_timedreceive "
    "mq_notify mq_getsetattr "
    /* the system */
    "uname sysinfo getrandom ";

/*
 * Both profiles refuse these with EPERM: they reach past namespaces (the keyrings), or are for
 * running a machine.
 */
static const char always_refused[] =
    "add_key request_key keyctl bpf userfaultfd open_by_handle_at syslog acct quotactl quotactl_fd "
    "swapon swapoff reboot kexec_load kexec_file_load init_module finit_module delete_module iopl "
    "ioperm settimeofday clock_settime vhangup ";

/* Both say that these do not exist. A ring would make sockets where seccomp can't see. */
static const char always_absent[] = "io_uring_setup io_uring_enter io_uring_register ";

/*
 * What `strict` does not list gets ENOSYS, which makes a C library fall back to an older call;
 * clone3, whose flags seccomp can't read, relies on that. For these EPERM is the clearer answer.
 */
static const char strict_refuses[] =
    "setns mount umount2 pivot_root chroot fsopen fsconfig fsmount fspick move_mount open_tree "
    "mount_setattr sethostname setdomainname perf_event_open process_vm_readv process_vm_writev "
    "pidfd_getfd kcmp fanotify_init ";
