//! An HTTP server on loopback, which stops when it is dropped.

use std::net::{SocketAddr, TcpListener};

use axum::Router;
use tokio::runtime::Runtime;

pub struct Loopback {
    pub address: SocketAddr,
    _runtime: Runtime,
}

impl Loopback {
    pub fn serve(routes: Router) -> Self {
        Self::serve_at("127.0.0.1:0".parse().unwrap(), routes)
    }

    pub fn serve_at(address: SocketAddr, routes: Router) -> Self {
        assert!(address.ip().is_loopback());
        let listener = TcpListener::bind(address).unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await });
        Self { address, _runtime: runtime }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}
