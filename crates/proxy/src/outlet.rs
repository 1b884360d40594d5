//! Writes messages to one side, whole and in order.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use driftless_mcp::Message;
use tokio::sync::oneshot;

use crate::locked;

type Writer = Box<dyn FnMut(Message) + Send>;

enum Queued {
    Message(Message),
    /// Dropped when all before it is written.
    Marker(mpsc::Sender<()>),
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(crate) struct Outlet {
    /// None once it is closed.
    writer: Arc<Mutex<Option<Writer>>>,
    queue: mpsc::Sender<Queued>,
    queued: Arc<AtomicUsize>,
}

impl Outlet {
    pub fn to_stream(mut stream: impl Write + Send + 'static) -> Self {
        // A side that has gone is noticed by its reader.
        Self::new(move |message| drop(stream.write_all(message.line().as_bytes())))
    }

    pub fn new(writer: impl FnMut(Message) + Send + 'static) -> Self {
        let (queue, receiver) = mpsc::channel();
        let outlet = Self { writer: Arc::new(Mutex::new(Some(Box::new(writer)))), queue, queued: Arc::default() };
        let (writer, queued) = (outlet.writer.clone(), outlet.queued.clone());
        std::thread::spawn(move || {
            for item in receiver {
                match item {
                    Queued::Message(message) => {
                        write(&writer, message);
                        queued.fetch_sub(1, Ordering::SeqCst);
                    }
                    Queued::Marker(marker) => drop(marker),
                    Queued::Close(closed) => {
                        *locked(&writer) = None;
                        let _ = closed.send(());
                    }
                }
            }
        });
        outlet
    }

    /// For the reader of the other side. It blocks while this one does not read, as a direct connection would.
    pub fn pass(&self, message: Message) {
        if self.queued.load(Ordering::SeqCst) > 0 {
            let (marker, written) = mpsc::channel();
            let _ = self.queue.send(Queued::Marker(marker));
            let _ = written.recv();
        }
        write(&self.writer, message);
    }

    /// Never blocks.
    pub fn queue(&self, message: Message) {
        self.queued.fetch_add(1, Ordering::SeqCst);
        let _ = self.queue.send(Queued::Message(message));
    }

    /// After all that is queued.
    pub async fn close(&self) {
        let (sender, closed) = oneshot::channel();
        let _ = self.queue.send(Queued::Close(sender));
        let _ = closed.await;
    }
}

fn write(writer: &Mutex<Option<Writer>>, message: Message) {
    if let Some(writer) = locked(writer).as_mut() {
        writer(message);
    }
}
