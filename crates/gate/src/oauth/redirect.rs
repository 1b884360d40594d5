//! The loopback address to which a browser brings the answer to a sign-in.

use std::time::Duration;

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::Login;

pub struct Redirects {
    listener: TcpListener,
    pub address: String,
}

impl Redirects {
    /// Port 0 takes any that is free.
    pub async fn listen(port: u16) -> std::io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        Ok(Self { address: format!("http://{}/callback", listener.local_addr()?), listener })
    }

    /// Browsers open spare connections and ask for icons, so every request but the answer is turned away.
    pub async fn answer(&self, login: &Login) -> std::io::Result<Url> {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    visits.push(tokio::time::timeout(Duration::from_secs(10), self.serve(accepted?.0, login)));
                }
                Some(visit) = visits.next() => {
                    if let Ok(Some(address)) = visit {
                        return Ok(address);
                    }
                }
            }
        }
    }

    async fn serve(&self, mut stream: TcpStream, login: &Login) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(64 << 10)).lines();
        let request = lines.next_line().await.ok()??;
        while lines.next_line().await.ok()?.is_some_and(|line| !line.is_empty()) {}
        let address = Url::parse(&self.address).ok()?.join(request.split(' ').nth(1)?).ok();
        let address = address.filter(|address| login.is_answered_by(address));
        let (status, text) = match address {
            Some(_) => ("200 OK", "driftless has the answer. You can close this page."),
            None => ("404 Not Found", "This is not the answer to the sign-in."),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close\r\ncontent-length: {}",
            text.len()
        );
        let _ = stream.write_all(format!("{head}\r\n\r\n{text}").as_bytes()).await;
        address
    }
}
