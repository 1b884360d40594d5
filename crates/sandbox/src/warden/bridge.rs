//! The only two ways across the sandbox's boundary: out to our mirror of the index, and in to the job's ports.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use crate::MIRROR_PORT;
use crate::wire::{Event, MIRROR_SOCKET};

pub(super) fn forward_to_mirror() -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, MIRROR_PORT))?;
    spawn_thread(move || {
        for inside in listener.incoming().flatten() {
            let _ = UnixStream::connect(MIRROR_SOCKET).and_then(|outside| relay(inside, outside));
        }
    })
}

/// Forwards the host's connections to the ports that the job listens on, with one socket for each port.
pub(super) struct PortForwarder {
    unused_sockets: std::vec::IntoIter<UnixListener>,
    ports: Vec<u16>,
}

impl PortForwarder {
    pub fn new(sockets: Vec<UnixListener>) -> Self {
        Self { unused_sockets: sockets.into_iter(), ports: Vec::new() }
    }

    /// Starts to forward to each port that has appeared since the last call.
    pub fn forward_new_ports(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        for port in listening_ports() {
            if self.ports.contains(&port) {
                continue;
            }
            let Some(socket) = self.unused_sockets.next() else { break };
            events.push(Event::Listening { port, socket_index: self.ports.len() });
            self.ports.push(port);
            let _ = forward_to_port(socket, port);
        }
        events
    }
}

fn forward_to_port(socket: UnixListener, port: u16) -> io::Result<()> {
    let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].map(|ip| SocketAddr::new(ip, port));
    spawn_thread(move || {
        for outside in socket.incoming().flatten() {
            let _ = TcpStream::connect(&loopback[..]).and_then(|inside| relay(inside, outside));
        }
    })
}

fn listening_ports() -> Vec<u16> {
    let mut ports = Vec::new();
    for (counts, table) in [("sockstat", "tcp"), ("sockstat6", "tcp6")] {
        // Reading a table walks every bucket of the host's, so first ask whether there is any socket at all.
        if has_tcp_sockets(&read_proc_net(counts)) {
            ports.extend(read_proc_net(table).lines().filter_map(listening_port));
        }
    }
    ports
}

fn read_proc_net(name: &str) -> String {
    std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default()
}

fn has_tcp_sockets(counts: &str) -> bool {
    counts.lines().any(|line| line.starts_with("TCP") && line.split_whitespace().nth(2) != Some("0"))
}

fn listening_port(table_row: &str) -> Option<u16> {
    const LISTEN: &str = "0A";
    let fields: Vec<&str> = table_row.split_whitespace().collect();
    let [_, local_address, _, LISTEN, ..] = fields[..] else { return None };
    let (_, port) = local_address.rsplit_once(':')?;
    u16::from_str_radix(port, 16).ok()
}

fn relay(inside: TcpStream, outside: UnixStream) -> io::Result<()> {
    inside.set_nodelay(true)?;
    let inside_clone = inside.try_clone()?;
    let outside_clone = outside.try_clone()?;
    spawn_thread(move || {
        copy_until_closed(&inside, &outside);
        let _ = outside.shutdown(Shutdown::Write);
    })?;
    spawn_thread(move || {
        copy_until_closed(&outside_clone, &inside_clone);
        let _ = inside_clone.shutdown(Shutdown::Write);
    })
}

/// Either side going away is the ordinary end of a connection.
fn copy_until_closed(mut from: impl Read, mut to: impl Write) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(read @ 1..) = from.read(&mut chunk) {
        if to.write_all(&chunk[..read]).is_err() {
            break;
        }
    }
}

fn spawn_thread(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().stack_size(128 << 10).spawn(work).map(drop)
}
