//! This process's standard input and output, with as few thread hand-offs as the system allows.

use tokio::io::{AsyncRead, AsyncWrite};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Tokio's own handles pass every read and write to another thread. A pipe, or the socket that Node
/// gives its children, is polled on the runtime's thread instead.
#[cfg(unix)]
pub fn open() -> (Input, Output) {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    use rustix::fs::{FileType, fstat};
    use tokio::net::unix::pipe;

    fn socket(fd: BorrowedFd<'_>) -> Option<tokio::net::UnixStream> {
        FileType::from_raw_mode(fstat(fd).ok()?.st_mode).is_socket().then_some(())?;
        let stream = UnixStream::from(fd.try_clone_to_owned().ok()?);
        stream.set_nonblocking(true).ok()?;
        tokio::net::UnixStream::from_std(stream).ok()
    }

    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let (stdin, stdout) = (stdin.as_fd(), stdout.as_fd());
    let input: Input = if let Ok(pipe) = stdin.try_clone_to_owned().and_then(pipe::Receiver::from_owned_fd) {
        Box::new(pipe)
    } else if let Some(socket) = socket(stdin) {
        Box::new(socket)
    } else {
        Box::new(tokio::io::stdin())
    };
    let output: Output = if let Ok(pipe) = stdout.try_clone_to_owned().and_then(pipe::Sender::from_owned_fd) {
        widen(&pipe);
        Box::new(pipe)
    } else if let Some(socket) = socket(stdout) {
        Box::new(socket)
    } else {
        Box::new(tokio::io::stdout())
    };
    (input, output)
}

#[cfg(not(unix))]
pub fn open() -> (Input, Output) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

/// Lets a large result cross a pipe in a few writes. Only Linux has the setting. It counts pipes
/// against an allowance of 64 MiB a user, so this stays well under the 1 MiB that it permits.
#[cfg(unix)]
pub fn widen(_pipe: impl std::os::fd::AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 256 << 10);
}
