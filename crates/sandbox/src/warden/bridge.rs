//! The only two ways through the wall: out to our mirror of the index, and in to a port that the job listens on.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use crate::MIRROR_PORT;
use crate::wire::{Event, MIRROR_SOCKET};

pub(super) fn open_mirror() -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, MIRROR_PORT))?;
    background(move || {
        for inside in listener.incoming().flatten() {
            let _ = UnixStream::connect(MIRROR_SOCKET).and_then(|outside| join(inside, outside));
        }
    })
}

pub(super) struct Doors {
    unused: std::vec::IntoIter<UnixListener>,
    ports: Vec<u16>,
}

impl Doors {
    pub fn new(doors: Vec<UnixListener>) -> Self {
        Self { unused: doors.into_iter(), ports: Vec::new() }
    }

    /// Leads a door to each port that has appeared since the last look.
    pub fn open_new(&mut self) -> Vec<Event> {
        let mut opened = Vec::new();
        for port in listening_ports() {
            if self.ports.contains(&port) {
                continue;
            }
            let Some(door) = self.unused.next() else { break };
            opened.push(Event::Listening { port, door: self.ports.len() });
            self.ports.push(port);
            let loopback =
                [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].map(|ip| SocketAddr::new(ip, port));
            let _ = background(move || {
                for outside in door.incoming().flatten() {
                    let _ = TcpStream::connect(&loopback[..]).and_then(|inside| join(inside, outside));
                }
            });
        }
        opened
    }
}

fn listening_ports() -> Vec<u16> {
    const LISTEN: &str = "0A";
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTEN, ..] => u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok(),
        _ => None,
    };
    // Reading the tables walks every bucket of the host's, so first ask whether there is any socket at all.
    let has_sockets = |name: &str| {
        let counts = std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default();
        counts.lines().any(|line| line.starts_with("TCP") && line.split_whitespace().nth(2) != Some("0"))
    };
    let tables = [("sockstat", "tcp"), ("sockstat6", "tcp6")].into_iter().filter(|(counts, _)| has_sockets(counts));
    let tables: String =
        tables.filter_map(|(_, name)| std::fs::read_to_string(format!("/proc/net/{name}")).ok()).collect();
    tables.lines().filter_map(port).collect()
}

fn join(inside: TcpStream, outside: UnixStream) -> io::Result<()> {
    inside.set_nodelay(true)?;
    let (inside_too, outside_too) = (inside.try_clone()?, outside.try_clone()?);
    background(move || {
        pump(&inside, &outside);
        let _ = outside.shutdown(Shutdown::Write);
    })?;
    background(move || {
        pump(&outside_too, &inside_too);
        let _ = inside_too.shutdown(Shutdown::Write);
    })
}

/// Either side going away is the ordinary end of a connection.
fn pump(mut from: impl Read, mut to: impl Write) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(read @ 1..) = from.read(&mut chunk) {
        if to.write_all(&chunk[..read]).is_err() {
            break;
        }
    }
}

fn background(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().stack_size(128 << 10).spawn(work).map(drop)
}
